"""The context of a turn, for people who call their own model."""

from dataclasses import replace
from typing import Annotated, Literal

from pydantic import Field

from mishu.capabilities.memory import MAX_CHARACTERS, Situation
from mishu.chat.evidence import EvidenceQuery, Retriever, snippet
from mishu.context import PromptEntry, assemble, ends_of
from mishu.core import Name, Principal, Text, Value
from mishu.i18n import Localizer
from mishu.models import Tokens
from mishu.text import language_of

_REQUEST_SHARE = 0.7


class ContextRequest(Value):
    query: Annotated[Text, Field(max_length=MAX_CHARACTERS)]
    session_id: Name | None = None
    max_tokens: int = Field(ge=30, le=10_000_000)
    phase: Literal["chat", "lookup", "recall"] = Field(default="chat", description="What the room is spent on first.")
    system: Annotated[Text, Field(max_length=MAX_CHARACTERS)] | None = Field(
        default=None, description="Your own rules."
    )
    documents: bool = Field(default=True, description="Include passages from the bases that the person may read.")
    task: Name | None = None
    workspace: Name | None = None


class PlainMessage(Value):
    role: str
    content: str


class Context(Value):
    messages: list[PlainMessage]
    tokens: int
    kept: list[PromptEntry]
    dropped: list[PromptEntry]
    degraded: bool


class ContextBuilder:
    def __init__(self, retriever: Retriever, localizer: Localizer, tokens: Tokens, floor: float) -> None:
        self._retriever = retriever
        self._localizer = localizer
        self._tokens = tokens
        self._floor = floor

    async def build(self, principal: Principal, request: ContextRequest) -> Context:
        """It stores nothing. A query that would fill the budget alone loses its middle."""
        situation = Situation(**request.model_dump(include={"session_id", "task", "workspace"}))
        evidence = await self._retriever.gather(
            EvidenceQuery(principal, request.query, situation, None, request.documents)
        )
        localizer, tokens, budget = (
            replace(self._localizer, language=language_of(request.query)),
            self._tokens,
            request.max_tokens,
        )
        passages = [
            passage for passage in evidence.passages if passage.confidence >= self._floor or passage.route == "pinned"
        ]
        snippets = evidence.background + [snippet(hit, localizer) for hit in evidence.memories + passages]
        advice = localizer.say("context_rules") if snippets and budget >= 500 else ""
        rules, query = "\n\n".join(filter(None, [request.system, advice])), request.query
        if tokens.of_text(query) > (room := budget - tokens.of_text(rules) - 16):
            query = ends_of(query, int(room * _REQUEST_SHARE), tokens) or query[: max(1, room // 2)]
        history = evidence.history
        if history and (history[-1].role, history[-1].content) == ("user", request.query):  # it was stored first
            history = history[:-1]
        prompt = assemble(rules, history, snippets, query, budget, request.phase, tokens)
        cut = {"reason": "shortened"} if query != request.query else {}
        return Context(
            messages=[PlainMessage(role=message.role, content=message.content) for message in prompt.messages],
            tokens=prompt.record.tokens,
            kept=[
                entry.model_copy(update=cut) if entry.section == "request" else entry for entry in prompt.record.kept
            ],
            dropped=prompt.record.dropped,
            degraded=bool(evidence.problem),
        )
