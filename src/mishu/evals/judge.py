"""Asking a model for what code cannot tell about a reply."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from pydantic import BaseModel, Field

from mishu.core import Message, Reply
from mishu.evals.cases import EvalCase
from mishu.evals.matching import reply_tables
from mishu.evals.results import CaseOutput, Grade, TurnResult
from mishu.i18n import Translations
from mishu.models import ChatModel
from mishu.text import language_of

Fraction = Annotated[float, Field(ge=0, le=1)]

_ROWS = 50


class CaseVerdict(BaseModel):
    reason: str
    answers: bool
    relevant_passages: list[int]
    supported: Fraction | None = None
    reference_in_passages: Fraction | None = None
    reference_in_reply: Fraction | None = None
    correct: bool | None = None


class ConversationVerdict(BaseModel):
    reason: str
    grade: Grade


@dataclass(frozen=True)
class Judge:
    model: ChatModel
    translations: Translations

    async def verdict(self, case: EvalCase, exchange: CaseOutput) -> CaseVerdict:
        """The material goes as JSON, whose strings no text can break out of."""
        reply = exchange.reply
        material = {
            "earlier_messages": case.before,
            "question": case.question,
            "reference": case.answer,
            "passages": {n: f"{one.section or one.document}\n{one.text}" for n, one in enumerate(exchange.passages, 1)},
            "memories": [one.text for one in exchange.memories],
            "tables": _tables(reply) if reply else [],
            "reply": reply and reply.answer,
        }
        return await self.model.structured(self._prompt("eval_judge", case.question, material), CaseVerdict, repairs=1)

    async def grade(self, told: Sequence[str], turns: Sequence[TurnResult]) -> ConversationVerdict:
        material = {"said_in_earlier_conversations": told, "turns": [_judge_input(one) for one in turns]}
        prompt = self._prompt("eval_judge_conversation", turns[0].turn.say, material)
        return await self.model.structured(prompt, ConversationVerdict, repairs=1)

    def _prompt(self, key: str, question: str, material: object) -> list[Message]:
        return [
            Message(role="system", content=self.translations.say(key, language_of(question))),
            Message(role="user", content=json.dumps(material, ensure_ascii=False)),
        ]


def _tables(reply: Reply) -> list[object]:
    return [[table.columns, *table.rows[:_ROWS]] for table in reply_tables(reply)]


def _judge_input(one: TurnResult) -> dict[str, object]:
    material: dict[str, object] = {"message": one.turn.say, "attached": one.turn.attach}
    material |= {"reference": one.turn.answer, "reference_rows": [rows[:_ROWS] for rows in one.expected]}
    if reply := one.reply:
        material |= {
            "reply": reply.answer,
            "quotes": [cited.quote for cited in reply.citations],
            "tables": _tables(reply),
            "form": reply.form_data,
            "waits_for": reply.pause and reply.pause.kind,
        }
    material |= {"actions_taken": [call.name for call in one.calls], "error": one.error}
    return {name: value for name, value in material.items() if value}
