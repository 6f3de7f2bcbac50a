"""Having a model write cases from a base's passages."""

import json
from collections.abc import Callable
from functools import partial
from itertools import cycle
from typing import Any

import yaml
from pydantic import BaseModel, Field

from mishu.app import Services
from mishu.core import BadModelOutput, Message, NotFound, Principal, SettingsError, Text
from mishu.evals.cases import Case, Kind
from mishu.evals.matching import says
from mishu.search import Passage
from mishu.text import Language, is_mostly_chinese

_KINDS: tuple[Kind, ...] = ("factual", "analytical", "how-to", "comparative")
_SHORTEST = 30


class Drafted(BaseModel):
    kind: Kind
    question: Text
    answer: Text
    points: list[Text] = Field(min_length=1)


async def draft(
    services: Services, principal: Principal, kb: str, count: int, progress: Callable[[int], None] = lambda _: None
) -> tuple[str, int]:
    """A set as YAML, and how many cases it has. Only what `principal` may read is used."""
    if not (model := services.model):
        raise SettingsError("Drafting needs a language model. Set MISHU_LLM_BASE_URL and MISHU_LLM_MODEL.")
    await services.read_folders()
    passages = await _passages(services, principal, kb)
    count = min(count, len(passages))
    cases: dict[str, Case] = {}
    for n, kind in zip(range(count), cycle(_KINDS)):
        document, passage = passages[n * len(passages) // count]
        language: Language = "zh" if is_mostly_chinese(passage.text) else "en"
        material = json.dumps({"heading": passage.heading, "passage": passage.text}, ensure_ascii=False)
        messages = [
            Message(role="system", content=services.wording.say("eval_draft", language, kind=kind)),
            Message(role="user", content=material),
        ]
        progress(1)
        try:
            drafted = await model.structured(messages, Drafted, repairs=1)
        except BadModelOutput:
            continue
        if _is_borne_out(drafted, passage):
            heading = str(passage.details.get("section") or "").split(" > ")[-1]
            source = f"{document}#{heading}" if heading and not set(heading) & set("#|") else document
            asker = {"roles": list(principal.roles), "tenant": principal.tenant}
            cases[drafted.question] = Case.model_validate({**drafted.model_dump(), "sources": [source], **asker})
    if not cases:
        raise BadModelOutput("The model wrote no case that its passage bears out. Choose a more capable model.")
    content: dict[str, Any] = {
        "about": services.wording.say("eval_drafted", "en", model=services.settings.llm.model, kb=kb),
        "written_by": "model",
        "cases": [{"kind": case.kind, **case.model_dump(exclude_defaults=True)} for case in cases.values()],
    }
    return yaml.safe_dump(content, allow_unicode=True, sort_keys=False, width=120), len(cases)


def _is_borne_out(drafted: Drafted, passage: Passage) -> bool:
    return drafted.kind in _KINDS and all(
        "|" not in point and says(passage.text, point) and says(drafted.answer, point) for point in drafted.points
    )


async def _passages(services: Services, principal: Principal, kb: str) -> list[tuple[str, Passage]]:
    catalogue, found = services.knowledge.catalogue, []
    documents = await catalogue.documents(principal, kb)
    for document in documents:
        if await catalogue.standing(principal, [document.id]):
            rows = await services.database.read(partial(services.index.rows_of, owner=document.id))
            found += [(document.name, row.passage) for row in rows if len(row.passage.text) >= _SHORTEST]
    if not found:
        raise NotFound(f"The base '{kb}' has no passage that these roles may read. Give them with --role.")
    return found
