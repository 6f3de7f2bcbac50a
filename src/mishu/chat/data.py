"""Questions about data in a conversation: follow-ups, and asking a person to review a figure."""

import re
from dataclasses import dataclass

from mishu.analytics import Analytics, Plan, Question, Understanding
from mishu.chat.cues import is_follow_up
from mishu.chat.evidence import resting
from mishu.chat.reviews import Reviews
from mishu.chat.situation import Moment
from mishu.core import Reply
from mishu.models import ChatModel
from mishu.text import normalise

_HISTORY = 4
_REVIEW = re.compile(
    r"复核|人工(?:审核|核对|核实)|(?:send|submit)\b.* for review"
    r"|human review|(?:someone|a person) (?:to )?(?:check|review)"
)


@dataclass(frozen=True)
class DataTalk:
    analytics: Analytics
    reviews: Reviews

    def question(self, moment: Moment) -> Question:
        last = Plan.model_validate(moment.last.plan) if moment.last and moment.last.plan else None
        last = last if last and last.source in self.analytics.sources else None
        return Question(
            moment.run.principal, moment.text, moment.now, moment.voice.language, last, is_follow_up(moment.text)
        )

    async def understand(self, moment: Moment) -> Understanding | None:
        return await self.analytics.understand(self.question(moment))

    def offered(self, moment: Moment) -> dict[str, str]:
        """What the router's model is told of each source."""
        offered = {}
        for source in self.analytics.available(moment.run.principal):
            dictionary = source.dictionary
            things = [
                one.label or name
                for name, one in (dictionary.metrics | dictionary.templates | dictionary.tables).items()
            ]
            offered[source.name] = (
                f"{dictionary.description or dictionary.label or ''} ({', '.join(things[:25])})".strip()
            )
        return offered

    def asks_for_review(self, moment: Moment) -> bool:
        has_figures = moment.last and moment.last.table and self.question(moment).last
        return bool(has_figures and len(moment.text) < 60 and _REVIEW.search(normalise(moment.text)))

    async def reply(self, moment: Moment, understood: Understanding | None, model: ChatModel | None) -> Reply:
        question, history = self.question(moment), moment.evidence.history[-_HISTORY:]
        if self.asks_for_review(moment) and question.last:
            asked = next((turn.content for turn in reversed(history) if turn.role == "user"), moment.text)
            await self.reviews.send(moment, "feedback", self._reviewer(question.last), moment.last, moment.text, asked)
            return Reply(business_type="text", answer=moment.voice.say("data_review_sent"))
        short = [turn.model_copy(update={"content": turn.content[:300]}) for turn in history] if question.last else []
        finding = await self.analytics.answer(
            question, understood, model, short[short[0].role != "user" :] if short else []
        )
        if finding.dispute:
            # The asker has not chosen to share their rows, so the reviewer gets the queries and no figures.
            plan = Plan.model_validate(finding.reply.plan)
            await self.reviews.send(moment, "disputed_figure", self._reviewer(plan), note=finding.dispute)
        reply = finding.reply.model_copy(
            update={"rests_on": await self.analytics.grants(question.asker, finding.reply)}
        )
        return resting(reply, moment.evidence, moment.evidence.history_grants if model and question.last else ())

    def _reviewer(self, plan: Plan) -> str:
        return self.analytics.sources[plan.source].dictionary.reviewer
