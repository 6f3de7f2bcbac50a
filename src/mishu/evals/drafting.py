"""Having a model write cases from a base's passages."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import cycle
from typing import Any

import yaml
from pydantic import BaseModel, Field

from mishu.capabilities.knowledge import Knowledge
from mishu.core import BadModelOutput, Message, NotFound, Principal, Text
from mishu.evals.cases import CaseKind, EvalCase
from mishu.evals.matching import contains_phrase
from mishu.i18n import Translations
from mishu.models import ChatModel
from mishu.search import Index, Passage
from mishu.store import Database
from mishu.text import Language, is_mostly_chinese

_KINDS: tuple[CaseKind, ...] = ("factual", "analytical", "how-to", "comparative")
_SHORTEST = 30


class DraftedCase(BaseModel):
    kind: CaseKind
    question: Text
    answer: Text
    points: list[Text] = Field(min_length=1)


@dataclass(frozen=True)
class Drafter:
    model: ChatModel
    model_name: str | None
    translations: Translations

    async def draft(
        self,
        principal: Principal,
        kb: str,
        passages: Sequence[tuple[str, Passage]],
        count: int,
        progress: Callable[[int], None],
    ) -> tuple[str, int]:
        """A set as YAML, and how many cases it has."""
        count = min(count, len(passages))
        cases: dict[str, EvalCase] = {}
        for n, kind in zip(range(count), cycle(_KINDS)):
            document, passage = passages[n * len(passages) // count]
            language: Language = "zh" if is_mostly_chinese(passage.text) else "en"
            material = json.dumps({"heading": passage.heading, "passage": passage.text}, ensure_ascii=False)
            messages = [
                Message(role="system", content=self.translations.say("eval_draft", language, kind=kind)),
                Message(role="user", content=material),
            ]
            progress(1)
            try:
                drafted = await self.model.structured(messages, DraftedCase, repairs=1)
            except BadModelOutput:
                continue
            if _is_supported(drafted, passage):
                heading = str(passage.details.get("section") or "").split(" > ")[-1]
                source = f"{document}#{heading}" if heading and not set(heading) & set("#|") else document
                asker = {"roles": list(principal.roles), "tenant": principal.tenant}
                cases[drafted.question] = EvalCase.model_validate(
                    {**drafted.model_dump(), "sources": [source], **asker}
                )
        if not cases:
            raise BadModelOutput("The model wrote no case that its passage bears out. Choose a more capable model.")
        content: dict[str, Any] = {
            "about": self.translations.say("eval_drafted", "en", model=self.model_name, kb=kb),
            "written_by": "model",
            "cases": [{"kind": case.kind, **case.model_dump(exclude_defaults=True)} for case in cases.values()],
        }
        return yaml.safe_dump(content, allow_unicode=True, sort_keys=False, width=120), len(cases)


def _is_supported(drafted: DraftedCase, passage: Passage) -> bool:
    return drafted.kind in _KINDS and all(
        "|" not in point and contains_phrase(passage.text, point) and contains_phrase(drafted.answer, point)
        for point in drafted.points
    )


async def readable_passages(
    knowledge: Knowledge, index: Index, database: Database, principal: Principal, kb: str
) -> list[tuple[str, Passage]]:
    """Those that are long enough to ask about, each with its document's name."""
    catalogue, found = knowledge.catalogue, []
    documents = await catalogue.documents(principal, kb)
    for document in documents:
        if await catalogue.standing(principal, [document.id]):
            rows = await database.read(partial(index.rows_of, owner=document.id))
            found += [(document.name, row.passage) for row in rows if len(row.passage.text) >= _SHORTEST]
    if not found:
        raise NotFound(f"The base '{kb}' has no passage that these roles may read. Give them with --role.")
    return found
