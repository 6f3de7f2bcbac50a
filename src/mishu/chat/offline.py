"""A turn with no language model. It quotes, runs what rules have read in full, fills in forms, and never guesses."""

from dataclasses import dataclass

from mishu.analytics import Analytics, Plan, Question, Understanding
from mishu.chat import quoting
from mishu.chat.applications import Applications
from mishu.chat.delegation import Delegation, decision_in
from mishu.chat.destinations import Destinations
from mishu.chat.forgetting import Forgetting
from mishu.chat.forms import FormTalk
from mishu.chat.phrases import asks_for_a_reading, errand_in, is_personal, is_to_remember, kind_of, parts_of
from mishu.chat.reflection import Reflection
from mishu.chat.relevance import has_every_word
from mishu.chat.situation import TurnContext
from mishu.core import Notice, Reply, Route
from mishu.knowledge import Attachments, stands_alone, trends
from mishu.review import Reviews
from mishu.text import asks

# How far from a bare match towards a perfect one a passage must be, to outweigh a metric that is named.
_OVER_A_METRIC = 1 / 3
_FIXED_REPLIES = {"greeting": "greeting", "thanks": "welcome", "statement": "noted", "trouble": "noted"}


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
        reply = await self.act(turn) or await self._answer(turn)
        handler = reply.routes[0].handler
        if handler == "agent":  # which says for itself whether it lacked a model
            return reply
        is_partial = handler not in ("process", "ask") and _may_leave_one_out(turn.text, reply.answer)
        note = [turn.voice.say("only_one_taken")] * is_partial
        notices = [why, *self.search_notices(turn), *reply.notices]
        update = {"answer": "\n\n".join([reply.answer, *note]), "degraded": True, "notices": notices}
        return await self.reflection.with_conflict(turn, reply.model_copy(update=update))

    async def act(self, turn: TurnContext, is_sure: bool = False) -> Reply | None:
        """Anything but an answer from the documents. With `is_sure`, nothing that only asks the person back."""
        applications = Applications(self.forms, self.delegation, self.destinations)
        if declared := turn.known.declared:
            return await self._as_declared(turn, declared, applications, is_sure)
        if reply := await self._about_memory(turn):
            return _by(reply, "chat")
        if turn.request.attachments:
            return None
        if reply := await applications.go_on(turn) or await applications.one_at_a_time(turn):
            return reply
        understood = await self.analytics.understand(question := self._question(turn))
        if understood and understood.is_whole:
            return await self._query(turn, question, understood)
        if reply := await applications.begin_or_edit(turn, names_a_metric=bool(understood)):
            return reply
        return await self._query(turn, question, understood) if understood and self._is_data(turn, understood) else None

    def search_notices(self, turn: TurnContext) -> list[Notice]:
        if not (cause := turn.evidence.problem):
            return []
        return [turn.voice.notice("embedder_unavailable", problem=cause if turn.run.principal.is_admin else "")]

    async def _as_declared(
        self, turn: TurnContext, declared: Route, applications: Applications, is_sure: bool
    ) -> Reply | None:
        if declared.handler == "process":
            several = None if is_sure else await applications.one_at_a_time(turn)
            reply = several or await self.forms.reply(turn, declared.by, declared.name)
            return None if is_sure and reply.choices else reply
        if declared.handler != "data":
            return None
        understood = await self.analytics.understand(question := self._question(turn))
        is_whole = understood and understood.is_whole
        return await self._query(turn, question, understood) if is_whole or not is_sure else None

    async def _about_memory(self, turn: TurnContext) -> Reply | None:
        me = turn.run.principal
        # With no model at all, an order to forget was read before the turn was stored.
        if turn.known.has_model and (what := await self.forgetting.select(me, turn.text)):
            what = what.model_copy(update={"ids": [*what.ids, turn.message_id]}) if what.ids else what
            return await self.forgetting.propose(turn.run, what, turn.voice)
        return await self.reflection.reply(me, turn.text, turn.voice)

    async def _answer(self, turn: TurnContext) -> Reply:
        """A quotation for what asks something, and a fixed reply for the rest."""
        text, declared, is_attached = turn.text, turn.known.declared, bool(turn.request.attachments)
        is_own = turn.known.files and asks_for_a_reading(text) and (is_attached or is_personal(text))
        if is_own and (found := trends(text, await self.attachments.readings(turn.run.principal))):
            return _by(quoting.compare(found, turn.voice), "lookup")
        handler, kind = declared.handler if declared else "lookup" if is_attached else None, kind_of(text)
        is_a_decision = decision_in(turn.request) is not None and kind != "thanks"
        if handler == "lookup" or (kind in ("question", "keywords", "trouble") and not is_a_decision):
            evidence = turn.evidence.model_copy(update={"passages": []} if handler == "chat" else {})
            reply = quoting.quote(evidence, turn.voice, self.enough, is_attached)
            is_found = reply.citations if kind == "trouble" else reply.confidence
            # With a form open, a few words that find nothing were probably meant for it.
            is_asked = kind == "question" or (kind == "keywords" and not turn.known.form)
            if is_found or handler == "lookup" or (is_asked and handler != "chat"):
                return reply.model_copy(update={"routes": [declared or Route(handler="lookup", by="default")]})
        key = "nothing_waits" if is_a_decision else _FIXED_REPLIES.get(kind, "needs_model")
        is_for_a_form = (is_a_decision or key == "noted" or kind == "keywords") and not is_to_remember(text)
        opened = turn.known.form
        answer = self.forms.not_taken(turn, opened) if opened and is_for_a_form else turn.voice.say(key)
        return Reply(business_type="text", answer=answer, routes=[declared or Route(handler="chat", by="default")])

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
        text, plan = turn.text, understood.plan
        if kind_of(text) in ("text_work", "trouble") or errand_in(text) or (plan.record and is_personal(text)):
            return False
        least = self.enough + (1 - self.enough) * _OVER_A_METRIC * bool(plan.query)
        is_recalled = plan.record and turn.evidence.memory_confidence >= self.enough and asks(text)
        return turn.evidence.passage_confidence < least and not is_recalled


def _may_leave_one_out(text: str, answer: str) -> bool:
    """Of several requests. A question that leans on the one before, such as "and for how long?", is not counted."""
    requests = [part for part in parts_of(text) if kind_of(part) in ("question", "order", "text_work")]
    requests[1:] = [part for part in requests[1:] if kind_of(part) != "question" or stands_alone(part)]
    is_all_quoted = all(kind_of(part) == "question" and has_every_word(part, answer) for part in requests)
    return len(requests) > 1 and not is_all_quoted


def _by(reply: Reply, handler: str) -> Reply:
    return reply.model_copy(update={"routes": [Route.model_validate({"handler": handler, "by": "rule"})]})
