"""The parts of one source's dictionary that a person may read, each as a line for a model."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from mishu.analytics.compiler import Compiler, parts_of
from mishu.analytics.dictionary import Column, Described, Scalar, column_of, table_of
from mishu.analytics.errors import QueryRefused, Unanswerable
from mishu.analytics.lookups import record_columns
from mishu.analytics.source import Source
from mishu.analytics.sql import View, Views, guard
from mishu.analytics.templates import slots_of
from mishu.analytics.values import MetricQuery
from mishu.core import Forbidden
from mishu.text import normalise

KINDS = ("metric", "dimension", "template", "table", "join", "rule", "example")
_VALUES = 30
_DIALECTS = {"sqlite": "SQLite", "postgres": "PostgreSQL", "mysql": "MySQL"}


@dataclass(frozen=True)
class Entry:
    """`topics` are the phrases by which a question finds it, its own name first. A join's name is its two tables."""

    kind: str
    name: str
    line: str
    topics: tuple[str, ...] = ()


class Catalogue:
    """It holds no attribute's value, so people with the same roles and kinds of attributes can share one."""

    def __init__(self, source: Source, views: Views) -> None:
        dictionary = self.dictionary = source.dictionary
        self.source = source.name
        self.tables = {name: list(view.columns) for name in dictionary.tables if (view := views.get(name))}
        self.metrics = [name for name in dictionary.metrics if _may_measure(source, views, name)]
        self.dimensions = [name for name, one in dictionary.dimensions.items() if views.may_read(one.column)]
        self.templates = [
            name
            for name, one in dictionary.templates.items()
            if views.passes(one.roles) and _may_run(one.sql, dict.fromkeys(slots_of(one), 1), views)
        ]
        self.records = [name for name in self.tables if record_columns(views.require(name), dictionary)]
        takes = "takes SQL" if dictionary.model_sql else "takes no SQL"
        self.heading = f"source {_about(source.name, dictionary)}: {_DIALECTS[views.dialect]}, {takes}"
        self._closed = self._closed_names(views)
        self.questions = [one.question for one in dictionary.examples if self._is_open(one.question)]
        self.entries = [*self._declared(views), *self._tables(views), *self._advice(views)]
        self.text = self.written(self.entries)

    def written(self, entries: list[Entry]) -> str:
        return "\n".join([self.heading, *(one.line for one in sorted(entries, key=lambda one: KINDS.index(one.kind)))])

    def _declared(self, views: Views) -> Iterator[Entry]:
        dictionary = self.dictionary
        for name in self.metrics:
            metric = dictionary.metrics[name]
            how = metric.formula or f"{metric.aggregate}({metric.value or '*'}) of {metric.table}"
            time = None if metric.formula else dictionary.time_of(metric)
            dated = "" if metric.formula else f"dated by {time}" if time and views.may_read(time) else "undated"
            facts = [how + f" where {metric.where}" * bool(metric.where), metric.unit and f"in {metric.unit}", dated]
            yield _entry("metric", name, metric, ", ".join(filter(None, facts)))
        for name in self.dimensions:
            dimension = dictionary.dimensions[name]
            # Only a metric can be split by one.
            if self.metrics:
                values = {} if _is_masked(views, dimension.column) else dictionary.values_of(name)
                yield _entry("dimension", name, dimension, f"{dimension.column}{_listed(values)}", *_spellings(values))
        for name in self.templates:
            template = dictionary.templates[name]
            slots = [
                f"{_about(own, one)} {one.type}{_listed(one.values)}"
                + f" default {one.default}" * (one.default is not None)
                for own, one in template.parameters.items()
            ]
            facts = [f"parameters {', '.join(slots) or 'none'}", *(f"e.g. {one}" for one in template.examples[:2])]
            yield _entry("template", name, template, "; ".join(facts), *template.examples)

    def _tables(self, views: Views) -> Iterator[Entry]:
        dictionary = self.dictionary
        for name in self.tables if dictionary.model_sql else self.records:
            view, table = views.require(name), dictionary.tables[name]
            columns = {own: table.column(own) or Column() for own in view.columns}
            facts = [", ".join(_column(view, own, one, dictionary.unit_of(name, own)) for own, one in columns.items())]
            if table.record and name in self.records:
                facts.append(f"record by {', '.join(record_columns(view, dictionary))}")
            topics = [_topic(own, one) for own, one in columns.items()]
            topics += [text for own, one in columns.items() if not view.columns[own] for text in _spellings(one.values)]
            yield _entry("table", name, table, "; ".join(facts), *topics)
        for join in dictionary.joins if dictionary.model_sql else ():
            if all(map(views.may_read, (*join.from_, *join.to))):
                pairs = " AND ".join(f"{a} = {b}" for a, b in zip(join.from_, join.to, strict=True))
                ends = f"{table_of(join.from_[0])}\t{table_of(join.to[0])}"
                yield Entry("join", ends, f"join {pairs} ({join.cardinality})")

    def _advice(self, views: Views) -> Iterator[Entry]:
        yield from (Entry("rule", "", f"rule {rule}", (rule,)) for rule in self.dictionary.rules if self._is_open(rule))
        for one in self.dictionary.examples if self.dictionary.model_sql else ():
            if one.sql and self._is_open(one.question) and _may_run(one.sql, {}, views):
                yield Entry("example", "", f"example {one.question} -> {one.sql}", (one.question,))

    def _is_open(self, text: str) -> bool:
        """Whether the text mentions nothing that is closed. An English name may stand in the plural."""
        text = normalise(text)
        return not any(
            not name.isascii() or re.search(rf"\b{re.escape(name)}(?:e?s)?\b", text, re.ASCII)
            for name in self._closed
            if name in text
        )

    def _closed_names(self, views: Views) -> set[str]:
        """What only closed things are called."""
        dictionary = self.dictionary
        things: list[tuple[str, Described, bool]] = [
            *((name, one, name in self.metrics) for name, one in dictionary.metrics.items()),
            *((name, one, name in self.templates) for name, one in dictionary.templates.items()),
        ]
        for name, table in dictionary.tables.items():
            things.append((name, table, name in self.tables))
            for own in views.shapes[name].columns:
                things.append((own, table.column(own) or Column(), own in self.tables.get(name, ())))
        closed, readable = (
            {normalise(phrase) for name, one, is_open in things if is_open == wanted for phrase in one.phrases(name)}
            for wanted in (False, True)
        )
        return closed - readable


