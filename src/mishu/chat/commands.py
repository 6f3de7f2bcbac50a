"""What code answers alone even when there is a model: replies to what was shown, and requests that name their work."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial

from mishu.analytics import Analytics
from mishu.chat import quoting
from mishu.chat.delegation import Delegation
from mishu.chat.forgetting import Forgetting
from mishu.chat.forms import FormTalk
from mishu.chat.oversight import Oversight
from mishu.chat.phrases import asks_for_review, ordinal_in, wants_a_person
from mishu.chat.reflection import Reflection
from mishu.chat.situation import TurnContext
from mishu.core import Reply, Route
from mishu.review import Reviews


@dataclass(frozen=True)
class Commands:
    oversight: Oversight
    delegation: Delegation
    forms: FormTalk
    forgetting: Forgetting
    reflection: Reflection
    reviews: Reviews
    analytics: Analytics

    def answer_to(
        self, turn: TurnContext, held: str | None, decided: str | None
    ) -> Callable[[], Awaitable[Reply]] | None:
        """`decided` is the run whose question the message has just answered."""
        request, last, declared = turn.request, turn.last, turn.known.declared
        if held or wants_a_person(turn.text):
            return partial(self.oversight.hold, turn, held or "handover")
        if decided:
            return partial(self._report, turn, decided, Route(handler="agent", by="pending"))
        if request.forget or request.forgot is not None:
            return partial(self._forget, turn)
        if declared and declared.handler == "agent":
            return partial(self._hand_over, turn, declared)
        if request.form_data:
            return partial(self.forms.reply, turn, "request")
        if last and last.conflict and (place := ordinal_in(turn.text)) in (1, 2):
            return partial(self.reflection.settle, turn, last.conflict[place - 1])
        if last and last.table and last.plan and asks_for_review(turn.text):
            return partial(self._send_for_review, turn, last)
        if declared and declared.by == "request" and declared.handler != "lookup":
            return None
        return partial(self._curated, turn) if quoting.curated(turn.evidence) and not request.attachments else None

    async def _hand_over(self, turn: TurnContext, route: Route) -> Reply:
        return await self._report(turn, await self.delegation.start(turn, str(route.name), turn.text), route)

    async def _report(self, turn: TurnContext, run_id: str, route: Route) -> Reply:
        await turn.run.emit("status", {"status": "working"})
        reply = await self.delegation.report(turn.run.principal, run_id, turn.voice)
        route = route.model_copy(update={"handler": "process", "name": reply.process_id}) if reply.process_id else route
        return reply.model_copy(update={"routes": [route]})

    async def _forget(self, turn: TurnContext) -> Reply:
        if turn.request.forget:
            reply = await self.forgetting.propose(turn.run, turn.request.forget, turn.voice)
        else:
            count = turn.request.forgot or 0
            key = "forgot" if count > 0 else "forgot_too_many" if count else "forgot_nothing"
            reply = Reply(business_type="text", answer=turn.voice.say(key, count=abs(count)))
        return reply.model_copy(update={"routes": [Route(handler="chat", by="rule")]})

    async def _send_for_review(self, turn: TurnContext, shown: Reply) -> Reply:
        source = self.analytics.sources.get(str((shown.plan or {}).get("source")))
        asked = (turn.asked_before or [turn.text])[-1]
        role = source.dictionary.reviewer if source else self.reviews.role
        await self.reviews.send(turn, "feedback", role, shown, turn.text, asked)
        routes = [Route(handler="data", by="rule")]
        return Reply(business_type="text", answer=turn.voice.say("data_review_sent"), routes=routes)

    async def _curated(self, turn: TurnContext) -> Reply:
        reply = quoting.curated(turn.evidence)
        assert reply
        return reply.model_copy(update={"routes": [Route(handler="lookup", by="rule")]})
