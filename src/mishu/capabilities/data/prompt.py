"""What a model is told of the sources: what the asker may read, the most relevant first, within a budget."""

import asyncio
import math
import re
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from mishu.capabilities.data.compiler import Compiler, parts_of
from mishu.capabilities.data.dictionary import Column, Described, Scalar, column_of, table_of
from mishu.capabilities.data.joins import paths
from mishu.capabilities.data.question_planner import record_columns
from mishu.capabilities.data.source import DataSource
from mishu.capabilities.data.sql import View, Views, guard
from mishu.capabilities.data.templates import slots_of
from mishu.capabilities.data.types import MetricQuery, QueryRefused, Unanswerable
from mishu.core import Forbidden, ModelUnavailable, cancel_all
from mishu.models import Embedder, Vectors
from mishu.text import normalise, query_terms, terms

KINDS = ("metric", "dimension", "template", "table", "join", "rule", "example")
_VALUES = 30
_DIALECTS = {"sqlite": "SQLite", "postgres": "PostgreSQL", "mysql": "MySQL"}


@dataclass(frozen=True)
class CatalogueEntry:
    """`topics` are the phrases by which a question finds it, its own name first. A join's name is its two tables."""

    kind: str
    name: str
    line: str
    topics: tuple[str, ...] = ()


class SchemaCatalogue:
    """It holds no attribute's value, so people with the same roles and kinds of attributes can share one."""

    def __init__(self, source: DataSource, views: Views) -> None:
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

    def written(self, entries: list[CatalogueEntry]) -> str:
        return "\n".join([self.heading, *(one.line for one in sorted(entries, key=lambda one: KINDS.index(one.kind)))])

    def _declared(self, views: Views) -> Iterator[CatalogueEntry]:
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

    def _tables(self, views: Views) -> Iterator[CatalogueEntry]:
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
                yield CatalogueEntry("join", ends, f"join {pairs} ({join.cardinality})")

    def _advice(self, views: Views) -> Iterator[CatalogueEntry]:
        yield from (
            CatalogueEntry("rule", "", f"rule {rule}", (rule,)) for rule in self.dictionary.rules if self._is_open(rule)
        )
        for one in self.dictionary.examples if self.dictionary.model_sql else ():
            if one.sql and self._is_open(one.question) and _may_run(one.sql, {}, views):
                yield CatalogueEntry("example", "", f"example {one.question} -> {one.sql}", (one.question,))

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


def _may_measure(source: DataSource, views: Views, name: str) -> bool:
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


def _entry(kind: str, name: str, thing: Described, facts: str, *topics: str) -> CatalogueEntry:
    return CatalogueEntry(kind, name, f"{kind} {_about(name, thing)}: {facts}", (_topic(name, thing), *topics))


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


Count = Callable[[str], int]

_ABOUT = 1000
_TOPIC = 300
_PHRASES = 600
_BATCH = 32
_EMBEDDING_SECONDS = 15
# Of the budget, the most that the list of sources takes when their dictionaries do not all fit.
_LIST_SHARE = 0.4
_PARTIAL = "(Not all is shown. data_sources with `source` and `about` gives more.)"


@dataclass(frozen=True)
class Overview:
    """`stable` is the same whatever is asked, so that a provider can cache it."""

    stable: str = ""
    relevant: str = ""


class _Index:
    """A catalogue's entries by term and by meaning."""

    def __init__(self, catalogue: SchemaCatalogue) -> None:
        source = catalogue.dictionary
        about = " ".join(filter(None, [catalogue.source.replace("_", " "), source.label, source.description]))
        # The last row is the source itself.
        topics = [*(entry.topics for entry in catalogue.entries), (about, *catalogue.questions)]
        self.size = len(topics)
        self.places: dict[str, dict[int, float]] = {}
        for at, own in enumerate(topics):
            for weight, text in ((0.5, " ".join(own[1:])), (1, " ".join(own[:1]))):
                for term in terms(text):
                    self.places.setdefault(term, {})[at] = weight
        # Each column is matched on its own, unless there are too many to embed.
        most = None if sum(map(len, topics)) <= _PHRASES else 1
        phrases = [
            (at, text[:_TOPIC])
            for at, own in enumerate(topics)
            if own
            for text in dict.fromkeys([own[0], " ".join(own), *(f"{own[0]} {one}" for one in own[1:most])])
        ]
        self.owners = np.array([at for at, _ in phrases])
        self.phrases = [text for _, text in phrases]
        self.vectors: Vectors | None = None


