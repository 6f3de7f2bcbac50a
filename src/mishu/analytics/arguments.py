"""The arguments of `data_query`, flat enough for a model to fill in, and the checks that turn them into a plan."""

from datetime import date, datetime, time, timedelta
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from mishu.analytics.catalogue import Catalogue
from mishu.analytics.dictionary import Aggregate, Dictionary, Scalar
from mishu.analytics.errors import QueryRefused
from mishu.analytics.sentence import Sentence, by_phrase
from mishu.analytics.values import (
    Comparison,
    Filter,
    Grain,
    MetricQuery,
    Operator,
    Period,
    Plan,
    RecordLookup,
    TemplateCall,
)
from mishu.core import InvalidInput, Value, checked

_EARLIEST = date(1900, 1, 1)
_NAMED = 40
_SIGNS = {"=": "in", "==": "in", "!=": "not in", "<>": "not in"}
_AS_LIST = BeforeValidator(lambda given: given if isinstance(given, list) else [given])


class Condition(Value):
    field: str = Field(description="A dimension, or a metric to compare with a number.")
    op: Annotated[Operator, BeforeValidator(lambda op: _SIGNS.get(str(op), op))] = "in"
    values: Annotated[list[str | float | bool | int], _AS_LIST] = Field(min_length=1, max_length=100)
    on: Literal["rows", "totals"] = Field(default="rows", description="For a metric: each row, or each group's total.")


class QueryArguments(Value):
    source: str | None = None
    metrics: Annotated[list[str], _AS_LIST] = Field(default=[], max_length=6)
    group_by: Annotated[list[str], _AS_LIST] = Field(default=[], max_length=4, description="Dimensions.")
    grain: Grain | None = Field(default=None, description="To group by time.")
    filters: list[Condition] = Field(default=[], max_length=20, description="All must hold.")
    start_date: date | None = Field(default=None, description="The first day, as YYYY-MM-DD.")
    end_date: date | None = Field(default=None, description="The last day, included. Today if only the first is given.")
    compare: Comparison | None = Field(
        default=None, description="同比 is year_before, 环比 period_before. Needs dates."
    )
    aggregate: Aggregate | None = Field(default=None, description="Only if it differs from the metric's own.")
    order: Literal["highest", "lowest"] | None = Field(default=None, description="By the first metric.")
    limit: int | None = Field(default=None, ge=1, le=100_000)
    template: str | None = None
    parameters: dict[str, Any] = Field(default={}, description="The template's. A period is FIRST_DAY/LAST_DAY.")
    table: str | None = Field(default=None, description="Of the record.")
    record: Annotated[str, BeforeValidator(str)] | None = Field(default=None, description="One row's name or number.")
    question: str | None = Field(
        default=None, description="Instead of all the above: plain words, read by fixed rules."
    )

    def fits(self, catalogue: Catalogue) -> bool:
        """Whether the source has what is named."""
        if self.metrics:
            return set(self.metrics) <= set(catalogue.metrics)
        return self.template in catalogue.templates if self.template else bool(self._tables(catalogue))

    def plan(self, catalogue: Catalogue, today: date) -> Plan:
        """An argument that would be passed over is refused, since it may be a condition."""
        way = "metrics" if self.metrics else "template" if self.template else "record"
        taken = {
            "metrics": set(QueryArguments.model_fields) - {"template", "parameters", "table", "record"},
            "template": {"template", "parameters", "start_date", "end_date"},
            "record": {"table", "record"},
        }[way]
        if extra := self.model_dump(exclude_defaults=True).keys() - taken - {"source", "question"}:
            raise QueryRefused(f"`{min(extra)}` does not go with `{way}`.")
        if self.metrics:
            return Plan(source=catalogue.source, query=self._query(catalogue, today))
        if self.template:
            return Plan(source=catalogue.source, template=self._call(self.template, catalogue, today))
        if len(tables := self._tables(catalogue)) != 1:
            raise QueryRefused(f"`table` must be one of: {listed(catalogue.records)}.")
        return Plan(source=catalogue.source, record=checked(RecordLookup, table=tables[0], value=self.record))

    def _tables(self, catalogue: Catalogue) -> list[str]:
        if self.table:
            return [name for name in catalogue.records if name.casefold() == self.table.casefold()]
        return [name for name in catalogue.records if catalogue.dictionary.tables[name].record]

    def _query(self, catalogue: Catalogue, today: date) -> MetricQuery:
        dictionary = catalogue.dictionary
        _require("metric", self.metrics, catalogue.metrics)
        _require("dimension", self.group_by, catalogue.dimensions)
        _require("field", [one.field for one in self.filters], catalogue.dimensions + catalogue.metrics)
        if self.compare and not self.start_date:
            raise QueryRefused("`compare` needs `start_date` and `end_date`.")
        query = MetricQuery(
            **self.model_dump(include={"metrics", "grain", "compare", "order", "limit"}),
            aggregate=self.aggregate
            if any(dictionary.metrics[m].aggregate != self.aggregate for m in self.metrics)
            else None,
            dimensions=self.group_by,
            filters=[_filter(one, dictionary) for one in self.filters],
            period=self._period(today),
        )
        query.check(dictionary)
        return query

    def _call(self, name: str, catalogue: Catalogue, today: date) -> TemplateCall:
        _require("template", [name], catalogue.templates)
        slots = catalogue.dictionary.templates[name].parameters
        _require("parameter", [*self.parameters], [*slots])
        given = {own: value for own, value in self.parameters.items() if value is not None}
        periods = [own for own, one in slots.items() if one.type == "period"]
        for own in (own for own in periods if str(given.get(own)).count("/") == 1 and str(given[own]).count("-") == 4):
            first, last = given[own].split("/")
            given[own] = checked(QueryArguments, start_date=first.strip(), end_date=last.strip())._period(today)
        period = self._period(today)
        if period and (len(periods) != 1 or given.setdefault(periods[0], period) != period):
            raise QueryRefused(f"This template takes no dates but its `parameters`: {listed([*slots])}.")
        if lacking := [own for own, one in slots.items() if own not in given and one.default is None]:
            raise QueryRefused(f"`parameters` lacks: {listed(lacking)}. Ask the person if they have not said.")
        return checked(TemplateCall, name=name, parameters=given)

    def _period(self, today: date) -> Period | None:
        if not self.start_date and not self.end_date:
            return None
        first, last = self.start_date or _EARLIEST, self.end_date or today
        if not first.year >= 1000 or first > last or last.year >= 5000:
            raise QueryRefused("`start_date` must not be after `end_date`, and both between the years 1000 and 4999.")
        return Period(start=datetime.combine(first, time()), end=datetime.combine(last + timedelta(days=1), time()))


