"""What a test set holds."""

from datetime import date
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from mishu.core import DEFAULT_TENANT, Name, Text, Value
from mishu.runtime import digest

Kind = Literal["factual", "analytical", "how-to", "comparative", "data", "memory"]


def _as_text(value: Any) -> Any:
    """YAML reads a bare figure or date as one, where its author meant the words."""
    return str(value) if isinstance(value, int | float | date) and not isinstance(value, bool) else value


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list | dict) else [value]


Words = Annotated[Text, BeforeValidator(_as_text)]
Label = Annotated[Name, BeforeValidator(_as_text)]
Phrases = Annotated[list[Words], BeforeValidator(_as_list)]


class Case(Value):
    """In `sources`, `points` and `forbidden`, `|` parts alternatives."""

    id: Label | None = None
    question: Words
    kind: Kind = "factual"
    answer: Words | None = None
    sources: Phrases = []
    points: Phrases = []
    forbidden: Phrases = []
    rows: list[list[Annotated[str | None, BeforeValidator(_as_text)]]] | None = None
    answerable: bool = True
    told: Phrases = []
    before: Phrases = []
    user: Label | None = None
    roles: Annotated[list[Label], BeforeValidator(_as_list)] | None = None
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
        for phrase in (*self.sources, *self.points, *self.forbidden):
            if not all(one.strip() for one in phrase.split("|")):
                raise ValueError(f"'{phrase}' has an empty alternative; remove the spare |")
        return self

    @property
    def key(self) -> str:
        """From its content, so that an edited case is never compared with what it used to be."""
        return digest(self.model_dump(mode="json", exclude={"id", "kind"}, exclude_defaults=True))[:16]


class CaseSet(Value):
    name: str
    about: str = ""
    written_by: Literal["model", "person"] | None = None
    cases: list[Case] = Field(default=[])

    def place(self, at: int) -> str:
        own = self.cases[at].id
        return f"{self.name}, case {at + 1}" + (f" ({own})" if own else "")
