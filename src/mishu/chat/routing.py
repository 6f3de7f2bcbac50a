"""Choosing what serves a message: the request itself, then rules, and the model only where those are unsure."""

from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel

from mishu.analytics import Understanding
from mishu.chat import quoting
from mishu.chat.cues import cue_of, is_an_order, is_personal
from mishu.chat.data import DataTalk
from mishu.chat.delegation import Delegation
from mishu.chat.evidence import snippet
from mishu.chat.reflection import Reflection
from mishu.chat.situation import Moment
from mishu.context import assemble
from mishu.core import BadModelOutput, ModelUnavailable, Route
from mishu.models import ChatModel

_BUDGET = 3000
_OPENING = 600
_ASKED_FOR = {"text_chat": "chat", "rag_qa": "lookup", "data_query": "data"}


class Choice(BaseModel):
    handler: Literal["lookup", "chat", "data", "agent"]
    agent: str | None = None


class Decision(Route):
    """`problem` is why the model could not be asked, so that the answer does not wait for it again."""

    text: str
    understood: Understanding | None = None
    problem: str | None = None

    @property
    def route(self) -> Route:
        return Route(**self.model_dump(include=set(Route.model_fields)))


@dataclass(frozen=True)
class Router:
    model: ChatModel | None
    delegation: Delegation
    reflection: Reflection
    data: DataTalk
    enough: float

    async def route(self, moment: Moment) -> list[Decision]:
        return [await self._one(moment)]

    async def _one(self, moment: Moment) -> Decision:
        request, text, understood = moment.request, moment.text, None

        def decided(handler: str, by: str, **more: Any) -> Decision:
            source: dict[str, Any] = (
                {"name": understood.plan.source, "understood": understood} if understood and handler == "data" else {}
            )
            return Decision.model_validate({"handler": handler, "by": by, "text": text, **source, **more})

        if agent := self.delegation.named(moment.run, request):
            return decided("agent", "request", name=agent)
        if request.forgot is not None or self.reflection.is_about_memory(text):
            return decided("chat", "rule")
        if request.business_type in (None, "data_query") and not request.attachments and self.data.analytics.sources:
            if self.data.asks_for_review(moment):
                return decided("data", "rule")
            understood = await self.data.analytics.understand(self.data.question(moment))
        if request.business_type or request.attachments:
            return decided(_ASKED_FOR.get(str(request.business_type), "lookup"), "request")
        if quoting.settled(moment.evidence, moment.voice):
            return decided("lookup", "rule")
        if understood and understood.is_whole:
            return decided("data", "rule")

        agents = {name: one.summary for name, one in self.delegation.agents.available(moment.run.principal).items()}
        sources = self.data.offered(moment)
        likelier, is_plain = self._by_evidence(moment, understood, bool(agents), bool(sources))
        if is_plain or not self.model:
            return decided(likelier, "rule" if is_plain else "default")
        try:
            choice = await self._by_model(self.model.observed(moment.run.tracer("route")), moment, agents, sources)
        except BadModelOutput:
            return decided(likelier, "default")
        except ModelUnavailable as error:
            return decided(likelier, "default", problem=str(error))
        if (choice.handler == "agent" and choice.agent not in agents) or (choice.handler == "data" and not sources):
            return decided(likelier, "default")
        return decided(choice.handler, "model", **{"name": choice.agent} if choice.handler == "agent" else {})

    def _by_evidence(
        self, moment: Moment, understood: Understanding | None, has_agents: bool, has_data: bool
    ) -> tuple[str, bool]:
        """The likelier handler, and whether the case is plain enough to ask no model."""
        text, evidence, cue = moment.text, moment.evidence, cue_of(moment.text)
        if cue in ("greeting", "thanks"):
            return "chat", True
        matched, recalled = evidence.passage_confidence >= self.enough, evidence.memory_confidence >= self.enough
        if understood and cue != "text_work" and not (understood.plan.record and is_personal(text)):
            is_likelier = (
                not matched and not (recalled and understood.plan.record and cue == "question") and cue != "trouble"
            )
            return "data" if is_likelier else "lookup", False
        if cue in ("statement", "trouble", "text_work"):
            return "chat", not matched and not has_agents and not (
                has_data and cue == "statement" and not is_personal(text)
            )
        if matched or (cue == "question" and recalled and is_personal(text)):
            return "lookup", not has_agents or (cue == "question" and not is_an_order(text))
        if cue == "question" and (evidence.has_documents or is_personal(text)):
            return "lookup", False
        return "chat", not evidence.has_documents and not has_agents and not has_data

    async def _by_model(
        self, model: ChatModel, moment: Moment, agents: dict[str, str], sources: dict[str, str]
    ) -> Choice:
        evidence, voice = moment.evidence, moment.voice
        snippets = [snippet(hit, voice) for hit in evidence.memories[:2] + evidence.passages[:2]]
        rules = [voice.say("route_rules")]
        for key, slot, offered in (("route_data", "sources", sources), ("route_agents", "agents", agents)):
            listed = "\n".join(f"- {name}: {job}" for name, job in offered.items())
            rules += [voice.say(key, **{slot: listed})] if offered else []
        budget = min(_BUDGET, model.settings.prompt_tokens - 200)
        prompt = assemble(
            "\n".join(rules), evidence.history[-4:], snippets, moment.text[:_OPENING], budget, "route", model.tokens
        )
        model.note(prompt.record.model_dump(mode="json"))
        return await model.structured(prompt.messages, Choice, repairs=1)
