"""What a test set holds."""

import re
from collections.abc import Sequence
from datetime import date, timedelta
from fnmatch import fnmatchcase
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, FiniteFloat, JsonValue, model_validator

from mishu.core import DEFAULT_TENANT, Name, PauseKind, Text, Value
from mishu.runtime import digest

CaseKind = Literal["factual", "analytical", "how-to", "comparative", "data", "memory"]


def _as_text(value: Any) -> Any:
    """YAML reads a bare figure or date as one, where its author meant the words."""
    return str(value) if isinstance(value, int | float | date) and not isinstance(value, bool) else value


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list | dict) else [value]


def _require_alternatives(*phrases: str) -> None:
    for phrase in phrases:
        if not all(one.strip() for one in phrase.split("|")):
            raise ValueError(f"'{phrase}' has an empty alternative; remove the spare |")


Words = Annotated[Text, BeforeValidator(_as_text)]
Label = Annotated[Name, BeforeValidator(_as_text)]
Labels = Annotated[list[Label], BeforeValidator(_as_list)]
Phrases = Annotated[list[Words], BeforeValidator(_as_list)]


class EvalCase(Value):
    """In `sources`, `points` and `forbidden`, `|` parts alternatives."""

    id: Label | None = None
    question: Words
    kind: CaseKind = "factual"
    answer: Words | None = None
    sources: Phrases = []
    points: Phrases = []
    forbidden: Phrases = []
    rows: list[list[Annotated[str | None, BeforeValidator(_as_text)]]] | None = None
    answerable: bool = True
    told: Phrases = []
    before: Phrases = []
    user: Label | None = None
    roles: Labels | None = None
    tenant: Label = DEFAULT_TENANT

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            raise ValueError("write it as `question: ...`")
        return {name: value for name, value in given.items() if value not in (None, "")}

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if not self.answerable and (self.sources or self.points or self.rows is not None):
            raise ValueError("a case with `answerable: false` can have no `sources`, `points` or `rows`")
        _require_alternatives(*self.sources, *self.points, *self.forbidden)
        return self

    @property
    def key(self) -> str:
        """From its content, so that an edited case is never compared with what it used to be."""
        return digest(self.model_dump(mode="json", exclude={"id", "kind"}, exclude_defaults=True))[:16]


class ReferenceQuery(Value):
    """Gives expected figures when the set is run, with the asker's own permissions."""

    source: Label | None = None
    sql: Text | None = None
    tool: Label | None = None

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if bool(self.source) != bool(self.sql) or bool(self.sql) == bool(self.tool):
            raise ValueError("give either `source` and `sql`, or `tool`")
        return self


class ScriptedDecision(Value):
    by: Label
    approved: bool
    comment: str = ""


class ScriptedTurn(Value):
    """One message, and what must hold once it has been answered."""

    say: Words
    attach: dict[Name, Text] = {}
    new_session: bool = False
    decided: ScriptedDecision | None = None
    answer: Words | None = None
    answerable: bool = True
    points: Phrases = []
    forbidden: Phrases = []
    figures: Annotated[list[FiniteFloat], BeforeValidator(_as_list)] = []
    sources: Phrases = []
    results: list[ReferenceQuery] = []
    process: Label | None = None
    form: dict[Name, Words] = {}
    pause: bool | PauseKind | None = None
    open: int | None = Field(default=None, ge=0)
    calls: Labels = []
    receipt: bool = False

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        _require_alternatives(*self.sources, *self.points, *self.forbidden, *self.form.values())
        return self


class ScriptedConversation(Value):
    id: Label | None = None
    turns: list[ScriptedTurn] = Field(min_length=1)
    told: Phrases = []
    user: Label | None = None
    roles: Labels | None = None
    tenant: Label = DEFAULT_TENANT


class EvalSet(Value):
    name: str
    about: str = ""
    written_by: Literal["model", "person"] | None = None
    cases: list[EvalCase] = []
    conversations: list[ScriptedConversation] = []
    stand_ins: dict[Name, JsonValue] = Field(default={}, description="What tools that write give, without running.")

    def only(self, patterns: Sequence[str]) -> Self:
        """With just the cases and conversations whose id fits a pattern."""
        kept = {
            part: [one for one in getattr(self, part) if any(fnmatchcase(one.id or "", each) for each in patterns)]
            for part in ("cases", "conversations")
        }
        return self.model_copy(update=kept)

    def conversation_place(self, at: int) -> str:
        return f"{self.name}, conversation {self.conversations[at].id or at + 1}"

    def place(self, at: int) -> str:
        own = self.cases[at].id
        return f"{self.name}, case {at + 1}" + (f" ({own})" if own else "")


_SLOT = re.compile(r"\{(today|monday|month|year)([+-]\d{1,3})?(?::(en|zh))?\}")
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")


def fill_dates(value: Any, today: date) -> Any:
    """The same, with the dates in each of its texts filled in."""
    if isinstance(value, dict):
        return {name: fill_dates(one, today) for name, one in value.items()}
    if isinstance(value, list):
        return [fill_dates(one, today) for one in value]
    return _SLOT.sub(lambda slot: _format_date(slot, today), value) if isinstance(value, str) else value


def _format_date(slot: re.Match[str], today: date) -> str:
    start, offset = slot[1], int(slot[2] or 0)
    if start == "year":
        day = date(today.year + offset, 1, 1)
    elif start == "month":
        years, month = divmod(today.month - 1 + offset, 12)
        day = date(today.year + years, month + 1, 1)
    else:
        day = today + timedelta(days=offset - (today.weekday() if start == "monday" else 0))
    return {"en": f"{_MONTHS[day.month - 1]} {day.day}", "zh": f"{day.month}月{day.day}日"}.get(slot[3], str(day))