def listed(names: list[str]) -> str:
    return ", ".join(names[:_NAMED]) + ", ..." * (len(names) > _NAMED) or "none"


def _require(kind: str, names: list[str], known: list[str]) -> None:
    """One that is closed to the asker is refused as one that does not exist."""
    if unknown := [at for at, name in enumerate(names, 1) if name not in known]:
        which = f"{kind.capitalize()} {unknown[0]} of {len(names)}" if len(names) > 1 else f"That {kind}"
        raise QueryRefused(f"{which} is not one that this person can use. The {kind}s are: {listed(known)}.")


def _filter(wanted: Condition, dictionary: Dictionary) -> Filter:
    """A model may give a synonym in place of the stored value, and a number as text."""
    values: list[Scalar] = [*wanted.values]
    if wanted.op not in ("in", "not in") and len(values) > 1:
        raise QueryRefused(f"`{wanted.op}` takes one value. Give a range as two filters.")
    if metric := dictionary.metrics.get(wanted.field):
        try:
            values = [checked(_Number, value=value).value for value in values]
        except InvalidInput:
            raise QueryRefused("A metric is compared with a number.") from None
        return Filter(field=wanted.field, op=wanted.op, values=values, on=wanted.on if metric.value else "totals")
    known = dictionary.values_of(wanted.field)
    meanings = {str(value): [value] for value in known} | by_phrase(([v, *own], v) for v, own in known.items())
    values = [one if one in known else meanings.get(Sentence(str(one)).whole, [one])[0] for one in values]
    return Filter(field=wanted.field, op=wanted.op, values=values)


class _Number(Value):
    value: int | Annotated[float, Field(allow_inf_nan=False)]
