"""Connecting the parts of a turn."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from mishu.agents import AgentDefinition, Agents, Means
from mishu.analytics import Analytics
from mishu.chat.answers import Answers
from mishu.chat.calls import Calls
from mishu.chat.commands import Commands
from mishu.chat.delegation import Delegation
from mishu.chat.evidence import Gatherer
from mishu.chat.forgetting import Forgetting
from mishu.chat.forms import FormTalk
from mishu.chat.offline import Offline
from mishu.chat.oversight import Oversight
from mishu.chat.prefetch import Prefetcher
from mishu.chat.reflection import Reflection
from mishu.chat.service import Chat
from mishu.chat.settings import ChatSettings
from mishu.chat.toolset import Owner, Toolset
from mishu.chat.turn import Turns
from mishu.chat.turn_tools import TurnTools
from mishu.chat.work import Workbench
from mishu.core import Offer
from mishu.guards import Support
from mishu.knowledge import Knowledge
from mishu.memory import Memory
from mishu.models import Models
from mishu.processes import Process, Processes
from mishu.review import Reviews
from mishu.runtime import Desk, Runtime
from mishu.search import SearchSettings
from mishu.skills import Skills
from mishu.tools import NAME
from mishu.wording import Voice


def build_chat(
    *,
    settings: ChatSettings,
    search: SearchSettings,
    models: Models,
    means: Means,
    voice: Voice,
    runtime: Runtime,
    desk: Desk,
    memory: Memory,
    knowledge: Knowledge,
    analytics: Analytics,
    processes: Processes,
    agents: Agents,
    gatherer: Gatherer,
    reviews: Reviews,
    oversight: Oversight,
    toolset: Toolset,
) -> Chat:
    attachments, destinations = knowledge.attachments, toolset.destinations
    delegation, forgetting, reflection = (
        Delegation(runtime, desk, agents, memory),
        Forgetting(memory, runtime, voice),
        Reflection(memory),
    )
    forms = FormTalk(processes, runtime, memory, delegation, destinations)
    calls = Calls(runtime, toolset.toolbox, memory.transcript, voice, toolset.may_call)
    own_tools = TurnTools(delegation, forgetting, processes)
    offline = Offline(
        analytics, attachments, forms, delegation, destinations, forgetting, reflection, reviews, search.min_confidence
    )
    support = Support(models.reranker if knowledge.settings.rerank else None, models.embedder)
    turns = Turns(
        transcript=memory.transcript,
        attachments=attachments,
        oversight=oversight,
        delegation=delegation,
        prefetcher=Prefetcher(gatherer, attachments, analytics, forms, delegation, destinations, models.chat, voice),
        commands=Commands(oversight, delegation, forms, forgetting, reflection, reviews, analytics),
        workbench=Workbench(means, settings, search, knowledge.settings, toolset, own_tools, calls, analytics),
        answers=Answers(
            knowledge.settings,
            search,
            support,
            models.chat,
            models.second,
            delegation,
            reviews,
            analytics,
            reflection,
            offline,
        ),
        offline=offline,
        voice=voice,
    )
    return Chat(runtime, turns, knowledge, models.admit)


def tool_owners(
    workspace: Path, offers: Mapping[str, Offer], processes: Mapping[str, Process], skills: Skills
) -> Iterator[Owner]:
    """A graph calls tools from code, so any name that its file has in quotes counts as its own."""
    yield Owner(Offer(tenants=[]), [tool.name for tool in skills.tools(list(skills.descriptions))], True)
    for process in processes.values():
        yield Owner(process, process.tools, True)
    for name, offer in offers.items():
        if isinstance(offer, AgentDefinition):
            yield Owner(offer, offer.tools, False)
        elif (file := workspace / "graphs" / f"{name}.py").is_file():
            quoted = re.findall(rf"""["']({NAME})["']""".encode(), file.read_bytes())
            yield Owner(offer, [one.decode() for one in quoted], True)
