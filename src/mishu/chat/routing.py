"""Choosing what serves a message: the request itself, then rules, and the model only where those are unsure."""

import re
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

from pydantic import BaseModel

from mishu.analytics import Understanding
from mishu.chat import quoting
from mishu.chat.cues import (
    cue_of,
    is_a_request,
    is_an_order,
    is_editing,
    is_no_application,
    is_personal,
    ordinal_in,
    requests_in,
)
from mishu.chat.data import DataTalk
from mishu.chat.delegation import Delegation
from mishu.chat.destinations import Destinations
from mishu.chat.evidence import snippet
from mishu.chat.forms import FormTalk, OpenForm
from mishu.chat.reflection import Reflection
from mishu.chat.situation import Moment
from mishu.context import assemble
from mishu.core import BadModelOutput, Conflict, ModelUnavailable, Route
from mishu.intents import CLOSE, FITS, SURE, Match
from mishu.models import ChatModel
from mishu.text import asks

_BUDGET = 3000
_OPENING = 600
_ANOTHER = re.compile(r"还[要想]|再[请报]|另[外一]|\b(?:another|also)\b")
_WANTING = re.compile(r"[想要请]|报销|申请|\b(?:want|like|need|take|book|claim|apply|file|submit)\b", re.IGNORECASE)
_PER_VALUE = 0.12
# How far from a bare match towards a perfect one a passage must be, to outweigh a metric that is named.
_OVER_A_METRIC = 1 / 3
_PROMPTS = (("route_data", "sources"), ("route_processes", "processes"), ("route_agents", "agents"))


class Choice(BaseModel):
    handler: Literal["lookup", "chat", "data", "process", "agent"]
    agent: str | None = None
    process: str | None = None


