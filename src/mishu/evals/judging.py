"""Asking a model for what code cannot tell about a reply."""

import json
from dataclasses import dataclass
from typing import Annotated

from pydantic import BaseModel, Field

from mishu.core import Message
from mishu.evals.cases import Case
from mishu.evals.results import Exchange
from mishu.models import ChatModel
from mishu.text import language_of
from mishu.wording import Wording

Fraction = Annotated[float, Field(ge=0, le=1)]

_ROWS = 50


class Verdict(BaseModel):
    reason: str
    answers: bool
    relevant_passages: list[int]
    supported: Fraction | None = None
    reference_in_passages: Fraction | None = None
    reference_in_reply: Fraction | None = None
    correct: bool | None = None


@dataclass(frozen=True)
class Judge:
    model: ChatModel
    wording: Wording

    async def verdict(self, case: Case, exchange: Exchange) -> Verdict:
        """The material goes as JSON, whose strings no text can break out of."""
        reply, table = exchange.reply, exchange.reply and exchange.reply.table
        material = {
            "earlier_messages": case.before,
            "question": case.question,
            "reference": case.answer,
            "passages": {n: f"{one.section or one.document}\n{one.text}" for n, one in enumerate(exchange.passages, 1)},
            "memories": [one.text for one in exchange.memories],
            "table": [table.columns, *table.rows[:_ROWS]] if table else None,
            "reply": reply and reply.answer,
        }
        messages = [
            Message(role="system", content=self.wording.say("eval_judge", language_of(case.question))),
            Message(role="user", content=json.dumps(material, ensure_ascii=False)),
        ]
        return await self.model.structured(messages, Verdict, repairs=1)