def _may_measure(source: Source, views: Views, name: str) -> bool:
    dictionary, compiler = source.dictionary, Compiler(source.dictionary, views, source.zone)
    if not all(views.get(str(dictionary.metrics[part].table)) for part in parts_of(dictionary, name)):
        return False
    try:
        return _may_run(compiler.sql(MetricQuery(metrics=[name])), compiler.parameters, views)
    except (Forbidden, QueryRefused, Unanswerable):
        return False


def _may_run(sql: str, parameters: Mapping[str, Any], views: Views) -> bool:
    try:
        guard(sql, parameters, views, compiled=True)
    except (Forbidden, QueryRefused):
        return False
    return True


def _is_masked(views: Views, path: str) -> bool:
    view = views.require(table_of(path))
    return bool(view.columns.get(view.shape.column(column_of(path))))


def _entry(kind: str, name: str, thing: Described, facts: str, *topics: str) -> Entry:
    return Entry(kind, name, f"{kind} {_about(name, thing)}: {facts}", (_topic(name, thing), *topics))


def _column(view: View, name: str, column: Column, unit: str) -> str:
    kind, is_masked = view.shape.columns[name].lower(), bool(view.columns[name])
    notes = [kind * (kind != "nulltype"), unit and f"in {unit}", column.time and f"time as {column.time}"]
    notes += [column.zone and f"in {column.zone}", "masked" * is_masked]
    return " ".join(filter(None, [_about(name, column), *notes])) + _listed({} if is_masked else column.values)


def _about(name: str, thing: Described) -> str:
    synonyms = [one for one in thing.synonyms if one != _spaced(name)]
    said = "; ".join(filter(None, [thing.label, *synonyms, thing.description]))
    return f"{name} ({said})" if said else name


def _topic(name: str, thing: Described) -> str:
    return " ".join(dict.fromkeys(filter(None, [_spaced(name), thing.label, *thing.synonyms, thing.description])))


def _spellings(values: dict[Scalar, list[str]]) -> list[str]:
    return [" ".join(str(text) for value, own in values.items() for text in (value, *own))] if values else []


def _listed(values: dict[Scalar, list[str]]) -> str:
    shown = [f"{value!r}" + f"={'/'.join(synonyms)}" * bool(synonyms) for value, synonyms in values.items()]
    return f" [{', '.join(shown[:_VALUES])}{', ...' * (len(shown) > _VALUES)}]" if shown else ""


def _spaced(name: str) -> str:
    return re.sub("(?<=[a-z])(?=[A-Z])|[_.]+", " ", re.sub("^(t|tb|tbl)_", "", name)).lower().strip()