class Prompts:
    def __init__(self, embedder: Embedder | None) -> None:
        self._embedder = embedder
        self._vectors: dict[str, Vectors] = {}
        self._embedding: asyncio.Task[None] | None = None
        self._wait_until = 0.0
        self._indexes = WeakKeyDictionary[SchemaCatalogue, _Index]()
        self._counters = lru_cache(8)(_counter)
        self._listing = lru_cache(256)(_listing)

    async def close(self) -> None:
        await cancel_all([self._embedding])

    async def overview(self, catalogues: Sequence[SchemaCatalogue], about: str, budget: int, count: Count) -> Overview:
        given, count = count, self._remembering(count)
        if sum(count(one.text) for one in catalogues) <= budget:
            return Overview("\n\n".join(one.text for one in catalogues))
        stable = self.listing(catalogues, int(budget * _LIST_SHARE), given)
        return Overview(stable, await self.relevant(catalogues, about, budget - count(stable), given))

    async def relevant(self, catalogues: Sequence[SchemaCatalogue], about: str, budget: int, count: Count) -> str:
        """The dictionaries of the two sources that fit best. The second may need up to a third of the budget."""
        count = self._remembering(count)
        ranked = (await self._ranked(catalogues, about[-_ABOUT:]))[:2]
        kept = sum(min(count(one.text), budget // 3) for one, _ in ranked[1:])
        texts = []
        for catalogue, scores in ranked:
            texts.append(self._fitted(catalogue, scores, budget - kept, count))
            budget, kept = budget - count(texts[-1]), 0
        return "\n\n".join(filter(None, texts))

    def listing(self, catalogues: Sequence[SchemaCatalogue], budget: int, count: Count) -> str:
        return self._listing(tuple(catalogues), budget, self._remembering(count))

    def _remembering(self, count: Count) -> Count:
        """A model's estimate is raised as its provider reports more, and what it counted before is then forgotten."""
        return self._counters(count, count(_PARTIAL * 4))

    def _fitted(self, catalogue: SchemaCatalogue, scores: Vectors, budget: int, count: Count) -> str:
        if count(catalogue.text) <= budget:
            return catalogue.text
        budget -= count(catalogue.heading) + count(_PARTIAL)
        entries, chosen = catalogue.entries, dict[CatalogueEntry, None]()
        tables = {one.name: one for one in entries if one.kind == "table"}
        joins = [(one, set(one.name.split("\t"))) for one in entries if one.kind == "join"]
        names: list[str] = []
        for entry in (entries[at] for at in np.argsort(-scores, kind="stable").tolist()):
            if entry.kind == "join" or entry in chosen or count(entry.line) > budget:
                continue
            more, added = [entry], []
            if entry.kind == "table":  # with those that lie between it and the most relevant one
                ways = paths(catalogue.dictionary, names[0], entry.name)[:1] if 0 < len(names) < 8 else []
                between = [step.table for way in ways if len(way) < 4 for step in way]
                added = [name for name in dict.fromkeys([entry.name, *between]) if name in tables and name not in names]
                known = {*names, *added}
                more = [
                    *(tables[name] for name in added),
                    *(j for j, ends in joins if ends <= known and j not in chosen),
                ]
            if (size := sum(count(one.line) for one in more)) <= budget:
                chosen, names, budget = chosen | dict.fromkeys(more), names + added, budget - size
        return f"{catalogue.written([*chosen])}\n{_PARTIAL}" if chosen else ""

    async def _ranked(self, catalogues: Sequence[SchemaCatalogue], about: str) -> list[tuple[SchemaCatalogue, Vectors]]:
        """The best source first, each with the scores of its entries."""
        for catalogue in catalogues:
            if catalogue not in self._indexes:
                self._indexes[catalogue] = _Index(catalogue)
        indexes = [self._indexes[one] for one in catalogues]
        wanted, rows = query_terms(about), sum(index.size for index in indexes)
        spread = Counter({term: sum(len(index.places.get(term, ())) for index in indexes) for term in wanted})
        weights = {term: math.log(1 + rows / (spread[term] or 1)) for term in wanted}
        whole, found = sum(weights.values()) or 1, []
        for catalogue, index, meaning in zip(catalogues, indexes, await self._by_meaning(indexes, about), strict=True):
            words, covered = np.zeros(index.size, np.float32), 0.0
            for term in wanted:
                if places := index.places.get(term):
                    words[[*places]] += np.array([*places.values()], np.float32) * weights[term] / whole
                    covered += max(places.values()) * weights[term] / whole
            found.append((covered + float(meaning.max()), catalogue, (words + meaning)[:-1]))
        return [(catalogue, scores) for _, catalogue, scores in sorted(found, key=lambda one: -one[0])]

    async def _by_meaning(self, indexes: list[_Index], about: str) -> list[Vectors]:
        """Finds an English schema's tables for a Chinese question."""
        found = [np.zeros(index.size, np.float32) for index in indexes]
        if not self._embedder or not about.strip():
            return found
        if cold := [index for index in indexes if index.vectors is None]:
            if not self._embedding or self._embedding.done():
                self._embedding = asyncio.create_task(self._embed(self._embedder, cold))
                self._wait_until = time.monotonic() + _EMBEDDING_SECONDS
            # A very large dictionary is matched by words alone until it is ready.
            await asyncio.wait([self._embedding], timeout=max(self._wait_until - time.monotonic(), 0))
        with suppress(ModelUnavailable):
            question = await self._embedder.query(about)
            for index, scores in zip(indexes, found, strict=True):
                if index.vectors is not None:
                    np.maximum.at(scores, index.owners, self._embedder.similarities(question, index.vectors))
        return found

    async def _embed(self, embedder: Embedder, indexes: list[_Index]) -> None:
        with suppress(ModelUnavailable):
            for index in indexes:
                new = [text for text in dict.fromkeys(index.phrases) if text not in self._vectors]
                for texts in (new[at : at + _BATCH] for at in range(0, len(new), _BATCH)):
                    self._vectors |= dict(zip(texts, await embedder.passages(texts), strict=True))
                index.vectors = np.stack([self._vectors[text] for text in index.phrases])


def _counter(count: Count, _scale: int) -> Count:
    """With one more for the line break."""
    return lru_cache(20_000)(lambda text: count(text) + 1)


def _listing(catalogues: tuple[SchemaCatalogue, ...], budget: int, count: Count) -> str:
    """Each source with its names. If they do not fit, every source keeps the same number of them."""

    def written(catalogue: SchemaCatalogue, most: int) -> str:
        lines = [catalogue.heading if most >= 0 else f"source {catalogue.source}"]
        for kind in ("metric", "template", "table") if most > 0 else ():
            if names := [one.name for one in catalogue.entries if one.kind == kind]:
                more = f", and {len(names) - most} more" * (len(names) > most)
                lines.append(f"{kind}s: {', '.join(names[:most])}{more}")
        return "\n".join(lines)

    for most in (10_000, 200, 100, 60, 40, 25, 15, 10, 6, 3, 1, 0, -1):
        if count(text := "\n".join(written(one, most) for one in catalogues)) <= budget:
            return text
    return _listing(catalogues[: len(catalogues) * 3 // 4], budget, count) if catalogues else ""
