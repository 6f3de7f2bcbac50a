"""The model's part: reading a question that rules could not, and wording the summary."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

from mishu.analytics.answering import Answering, asking
from mishu.analytics.briefing import Briefing
from mishu.analytics.cells import is_number
from mishu.analytics.errors import QueryRefused, Unanswerable
from mishu.analytics.proposals import Proposal, plan_of
from mishu.analytics.understanding import Question, Understanding
from mishu.analytics.values import Plan
from mishu.core import BadModelOutput, Message, ModelUnavailable, Notice, Reply, storable
from mishu.guards import fenced
from mishu.models import ChatModel
from mishu.text import known_numbers, stated_numbers

_REPAIRS = 2
_DATE = re.compile(r"(?<![\d,.])(?:19|20)\d\d(?![\d,%]|\.\d)(?:-(?:Q\d|\d\d))*|\d\d? ?[月日]|Q\d")
_SUMMARISED_ROWS = 40
_DIALECTS = {"sqlite": "SQLite", "postgres": "PostgreSQL", "mysql": "MySQL"}


@dataclass(frozen=True)
class Consulting:
    model: ChatModel
    answering: Answering
    question: Question

    async def reply(self, briefing: Briefing, understood: Understanding | None, history: Sequence[Message]) -> Reply:
        """A refused plan is shown to the model with its reason. After two repairs the reply has no figure."""
        teller, views, source = self.answering.teller, self.answering.views, self.answering.source
        turns = [Message(role="system", content=self._rules(briefing, understood)), *history]
        turns.append(Message(role="user", content=self.question.text[:2000]))
        for _ in range(1 + _REPAIRS):
            try:
                proposal = await self.model.structured(turns, Proposal, repairs=1)
            except BadModelOutput:
                break
            if proposal.way in ("ask", "unsupported"):
                words = storable(proposal.message)[:300].strip()
                words = words if stated_numbers(words) <= known_numbers(self.question.text) else ""
                if proposal.way == "ask" and words:
                    return asking(words, understood.plan if understood else Plan(source=source.name))
                return self._failed("data_unsupported", words)
            try:
                return await self.answering.reply(
                    plan_of(proposal, source.name, views, understood.period if understood else None)
                )
            except QueryRefused as error:
                problem = str(error)
            except Unanswerable as error:
                problem = teller.say(error.key, **error.values)
            turns.append(Message(role="assistant", content=proposal.model_dump_json(exclude_defaults=True)))
            turns.append(Message(role="user", content=teller.say("data_repair", problem=problem)))
        return self._failed("data_no_query")

    async def summarised(self, reply: Reply) -> Reply:
        """The model's words come first if each of their numbers is in the rows or in code's own summary."""
        table, teller = reply.table, self.answering.teller
        if not table or not 1 < len(table.rows) <= _SUMMARISED_ROWS or table.truncated or reply.notices:
            return reply
        rows = json.dumps([table.columns, *table.rows], ensure_ascii=False)
        facts = teller.say("data_facts", question=self.question.text[:500], summary=reply.answer, rows=fenced(rows))
        turns = [Message(role="system", content=teller.say("data_summarise")), Message(role="user", content=facts)]
        try:
            if sum(map(self.model.tokens.of, turns)) <= self.model.settings.prompt_tokens:
                written = await self.model.complete(turns)
                words, cells = written.message.content.strip(), [cell for row in table.rows for cell in row]
                known = {
                    abs(round(Decimal(str(c)), places))
                    for c in cells
                    if is_number(c) and abs(c) < 1e20
                    for places in (2, 6)
                }
                texts = " ".join([reply.answer, *(cell for cell in cells if isinstance(cell, str))])
                # A number from a date may only stand in a date.
                is_borne_out = stated_numbers(words) <= known | known_numbers(texts)
                is_borne_out &= stated_numbers(_DATE.sub(" ", words)) <= known | known_numbers(_DATE.sub(" ", texts))
                if 0 < len(words) < 600 and not written.cut_short and is_borne_out:
                    return reply.model_copy(update={"answer": f"{words}\n\n{reply.answer}"})
        except BadModelOutput:
            return reply
        except ModelUnavailable as error:
            notice = Notice(type="model_unavailable", message=teller.say("model_unavailable", problem=error))
            return reply.model_copy(update={"degraded": True, "notices": [notice]})
        return reply

    def _rules(self, briefing: Briefing, understood: Understanding | None) -> str:
        teller, question, views = self.answering.teller, self.question, self.answering.views
        sql = teller.say("data_rules_sql", dialect=_DIALECTS[views.dialect]) if views.dictionary.model_sql else ""
        parts = [teller.say("data_rules", today=f"{question.now:%Y-%m-%d (%A)}", sql=sql, dictionary=briefing.text)]
        for key, plan in (("data_rules_last", question.last), ("data_rules_read", understood and understood.plan)):
            if plan and (said := plan.model_dump_json(exclude_defaults=True, exclude={"source", "pending"})) != "{}":
                parts.append(teller.say(key, plan=said))
        return "\n\n".join(parts)

    def _failed(self, key: str, more: str = "") -> Reply:
        teller = self.answering.teller
        return Reply(
            business_type="text", answer=teller.joined([teller.say(key, asked=self.question.text[:200]), more])
        )
