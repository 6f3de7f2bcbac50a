"""What a model is told of a source: the parts that the asker may read, the most relevant first, within a budget."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from mishu.analytics.compiler import parts_of
from mishu.analytics.dictionary import Column, Described, Dictionary, Scalar, table_of
from mishu.analytics.errors import QueryRefused
from mishu.analytics.joins import paths
from mishu.analytics.sql import Names, View, Views, parse_query
from mishu.core import Forbidden, ModelUnavailable
from mishu.models import Embedder, Vectors
from mishu.text import query_terms, terms

_VALUES = 30
_ORDER = ("metric", "dimension", "template", "table", "join", "rule", "example")


@dataclass(frozen=True)
class Entry:
    kind: str
    name: str
    text: str


@dataclass(frozen=True)
class Briefing:
    text: str
    relevance: float


def readable_metrics(views: Views) -> list[str]:
    dictionary = views.dictionary
    return [
        name
        for name in dictionary.metrics
        if all(views.get(str(dictionary.metrics[part].table)) for part in parts_of(dictionary, name))
    ]


class Briefer:
    def __init__(self, embedder: Embedder | None) -> None:
        self._embedder = embedder
        self._vectors: dict[str, Vectors] = {}

    async def brief(self, views: Views, question: str, budget: int, count: Callable[[str], int]) -> Briefing:
        entries, joins = list(_entries(views)), list(_joins(views))
        scores = _by_words(entries, question)
        if sum(count(entry.text) + 3 for entry in (*entries, *joins)) > budget:
            scores += await self._by_meaning(entries, question)
        chosen: list[Entry] = []
        for at in np.argsort(-scores, kind="stable"):
            more = [
                one
                for one in _with_its_joins(entries[at], chosen, entries, joins, views.dictionary)
                if one not in chosen
            ]
            if (size := sum(count(one.text) + 3 for one in more)) <= budget:
                chosen, budget = chosen + more, budget - size
        chosen.sort(key=lambda entry: _ORDER.index(entry.kind))
        return Briefing("\n".join(f"{entry.kind} {entry.text}" for entry in chosen), float(scores.max(initial=0)))

    async def _by_meaning(self, entries: list[Entry], question: str) -> Vectors | float:
        """Finds an English schema's tables for a Chinese question."""
        with suppress(ModelUnavailable):
            if self._embedder:
                texts = [_spaced(entry.text[:400]) for entry in entries]
                if new := [text for text in texts if text not in self._vectors]:
                    self._vectors |= dict(zip(new, await self._embedder.passages(new), strict=True))
                found: Vectors = np.stack([self._vectors[text] for text in texts]) @ await self._embedder.query(
                    question
                )
                return found
        return 0


def _by_words(entries: list[Entry], question: str) -> Vectors:
    wanted = set(query_terms(question))
    shared = [wanted & set(terms(_spaced(entry.text))) for entry in entries]
    spread = Counter(term for own in shared for term in own)
    weights = {term: math.log(1 + len(entries) / (spread[term] or 1)) for term in wanted}
    whole = sum(weights.values()) or 1
    named = [wanted & set(terms(_spaced(entry.name))) for entry in entries]
    return np.array(
        [sum(weights[t] for t in (*own, *name)) / whole for own, name in zip(shared, named, strict=True)], np.float32
    )


def _with_its_joins(
    entry: Entry, chosen: list[Entry], entries: list[Entry], joins: list[Entry], dictionary: Dictionary
) -> list[Entry]:
    """A table comes with those that lie between it and the most relevant one."""
    if entry.kind != "table":
        return [entry]
    names = [one.name for one in (*chosen, entry) if one.kind == "table"]
    names += [step.table for way in paths(dictionary, names[0], entry.name)[:1] if len(way) < 4 for step in way]
    tables = [one for one in entries if one.kind == "table" and one.name in names]
    return tables + [join for join in joins if set(join.name.split("\t")) <= set(names)]


def _entries(views: Views) -> Iterator[Entry]:
    dictionary = views.dictionary
    for name in readable_metrics(views):
        metric = dictionary.metrics[name]
        how = metric.formula or f"{metric.aggregate}({metric.value or '*'}) of {metric.table}"
        facts = [how, metric.where and f"where {metric.where}", metric.unit and f"in {metric.unit}"]
        yield Entry("metric", name, f"{_about(name, metric)}: {' '.join(filter(None, facts))}")
    for name, dimension in dictionary.dimensions.items():
        if views.may_read(dimension.column):
            yield Entry(
                "dimension", name, f"{_about(name, dimension)}: {dimension.column}{_listed(dictionary.values_of(name))}"
            )
    for name, template in dictionary.templates.items():
        if views.passes(template.roles) and _may_run(template.sql, views):
            slots = ", ".join(
                f"{_about(own, one)} {one.type}{_listed(one.values)}" for own, one in template.parameters.items()
            )
            yield Entry(
                "template",
                name,
                f"{_about(name, template)}; parameters: {slots}; e.g. {' / '.join(template.examples[:3])}",
            )
    for name, table in dictionary.tables.items():
        if (view := views.get(name)) and (dictionary.model_sql or table.record):
            columns = ", ".join(_column(view, own, table.column(own) or Column()) for own in view.columns)
            record = f"; one record by {', '.join(table.record)}" if table.record else ""
            yield Entry("table", name, f"{_about(name, table)}: {columns}{record}")
    yield from (Entry("rule", "", rule) for rule in dictionary.rules)
    yield from (
        Entry("example", "", f"{one.question} -> {one.sql}")
        for one in dictionary.examples
        if one.sql and dictionary.model_sql and _may_run(one.sql, views)
    )


def _may_run(sql: str, views: Views) -> bool:
    try:
        Names(parse_query(sql, views.dialect), sql, views)
    except (Forbidden, QueryRefused):
        return False
    return True


def _joins(views: Views) -> Iterator[Entry]:
    for join in views.dictionary.joins:
        if views.dictionary.model_sql and all(map(views.may_read, (*join.from_, *join.to))):
            pairs = " AND ".join(f"{a} = {b}" for a, b in zip(join.from_, join.to, strict=True))
            yield Entry("join", f"{table_of(join.from_[0])}\t{table_of(join.to[0])}", f"{pairs} ({join.cardinality})")


def _column(view: View, name: str, column: Column) -> str:
    notes = [
        view.shape.columns[name].lower(),
        column.time and f"time as {column.time}",
        "masked" if view.columns[name] else "",
    ]
    return f"{_about(name, column)} {' '.join(filter(None, notes))}{_listed(column.values)}"


def _about(name: str, thing: Described) -> str:
    said = "; ".join(filter(None, [thing.label, *thing.synonyms, thing.description]))
    return f"{name} ({said})" if said else name


def _listed(values: dict[Scalar, list[str]]) -> str:
    shown = [f"{value!r}" + f"={'/'.join(synonyms)}" * bool(synonyms) for value, synonyms in values.items()]
    return f" [{', '.join(shown[:_VALUES])}{', ...' * (len(shown) > _VALUES)}]" if shown else ""


def _spaced(text: str) -> str:
    return re.sub("(?<=[a-z])(?=[A-Z])|_", " ", text)