class Decision(Route):
    """`problem` is why the model could not be asked, so that the answer does not wait for it again."""

    text: str
    understood: Understanding | None = None
    form: OpenForm | None = None
    choices: list[str] = []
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
    forms: FormTalk
    destinations: Destinations
    enough: float

    async def route(self, moment: Moment) -> list[Decision]:
        opened = await self.forms.open_form(moment)
        if decision := await self._as_asked(moment, opened):
            return [decision]
        if len(parts := requests_in(moment.text)) > 1:
            apart = [await self._by_rules(replace(moment, text=part), opened, is_part=True) for part in parts]
            if len(served := _merged(apart)) > 1:
                # A yes can answer only one question, so only the first that may wait for one is begun.
                waiting = [one for one in served if one.handler in ("process", "agent")][1:]
                return [_decision(one.text, "ask", "rule") if one in waiting else one for one in served]
        likelier, is_plain = await self._by_rules(moment, opened)
        return [likelier if is_plain or not self.model else await self._by_model(self.model, moment, opened, likelier)]

    async def _as_asked(self, moment: Moment, opened: OpenForm | None) -> Decision | None:
        """What the request names, or what it answers."""
        request, last, text = moment.request, moment.last, moment.text
        decided = partial(_decision, text)
        if agent := self.delegation.named(moment.run, request):
            return decided("agent", "request", name=agent)
        if request.forgot is not None or self.reflection.is_about_memory(text, bool(last and last.conflict)):
            return decided("chat", "rule")
        if request.business_type == "process_init" or request.form_data or (request.action and opened):
            return await self._to_a_form(moment, opened)
        if request.business_type == "data_query":
            return decided("data", "request", understood=await self.data.understand(moment))
        if request.business_type or request.attachments:
            return decided("chat" if request.business_type == "text_chat" else "lookup", "request")
        if last and last.pause and last.pause.kind == "clarification" and not last.pause.role and not asks(text):
            best = (await self.destinations.rank(moment.run.principal, text))[:1]
            if not any(one.score >= SURE and self._handler(one) == "process" for one in best):
                return decided("agent", "pending")
        if last and last.choices and (intent := await self._chosen(moment, last.choices)):
            before = next((turn.content for turn in reversed(moment.evidence.history) if turn.role == "user"), text)
            return self._to(intent, "pending", before, None)
        return decided("data", "rule") if self.data.asks_for_review(moment) else None

    async def _to_a_form(self, moment: Moment, opened: OpenForm | None) -> Decision:
        names = list(self.forms.processes.available(moment.run.principal))
        matches = [
            one
            for one in await self.destinations.rank(moment.run.principal, moment.text)
            if self._handler(one) == "process"
        ]
        best = self.destinations.by_intent[matches[0].intent].name if matches and matches[0].score >= FITS else None
        if opened and (moment.request.form_data or moment.request.action or best in (None, opened.form.process_id)):
            return _decision(moment.text, "process", "request", name=opened.form.process_id, form=opened)
        if not names or not moment.request.content:
            raise Conflict("There is no open form, and none to start. Say what you want to apply for.")
        if best or len(names) == 1:
            return _decision(moment.text, "process", "request", name=best or names[0])
        intents = [
            intent
            for intent, one in self.destinations.by_intent.items()
            if one.handler == "process" and one.name in names
        ]
        return _decision(moment.text, "ask", "request", choices=intents[:9])

    async def _chosen(self, moment: Moment, choices: list[str]) -> str | None:
        if (place := ordinal_in(moment.text)) is not None:
            chosen = choices[place - 1 : place]
        else:
            matches = await self.destinations.rank(moment.run.principal, moment.text) if len(moment.text) < 30 else []
            chosen = [one.intent for one in matches[:1] if one.intent in choices and one.score >= FITS]
        return next((intent for intent in chosen if intent in self.destinations.by_intent), None)

    async def _by_rules(self, moment: Moment, opened: OpenForm | None, is_part: bool = False) -> tuple[Decision, bool]:
        """The likeliest, and whether the case is plain enough to ask no model. A part has no evidence yet."""
        text, principal, forms = moment.text, moment.run.principal, self.forms
        decided, cue = partial(_decision, text), cue_of(text)
        if cue in ("greeting", "thanks"):
            return decided("chat", "rule"), True
        if not is_part and quoting.settled(moment.evidence, moment.voice):
            return decided("lookup", "rule"), True
        if (understood := await self.data.understand(moment)) and understood.is_whole:
            return decided("data", "rule", understood=understood), True
        matches = self._plausible(moment, await self.destinations.rank(principal, text), is_part)
        best = self._to(matches[0].intent, matches[0].by, text, matches[0].score, understood) if matches else None
        if opened and not (best and best.name != opened.form.process_id and (best.score or 0) >= SURE):
            is_named = bool(best and best.handler == "process" and best.name == opened.form.process_id)
            is_edit = forms.is_resuming(text) or forms.is_an_edit(moment, opened, bare=not is_part and not understood)
            if is_edit or (is_named and not _ANOTHER.search(text)):
                is_plain = is_edit or (best is not None and (best.score or 0) >= SURE)
                if is_plain or self.model:
                    return decided("process", "pending", name=opened.form.process_id, form=opened), is_plain
                best = None
        if best:
            rivals = [
                one.intent
                for one in matches
                if matches[0].score - one.score < CLOSE and self._leads_elsewhere(one, best)
            ]
            if rivals and not is_part:
                return decided("ask", best.by, choices=[matches[0].intent, rivals[0]], score=best.score), False
            is_wanted = best.handler not in ("process", "agent") or is_a_request(text) or _WANTING.search(text)
            return best, bool(is_wanted) if is_part else (best.score or 0) >= SURE
        if is_part:
            return decided("lookup" if cue == "question" else "chat", "rule"), cue == "question"
        has_work = bool(self.delegation.agents.available(principal) or forms.processes.available(principal))
        handler, is_plain = self._by_evidence(moment, understood, has_work, bool(self.data.offered(moment)))
        return decided(handler, "rule" if is_plain else "default", understood=understood), is_plain

    def _plausible(self, moment: Moment, matches: list[Match], is_part: bool) -> list[Match]:
        """A question about how to ask for leave is much like a request for leave, but belongs to the documents."""
        text, kept = moment.text, []
        is_answered = not is_part and moment.evidence.passage_confidence >= self.enough
        is_answered |= not is_part and is_personal(text) and moment.evidence.memory_confidence >= self.enough
        is_about = asks(text) and not is_a_request(text)
        is_none = is_no_application(text) or is_editing(text)
        for match in matches:
            destination = self.destinations.by_intent[match.intent]
            is_like_its_examples = any(map(asks, destination.offers[0].examples)) and match.score >= SURE
            if destination.handler in ("process", "agent") and is_about and not is_like_its_examples:
                continue
            if match.by != "rule" and destination.handler in ("process", "agent") and is_none:
                continue
            if destination.handler == "agent" and match.score < SURE and not self.model:  # it starts work at once
                continue
            if destination.handler == "data" and (is_answered or is_part) and match.by != "rule":
                continue
            # Values that fit the form make up for words that are unlike its examples.
            has_values = destination.handler == "process" and len(
                self.forms.by_rules(moment, str(destination.name), None).values
            )
            if match.score + _PER_VALUE * min(has_values, 2) >= FITS:
                kept.append(match)
        return kept

    def _to(
        self, intent: str, by: str, text: str, score: float | None, understood: Understanding | None = None
    ) -> Decision:
        destination = self.destinations.by_intent[intent]
        more = {
            "name": destination.name,
            "intent": intent,
            "score": score and round(score, 3),
            "understood": understood,
        }
        return _decision(text, destination.handler, by, **more)

    def _handler(self, match: Match) -> str:
        return self.destinations.by_intent[match.intent].handler

    def _leads_elsewhere(self, match: Match, best: Decision) -> bool:
        other = self.destinations.by_intent[match.intent]
        return other.handler != best.handler or (other.handler in ("process", "agent") and other.name != best.name)

    def _by_evidence(
        self, moment: Moment, understood: Understanding | None, has_work: bool, has_data: bool
    ) -> tuple[str, bool]:
        """The likelier handler, and whether the case is plain enough to ask no model."""
        text, evidence, cue = moment.text, moment.evidence, cue_of(moment.text)
        matched, recalled = evidence.passage_confidence >= self.enough, evidence.memory_confidence >= self.enough
        if understood and cue != "text_work" and not (understood.plan.record and is_personal(text)):
            if understood.plan.query:
                matched = evidence.passage_confidence >= self.enough + (1 - self.enough) * _OVER_A_METRIC
            is_likelier = (
                not matched and not (recalled and understood.plan.record and cue == "question") and cue != "trouble"
            )
            return "data" if is_likelier else "lookup", False
        if cue in ("statement", "trouble", "text_work"):
            return "chat", not matched and not has_work and not (
                has_data and cue == "statement" and not is_personal(text)
            )
        if matched or (cue == "question" and recalled and is_personal(text)):
            return "lookup", not has_work or (cue == "question" and not is_an_order(text))
        if cue == "question" and (evidence.has_documents or is_personal(text)):
            return "lookup", False
        return "chat", not evidence.has_documents and not has_work and not has_data

    async def _by_model(
        self, model: ChatModel, moment: Moment, opened: OpenForm | None, likelier: Decision
    ) -> Decision:
        evidence, voice, principal = moment.evidence, moment.voice, moment.run.principal
        offered = {
            "data": self.data.offered(moment),
            "process": {name: one.summary for name, one in self.forms.processes.available(principal).items()},
            "agent": {name: one.summary for name, one in self.delegation.agents.available(principal).items()},
        }
        rules = [voice.say("route_rules")]
        for (key, slot), own in zip(_PROMPTS, offered.values(), strict=True):
            rules += (
                [voice.say(key, **{slot: "\n".join(f"- {name}: {job}" for name, job in own.items())})] if own else []
            )
        rules += [voice.say("route_open_form", name=opened.form.process_id)] if opened else []
        snippets = [snippet(hit, voice) for hit in evidence.memories[:2] + evidence.passages[:2]]
        model, budget = (
            model.observed(moment.run.tracer("route", voice.say("model_failed"))),
            min(_BUDGET, model.settings.prompt_tokens - 200),
        )
        prompt = assemble(
            "\n".join(rules), evidence.history[-4:], snippets, moment.text[:_OPENING], budget, "route", model.tokens
        )
        model.note(prompt.record.model_dump(mode="json"))
        try:
            choice = await model.structured(prompt.messages, Choice, repairs=1)
        except BadModelOutput:
            return likelier
        except ModelUnavailable as error:
            return likelier.model_copy(update={"problem": str(error)})
        name = {"agent": choice.agent, "process": choice.process}.get(choice.handler)
        if choice.handler in offered and not (
            name in offered[choice.handler] if choice.handler != "data" else offered["data"]
        ):
            return likelier
        form = opened if opened and choice.handler == "process" and name == opened.form.process_id else None
        return _decision(moment.text, choice.handler, "model", name=name, form=form, understood=likelier.understood)


def _decision(text: str, handler: str, by: str, **more: Any) -> Decision:
    if handler == "data" and more.get("understood"):
        more["name"] = more["understood"].plan.source
    return Decision.model_validate({"handler": handler, "by": by, "text": text, **more})


def _merged(parts: list[tuple[Decision, bool]]) -> list[Decision]:
    """One for each handler. A part that asks for nothing of its own belongs to its neighbour."""
    served: list[Decision] = []
    opening = ""
    for decision, is_plain in parts:
        same = next(
            (at for at, one in enumerate(served) if (one.handler, one.name) == (decision.handler, decision.name)), None
        )
        if is_plain and decision.handler != "chat" and (same is None or decision.handler == "data"):
            served.append(decision.model_copy(update={"text": f"{opening} {decision.text}".strip()}))
            opening = ""
        elif served:
            at = -1 if same is None else same
            served[at] = served[at].model_copy(update={"text": f"{served[at].text} {decision.text}"})
        else:
            opening = f"{opening} {decision.text}"
    return served
