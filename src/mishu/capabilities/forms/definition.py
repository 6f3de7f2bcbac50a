"""What `processes/<name>.yaml` may say."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, JsonValue, SecretStr, model_validator

from mishu.core import Name, Offer, Value
from mishu.core.types import Names, Pattern
from mishu.text import Language, in_language

Kind = Literal["string", "number", "integer", "boolean", "date", "datetime"]

NAMES = re.compile(r"(?<![\w.])[^\W\d]\w*(?![\w(])")
COMPARISON = re.compile(r"(<=|>=|==|!=|<|>)")


def _with_synonyms(values: object) -> object:
    return {str(value): [] for value in values} if isinstance(values, list) else values


class Lookup(Value):
    tool: Name
    arguments: dict[Name, Name] = Field(default={}, description="The field that gives each argument.")
    pick: Name | None = Field(default=None, description="The key to take, if the result is an object.")


class FormField(Value):
    type: Kind = "string"
    label: Name | None = None
    synonyms: Names = []
    description: str = ""
    required: bool = True
    default: JsonValue = None
    enum: Annotated[dict[str, Names], BeforeValidator(_with_synonyms)] = {}
    min: float | None = None
    max: float | None = None
    pattern: Pattern | None = None
    max_length: int = Field(default=500, ge=1, le=10_000)
    unit: Literal["days", "hours", "money", "people"] | None = None
    prefer: Literal["future", "past"] = "future"
    hour: int = Field(default=9, ge=0, le=23, description="For a time of which only the day was said.")
    compute: str | None = None
    calendar: Literal["calendar", "working"] = "calendar"
    lookup: Lookup | None = None
    attribute: Name | None = None

    @property
    def is_derived(self) -> bool:
        return bool(self.compute or self.lookup or self.attribute)

    @property
    def is_time(self) -> bool:
        return self.type in ("date", "datetime")

    @property
    def is_number(self) -> bool:
        return self.type in ("number", "integer")

    def phrases(self, name: str) -> list[str]:
        return [*filter(None, [self.label]), *self.synonyms, name.replace("_", " ")]


class Check(Value):
    rule: Annotated[str, Field(pattern=r"^[^<>=!]+(<=|>=|==|!=|<|>)[^<>=!]+$")]
    message: Names = Field(min_length=1, description="One sentence, or one in each language.")


class Submission(Value):
    tool: Name | None = None
    url: str | None = None
    headers: dict[str, SecretStr] = Field(default={}, exclude=True)
    timeout: float = Field(default=30, gt=0)

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if bool(self.tool) == bool(self.url):
            raise ValueError("needs either `url` or `tool`")
        return self


class FormTemplate(Value):
    """The part of a process that a run keeps, so that editing the file does not change a form that is open."""

    title: Annotated[Names, Field(min_length=1)]
    fields: dict[Annotated[str, Field(pattern=r"^[^\W\d]\w*$")], FormField] = Field(min_length=1, max_length=60)
    checks: list[Check] = []
    holidays: Annotated[str, Field(pattern="^[A-Z]{2}$")] | None = None
    approver: Name | None = None

    @model_validator(mode="after")
    def _names_its_own_fields(self) -> Self:
        known = {name for name, field in self.fields.items() if not field.is_derived}
        for name, field in self.fields.items():
            uses = {*NAMES.findall(field.compute or ""), *(field.lookup.arguments.values() if field.lookup else ())}
            if unknown := uses - known:
                raise ValueError(f"`fields.{name}` uses `{min(unknown)}`, which is no field that is known before it")
            if field.compute and field.is_time and not self._is_a_time_plus_days(field.compute):
                raise ValueError(f"`fields.{name}.compute` must be a time plus a number, as in start_time + days")
            known.add(name)
        if unknown := {name for check in self.checks for name in NAMES.findall(check.rule)} - known - {"today"}:
            raise ValueError(f"`checks` uses `{min(unknown)}`, which is not a field")
        return self

    def _is_a_time_plus_days(self, text: str) -> bool:
        start, plus, _ = text.partition("+")
        return bool(plus) and start.strip() in self.fields and self.fields[start.strip()].is_time

    def label(self, name: str, language: Language) -> str:
        return in_language(self.fields[name].phrases(name), language)

    def json_schema(self, language: Language) -> dict[str, Any]:
        properties = {}
        for name, field in self.fields.items():
            said = {
                "type": "string" if field.is_time else field.type,
                "title": self.label(name, language),
                "description": field.description or None,
                "enum": list(field.enum) or None,
                "default": None if field.is_time else field.default,
                "minimum": field.min,
                "maximum": field.max,
                "pattern": field.pattern,
                # JSON Schema's date-time has a zone and seconds, which a form's time does not.
                "format": {"date": "date", "datetime": "datetime-local"}.get(field.type),
                "readOnly": field.is_derived or None,
            }
            properties[name] = {key: value for key, value in said.items() if value is not None}
        required = [
            name for name, one in self.fields.items() if one.required and one.default is None and not one.is_derived
        ]
        return {
            "type": "object",
            "title": in_language(self.title, language),
            "properties": properties,
            "required": required,
        }


class FormDefinition(FormTemplate, Offer):
    submit: Submission

    @property
    def blank(self) -> FormTemplate:
        return FormTemplate(**{name: getattr(self, name) for name in FormTemplate.model_fields})

    @property
    def tools(self) -> list[str]:
        lookups = [field.lookup.tool for field in self.fields.values() if field.lookup]
        return [*lookups, *filter(None, [self.submit.tool])]

    @property
    def summary(self) -> str:
        return " ".join([*self.title, super().summary]).strip()
