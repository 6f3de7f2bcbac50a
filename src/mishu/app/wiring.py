"""Building everything for one workspace."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from zoneinfo import ZoneInfo

from mishu.agents import Agents, Means
from mishu.analytics import Analytics, Dictionary
from mishu.app.builtin_tools import builtin_tools
from mishu.app.destinations import intents_of, read_processes
from mishu.app.extensions import add_connectors, declared, python_tools, read_agents
from mishu.app.graphs import add_graphs
from mishu.app.loading import load_settings
from mishu.app.settings import Settings
from mishu.app.teams import add_teams
from mishu.app.workspace import read_persona, state_folder
from mishu.chat import (
    LEEWAY,
    Chat,
    Contexts,
    DataTalk,
    Delegation,
    Destinations,
    Enquiry,
    FormTalk,
    Gatherer,
    Grounder,
    Reflection,
    Replier,
    Reviews,
    Router,
    Turns,
    Voice,
    tell,
)
from mishu.core import ModelUnavailable
from mishu.directory import Keys, Users
from mishu.guards import Support
from mishu.knowledge import Knowledge, KnowledgeModels
from mishu.memory import Memory, MemoryModels
from mishu.models import ChatModel, Embedder, Reranker, Senses, Tokens
from mishu.processes import Processes
from mishu.runtime import Desk, Runtime
from mishu.search import Index
from mishu.skills import Skills
from mishu.store import Database, Files, open_database
from mishu.tools import Toolbox
from mishu.wording import Wording


@dataclass(frozen=True)
class Services:
    workspace: Path
    settings: Settings
    database: Database
    users: Users
    keys: Keys
    model: ChatModel | None
    embedder: Embedder | None
    index: Index
    memory: Memory
    knowledge: Knowledge
    analytics: Analytics
    runtime: Runtime
    desk: Desk
    processes: Processes
    destinations: Destinations
    toolbox: Toolbox
    wording: Wording
    agents: Agents
    chat: Chat
    contexts: Contexts

    async def read_folders(self, progress: Callable[[int], None] = lambda _: None) -> dict[str, str]:
        """Bring the bases up to date with `knowledge/` and wait for their vectors. Gives the skipped files."""
        ids, skipped = await self.knowledge.folders.sync(self.workspace / "knowledge")
        if ids:
            await self.index.embed_now(await self.index.waiting(ids), progress)
        return skipped

    async def warm_up(self, patience: float) -> None:
        """Load what the first request would wait for. Indexing that takes longer than `patience` goes on behind."""
        await self.knowledge.folders.sync(self.workspace / "knowledge")
        if self.model:
            await self.model.load()
        if self.embedder:
            with suppress(ModelUnavailable):  # it has been logged, and every reply will say so
                await self.embedder.identity()
        with suppress(TimeoutError):
            await asyncio.wait_for(self.index.embed_now(None), patience)
        self.index.embed_soon()


@asynccontextmanager
async def open_services(workspace: Path, recover: bool = False) -> AsyncIterator[Services]:
    """With `recover`, runs that a stopped process left unfinished are picked up. Short commands leave them be."""
    workspace = workspace.expanduser().absolute()  # noqa: ASYNC240
    settings = load_settings(workspace, os.environ)
    state, zone = state_folder(workspace), ZoneInfo(settings.timezone)
    voice = Voice(Wording(workspace / "prompts"), read_persona(workspace), zone)
    tokens, reranker = Tokens.load(settings.llm.tokenizer, workspace), Reranker(settings.reranker, workspace)
    model = ChatModel(settings.llm, voice.wording, tokens) if settings.llm.model else None
    second_model = ChatModel(settings.second_llm, voice.wording) if settings.second_llm.model else None
    embedder = Embedder(settings.embedder, workspace) if settings.embedder.provider != "none" else None
    database = await open_database(settings.database.url.get_secret_value(), workspace)
    index, toolbox = Index(database, embedder, settings.search), Toolbox()
    runtime = Runtime(database, toolbox.effect)
    async with AsyncExitStack() as stack:
        for part in (database, model, second_model, embedder, index, toolbox):
            if part:
                stack.push_async_callback(part.close)
        files, senses = Files(state / "files"), Senses(settings.vision, settings.transcription)
        shared, max_bytes = (
            KnowledgeModels(model, embedder, reranker, voice.wording),
            int(settings.limits.max_upload_mb * 2**20),
        )
        knowledge = Knowledge(database, files, index, shared, settings.knowledge, max_bytes)
        models = MemoryModels(model, tokens, reranker, senses, voice.wording)
        memory = Memory(database, files, index, models, zone, settings.memory, knowledge.attachments.erase)
        stack.push_async_callback(knowledge.close)
        stack.push_async_callback(memory.close)
        gatherer = Gatherer(memory, knowledge, voice, settings.search.passages)

        analytics = Analytics(declared(workspace / "datasources", Dictionary), workspace, zone, voice.wording, embedder)
        stack.push_async_callback(analytics.close)

        skills = Skills(workspace / "skills")
        for tool in (
            *builtin_tools(memory, knowledge, analytics, model, zone),
            *skills.tools(list(skills.descriptions)),
        ):
            toolbox.add(tool)
        stack.enter_context(python_tools(workspace / "tools", toolbox))
        add_connectors(workspace, toolbox)
        means = Means(
            model,
            embedder,
            toolbox,
            skills.descriptions,
            skills.tools,
            voice.wording,
            voice.agent_rules,
            gatherer.profile,
            memory.facts.conclusion,
        )
        agents = Agents(runtime, means, read_agents(workspace, toolbox, skills))

        delegation = Delegation(runtime, agents, memory)
        support = Support(reranker if settings.knowledge.rerank else None, embedder)
        grounder = Grounder(settings.knowledge, settings.search, support, second_model)
        reviews = Reviews(runtime, memory, knowledge, voice)
        reflection = Reflection(memory)
        processes = Processes(
            read_processes(workspace, toolbox), runtime, toolbox, voice.wording, zone, partial(tell, memory.transcript)
        )
        desk, destinations = Desk(database, runtime), Destinations(embedder)
        data, forms = DataTalk(analytics, reviews), FormTalk(processes, runtime, desk, memory)
        router = Router(model, delegation, reflection, data, forms, destinations, settings.search.min_confidence)
        replier = Replier(memory, reflection, grounder, reviews)
        turns = Turns(memory.transcript, Enquiry(gatherer, settings.search), router, replier, model, voice)
        chat = Chat(runtime, turns, knowledge)
        services = Services(
            workspace=workspace,
            settings=settings,
            database=database,
            users=Users(database),
            keys=Keys(database),
            model=model,
            embedder=embedder,
            index=index,
            memory=memory,
            knowledge=knowledge,
            analytics=analytics,
            runtime=runtime,
            desk=desk,
            processes=processes,
            destinations=destinations,
            toolbox=toolbox,
            wording=voice.wording,
            agents=agents,
            chat=chat,
            contexts=Contexts(gatherer, voice, tokens, settings.search.min_confidence * LEEWAY),
        )
        add_teams(services, stack)
        add_graphs(services, stack)
        destinations.learn(intents_of(settings, processes.definitions, agents, analytics))
        stack.push_async_callback(runtime.close)
        runtime.open(recover)
        if recover:
            await analytics.check()
            memory.open()
            knowledge.open()
        yield services
