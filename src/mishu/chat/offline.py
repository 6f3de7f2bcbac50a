"""A turn with no language model. It quotes, runs what rules have read in full, fills in forms, and never guesses."""

from dataclasses import dataclass

from mishu.analytics import Analytics, Plan, Question, Understanding
from mishu.chat import quoting
from mishu.chat.delegation import Delegation
from mishu.chat.destinations import Destinations
from mishu.chat.forgetting import Forgetting
from mishu.chat.forms import FormTalk
from mishu.chat.phrases import asks_for_a_reading, is_a_request, is_no_application, is_personal, kind_of, ordinal_in
from mishu.chat.reflection import Reflection
from mishu.chat.reviews import Reviews
from mishu.chat.situation import TurnContext
from mishu.core import Notice, Pause, Reply, Route
from mishu.intents import CLOSE, FITS, SURE
from mishu.knowledge import Attachments, stands_alone, trends
from mishu.text import asks

# Values that fit a form make up for words that are unlike its examples.
_PER_VALUE = 0.12
# How far from a bare match towards a perfect one a passage must be, to outweigh a metric that is named.
_OVER_A_METRIC = 1 / 3


@dataclass(frozen=True)
class Offline:
    analytics: Analytics
    attachments: Attachments
    forms: FormTalk
    delegation: Delegation
    destinations: Destinations
    forgetting: Forgetting
    reflection: Reflection
    reviews: Reviews
    enough: float

    async def reply(self, turn: TurnContext, why: Notice) -> Reply:
        reply = await self.act(turn) or await self._quote(turn)
        if reply.routes and reply.routes[0].handler == "agent":  # which says for itself whether it lacked a model
            return reply
        notices = [why, *self.search_notices(turn), *reply.notices]
        reply = reply.model_copy(update={"degraded": True, "notices": notices})
        return await self.reflection.with_conflict(turn, reply)

    async def act(self, turn: TurnContext, is_sure: bool = False) -> Reply | None:
        """Anything but an answer from the documents. With `is_sure`, nothing that only asks the person back."""
        declared, me = turn.known.declared, turn.run.principal
        if not declared and turn.known.has_model and (what := await self.forgetting.select(me, turn.text)):
            what = what.model_copy(update={"ids": [*what.ids, turn.message_id]}) if what.ids else what
            return _by(await self.forgetting.propose(turn.run, what, turn.voice), "chat")
        if not declared and (own := await self.reflection.reply(me, turn.text, turn.voice)):
            return _by(own, "chat")
        if declared and declared.handler == "process":
            reply = await self.forms.reply(turn, declared.by, declared.name)
            return None if is_sure and reply.choices else reply
        if declared and declared.handler in ("chat", "lookup"):
            return None
        if turn.request.attachments and not declared:
            return None
        if turn.request.action and turn.known.form:
            return await self.forms.reply(turn, "request")
        if turn.awaited and not declared and not asks(turn.text):
            return await self._by_intent(turn, "process") or await self._pass_on(turn, turn.awaited)
        understood = await self.analytics.understand(question := self._question(turn))
        if (understood and understood.is_whole) or (declared and not is_sure):
            return await self._query(turn, question, understood)
        if declared:
            return None
        if turn.known.form and self.forms.is_an_edit(turn, turn.known.form, bare=not understood):
            return await self.forms.reply(turn, "pending")
        if routed := await self._by_intent(turn):
            return routed
        return await self._query(turn, question, understood) if understood and self._is_data(turn, understood) else None

    def search_notices(self, turn: TurnContext) -> list[Notice]:
        cause = turn.evidence.problem
        return (
            [turn.voice.notice("embedder_unavailable", problem=cause if turn.run.principal.is_admin else "")]
            if cause
            else []
        )

    async def _quote(self, turn: TurnContext) -> Reply:
        declared, kind = turn.known.declared, kind_of(turn.text)
        if turn.known.files and asks_for_a_reading(turn.text) and (turn.request.attachments or is_personal(turn.text)):  # noqa: SIM102
            if found := trends(turn.text, await self.attachments.readings(turn.run.principal)):
                return _by(quoting.compare(found, turn.voice), "lookup")
        is_lookup = bool(declared and declared.handler == "lookup") or bool(turn.request.attachments)
        reply = quoting.reply_to(
            kind,
            declared.handler if declared else "lookup" if is_lookup else None,
            turn.evidence,
            turn.voice,
            self.enough,
        )
        route = Route(handler="lookup" if reply.confidence is not None else "chat", by="default")
        return reply.model_copy(update={"routes": [declared or route]})

    def _question(self, turn: TurnContext) -> Question:
        last = Plan.model_validate(turn.last.plan) if turn.last and turn.last.plan else None
        last = last if last and last.source in self.analytics.sources else None
        follows = bool(last) and not stands_alone(turn.text)
        return Question(turn.run.principal, turn.text, turn.now, turn.voice.language, last, follows)

    async def _query(self, turn: TurnContext, question: Question, understood: Understanding | None) -> Reply:
        finding = await self.analytics.answer(question, understood)
        source = understood.plan.source if understood else None
        if finding.dispute and source:
            role = self.analytics.sources[source].dictionary.reviewer
            await self.reviews.send(turn, "disputed_figure", role, note=finding.dispute)
        route = turn.known.declared or Route(
            handler="data", by="rule" if understood and understood.is_whole else "default"
        )
        return finding.reply.model_copy(update={"routes": [route.model_copy(update={"name": source})]})

    def _is_data(self, turn: TurnContext, understood: Understanding) -> bool:
        """Whether a question that rules have read in part is likelier one for the data than for the documents."""
        if kind_of(turn.text) in ("text_work", "trouble") or (understood.plan.record and is_personal(turn.text)):
            return False
        least = self.enough + (1 - self.enough) * _OVER_A_METRIC * bool(understood.plan.query)
        is_recalled = understood.plan.record and turn.evidence.memory_confidence >= self.enough and asks(turn.text)
        return turn.evidence.passage_confidence < least and not is_recalled

    async def _by_intent(self, turn: TurnContext, only: str | None = None) -> Reply | None:
        """A form or a graph that the message asks for. Two that are as likely are put to the person."""
        text, choices, known = turn.text, turn.last.choices if turn.last else [], self.destinations.by_intent
        if choices and (place := ordinal_in(text)) and place <= len(choices) and choices[place - 1] in known:
            asked = next((one.content for one in reversed(turn.evidence.history) if one.role == "user"), text)
            return await self._begin(turn, self.destinations.route(choices[place - 1], "pending", None), asked)
        if is_no_application(text) or kind_of(text) in ("greeting", "thanks"):
            return None
        likely = []
        for match in await self.destinations.rank(turn.run.principal, text[:2000]):
            one = known[match.intent]
            # "How do I ask for leave?" is much like a request for leave, but belongs to the documents.
            is_about = asks(text) and not is_a_request(text) and not any(map(asks, one.offers[0].examples))
            if one.handler not in ("process", "agent"):
                if not likely and match.score >= FITS and one.handler != "data":
                    return None
                continue
            values = len(self.forms.by_rules(turn, str(one.name), None).values) if one.handler == "process" else 0
            needed = (
                FITS - _PER_VALUE * min(values, 2)
                if (one.handler == "process" and not asks(text)) or (is_a_request(text) and one.handler == "process")
                else SURE
            )
            if match.score >= (SURE if only else needed) and not is_about and only in (None, one.handler):
                likely.append(match)
        if not likely:
            return None
        best = known[likely[0].intent]
        rivals = [
            one.intent for one in likely if likely[0].score - one.score < CLOSE and known[one.intent].name != best.name
        ]
        if rivals:
            return _by(self.destinations.question([likely[0].intent, rivals[0]], turn.voice), "ask")
        if (opened := turn.known.form) and opened.form.process_id == best.name and likely[0].score < SURE:
            return None
        return await self._begin(turn, self.destinations.route(likely[0].intent, "similarity", likely[0].score), text)

    async def _pass_on(self, turn: TurnContext, pause: Pause) -> Reply:
        run_id = await self.delegation.clarify(turn.run.principal, pause, turn.text)
        reply = await self.delegation.report(turn.run.principal, run_id, turn.voice)
        return reply.model_copy(update={"routes": [Route(handler="agent", by="pending")]})

    async def _begin(self, turn: TurnContext, route: Route, text: str) -> Reply:
        if route.handler == "process":
            reply = await self.forms.reply(turn, route.by, route.name, text)
        else:
            run_id = await self.delegation.start(turn, str(route.name), text)
            reply = await self.delegation.report(turn.run.principal, run_id, turn.voice)
        return reply.model_copy(update={"routes": [route]})


def _by(reply: Reply, handler: str) -> Reply:
    return reply.model_copy(update={"routes": [Route.model_validate({"handler": handler, "by": "rule"})]})
