"""Whether a message is answered from evidence or as plain conversation."""

from typing import Literal

from pydantic import BaseModel

from mishu.chat.cues import Cue, is_personal
from mishu.chat.evidence import Evidence, snippet
from mishu.chat.voice import Voice
from mishu.context import assemble
from mishu.core import BadModelOutput
from mishu.models import ChatModel

Handler = Literal["lookup", "chat"]

_BUDGET = 3000
_OPENING = 600


class Choice(BaseModel):
    handler: Handler


def by_rules(text: str, cue: Cue, evidence: Evidence, enough: float) -> tuple[Handler, bool]:
    """The likelier handler, and whether the case is plain enough to ask no model."""
    if cue in ("greeting", "thanks"):
        return "chat", True
    matched = evidence.passage_confidence >= enough
    if cue in ("statement", "trouble", "text_work"):
        return "chat", not matched
    if matched or (cue == "question" and evidence.memory_confidence >= enough and is_personal(text)):
        return "lookup", True
    if cue == "question" and (evidence.has_documents or is_personal(text)):
        return "lookup", False
    return "chat", not evidence.has_documents


async def by_model(model: ChatModel, voice: Voice, text: str, evidence: Evidence, likelier: Handler) -> Handler:
    snippets = [snippet(hit, voice) for hit in evidence.memories[:2] + evidence.passages[:2]]
    budget = min(_BUDGET, model.settings.prompt_tokens - 200)
    prompt = assemble(voice.say("route_rules"), evidence.history[-4:], snippets, text[:_OPENING], budget)
    try:
        return (await model.structured(prompt.messages, Choice, repairs=1)).handler
    except BadModelOutput:
        return likelier
