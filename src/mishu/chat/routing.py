"""Whether a message is answered from evidence or as plain conversation."""

from typing import Literal

from pydantic import BaseModel

from mishu.chat.cues import Cue, is_an_order, is_personal
from mishu.chat.delegation import Handoff
from mishu.chat.evidence import Evidence, snippet
from mishu.chat.voice import Voice
from mishu.context import assemble
from mishu.core import BadModelOutput
from mishu.models import ChatModel

Handler = Literal["lookup", "chat"]

_BUDGET = 3000
_OPENING = 600


class Choice(BaseModel):
    handler: Handler | Literal["agent"]
    agent: str | None = None


def by_rules(text: str, cue: Cue, evidence: Evidence, enough: float, has_agents: bool) -> tuple[Handler, bool]:
    """The likelier handler, and whether the case is plain enough to ask no model."""
    if cue in ("greeting", "thanks"):
        return "chat", True
    matched = evidence.passage_confidence >= enough
    if cue in ("statement", "trouble", "text_work"):
        return "chat", not matched and not has_agents
    if matched or (cue == "question" and evidence.memory_confidence >= enough and is_personal(text)):
        return "lookup", not has_agents or (cue == "question" and not is_an_order(text))
    if cue == "question" and (evidence.has_documents or is_personal(text)):
        return "lookup", False
    return "chat", not evidence.has_documents and not has_agents


async def by_model(
    model: ChatModel, voice: Voice, text: str, evidence: Evidence, likelier: Handler, agents: dict[str, str]
) -> Handler | Handoff:
    snippets = [snippet(hit, voice) for hit in evidence.memories[:2] + evidence.passages[:2]]
    budget = min(_BUDGET, model.settings.prompt_tokens - 200)
    rules = voice.say("route_rules")
    if agents:
        rules += "\n" + voice.say("route_agents", agents="\n".join(f"- {name}: {job}" for name, job in agents.items()))
    prompt = assemble(rules, evidence.history[-4:], snippets, text[:_OPENING], budget, "route", model.tokens)
    model.note(prompt.record.model_dump(mode="json"))
    try:
        choice = await model.structured(prompt.messages, Choice, repairs=1)
    except BadModelOutput:
        return likelier
    if choice.handler == "agent":
        return Handoff(agent=choice.agent) if choice.agent and choice.agent in agents else likelier
    return choice.handler
