"""From a question to a metric query, by the dictionary and fixed phrases alone."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import combinations
from typing import Any, Literal

from mishu.analytics import patterns
from mishu.analytics.combining import APART, EXCEPT, Part, tangle_in
from mishu.analytics.compiler import parts_of
from mishu.analytics.dictionary import Dictionary, Scalar, table_of
from mishu.analytics.joins import paths
from mishu.analytics.sentence import Mention, Sentence, by_phrase
from mishu.analytics.shaping import Shaper
from mishu.analytics.values import Filter, MetricQuery
from mishu.text import Span


@dataclass(frozen=True)
class Meaning:
    """For a value, `name` is its dimension's."""

    kind: Literal["metric", "dimension", "value", "table"]
    name: str
    value: Scalar = ""


@dataclass(frozen=True)
class Reading:
    """`unclear` has each phrase that could mean several things, with their names. `tangle` is what no query can say."""

    query: MetricQuery
    sentence: Sentence
    names_metric: bool
    unclear: dict[str, list[str]] = field(default_factory=dict)
    tangle: Span | None = None

    @property
    def unread(self) -> list[str]:
        return [self.sentence.as_written(span) for span in self.sentence.left_over() or filter(None, [self.tangle])]


class Reader:
    def __init__(self, dictionary: Dictionary) -> None:
        self._dictionary = dictionary
        self._phrases = by_phrase(self._entries())

    def read(
        self,
        text: str,
        now: datetime,
        last: MetricQuery | None = None,
        found: Sequence[Meaning] = (),
        own_rows: bool = False,
    ) -> Reading:
        """The question changes `last`. `found` are values from the database. With `own_rows`, "my" is no condition."""
        sentence, phrases = Sentence(text), dict(self._phrases)
        for phrase, meanings in by_phrase(([one.value], one) for one in found).items():
            phrases[phrase] = phrases.get(phrase, []) + meanings
        mentions = sentence.take_phrases(phrases)
        said: dict[str, Any] = {"compare": patterns.take_comparison(sentence), "grain": patterns.take_grain(sentence)}
        thresholds, ranking = patterns.take_thresholds(sentence), patterns.take_ranking(sentence)
        said["period"], aggregates = sentence.take_period(now), patterns.take_aggregates(sentence)
        parts = [Part(one.span, "threshold", (one.op, one.value)) for one in thresholds]
        parts += [Part(span, "period") for span in filter(None, [sentence.period_span])]
        sentence.take(r"我(?![们行司想要])(?:名下)?|\b(?:my|i)\b" if own_rows else "$^")

        metrics = list(dict.fromkeys(self._metrics(mentions, "count" in aggregates or "多少" in sentence.whole)))
        said["metrics"], base = metrics, last or MetricQuery()
        table = self.table_of((metrics or base.metrics or [""])[0])
        meant, unclear = self._settled(mentions, table, sentence)
        tangle = tangle_in([*parts, *_parts(meant)], sentence.rest)
        filters = self._value_filters(meant, sentence)
        said["dimensions"] = self._groups(meant, filters, sentence)
        query = base.model_copy(update={name: value for name, value in said.items() if value})
        if metrics:
            query = query.model_copy(update={"aggregate": None})
        if query.metrics:
            shaper = Shaper(
                self._dictionary,
                sentence,
                *([(span, m.name) for span, m in meant if m.kind == kind] for kind in ("metric", "dimension")),
            )
            limits = [shaper.filter(one, query) for one in thresholds]
            if any(_is_either(*pair) for pair in combinations(limits, 2)):
                tangle = (min(one.span for one in thresholds)[0], max(one.span for one in thresholds)[1])
            filters += limits
            query = shaper.shaped(query, aggregates, ranking, bool(thresholds))
        # A follow-up's 上海 also replaces an earlier branch of Beijing.
        tables = {self._dimension_table(one.field) for one in filters} - {table, None}
        replaced = {one.field for one in filters} | set(base.metrics) - set(query.metrics) | set(said["dimensions"])
        kept = [
            one for one in base.filters if one.field not in replaced and self._dimension_table(one.field) not in tables
        ]
        self._give_back_tables(meant, query, sentence)
        return Reading(query.model_copy(update={"filters": kept + filters}), sentence, bool(metrics), unclear, tangle)

    def asks_for_an_explanation(self, text: str) -> bool:
        """How something works or what a word means, which no figure answers."""
        sentence = Sentence(text)
        names = sentence.take_phrases(self._phrases)
        is_bare = all(any(one.kind in ("metric", "table") for one in name.meanings) for name in names)
        return patterns.asks_for_an_explanation(sentence, is_bare)

    def table_of(self, metric: str) -> str | None:
        metrics = self._dictionary.metrics
        return metrics[parts_of(self._dictionary, metric)[0]].table if metric in metrics else None

    def _entries(self) -> Iterator[tuple[Sequence[object], Meaning]]:
        dictionary = self._dictionary
        yield from ((one.phrases(name), Meaning("metric", name)) for name, one in dictionary.metrics.items())
        for name, dimension in dictionary.dimensions.items():
            yield dimension.phrases(name), Meaning("dimension", name)
            for value, synonyms in dictionary.values_of(name).items():
                yield [value, *synonyms], Meaning("value", name, value)
        yield from ((one.phrases(name), Meaning("table", name)) for name, one in dictionary.tables.items())

    def _metrics(self, mentions: list[Mention[Meaning]], counts: bool) -> Iterator[str]:
        """With `counts`, a table's name stands for the metric that counts its rows."""
        named = [next((m.name for m in one.meanings if m.kind == "metric"), None) for one in mentions]
        yield from filter(None, named)
        tables = (
            [
                m.name
                for one in sorted(mentions, key=lambda one: len(one.meanings))
                for m in one.meanings
                if m.kind == "table"
            ]
            if counts and not any(named)
            else []
        )
        plain = {
            m.table: name for name, m in self._dictionary.metrics.items() if m.aggregate == "count" and not m.where
        }
        counted = [plain[table] for table in tables if table in plain]
        yield from counted[:1]

    def _settled(
        self, mentions: list[Mention[Meaning]], table: str | None, sentence: Sentence
    ) -> tuple[list[tuple[tuple[int, int], Meaning]], dict[str, list[str]]]:
        """Of a value's dimensions, the one that the question names. Of dimensions alike, the nearest to the metric."""
        dimensions = [{m.name for m in one.meanings if m.kind == "dimension"} for one in mentions]
        named = {name for names in dimensions if len(names) == 1 for name in names}

        def distance(meaning: Meaning) -> tuple[bool, bool, bool, int]:
            dimension = (
                self._dictionary.dimensions.get(meaning.name) if meaning.kind in ("dimension", "value") else None
            )
            if not dimension or not table:
                return meaning.kind != "metric", meaning.kind == "table" and meaning.name != table, False, 0
            ways = paths(self._dictionary, table, table_of(dimension.column), dimension.via)
            return (
                True,
                not ways,
                meaning.name not in named,
                len(ways[0]) if ways and meaning.kind == "dimension" else 0,
            )

        meant, unclear = [], {}
        for mention in mentions:
            best = min(map(distance, mention.meanings))
            nearest = [one for one in mention.meanings if distance(one) == best]
            nearest = [one for one in nearest if one.kind != "table"] or nearest[:1]
            meant.append((mention.span, nearest[0]))
            if len(names := list(dict.fromkeys(one.name for one in nearest))) > 1:
                unclear[sentence.as_written(mention.span)] = names
        return meant, unclear

    def _value_filters(self, meant: list[tuple[tuple[int, int], Meaning]], sentence: Sentence) -> list[Filter]:
        values: dict[str, list[Scalar]] = {}
        excluded = set()
        for (start, end), meaning in meant:
            if meaning.kind == "value":
                values.setdefault(meaning.name, []).append(meaning.value)
                if len(values[meaning.name]) == 1 and (word := re.search(EXCEPT, sentence.rest[:start])):
                    sentence.use(word.span())
                    excluded.add(meaning.name)
                if word := APART.match(sentence.rest, end):
                    sentence.use(word.span())
                    excluded.add(meaning.name)
        return [
            Filter(field=name, op="not in" if name in excluded else "in", values=own) for name, own in values.items()
        ]

    def _groups(
        self, meant: list[tuple[tuple[int, int], Meaning]], filters: list[Filter], sentence: Sentence
    ) -> list[str]:
        """北京地区 is one region. 北京和上海 are two, to be shown apart unless they are to be added up."""
        counts = {one.field: len(one.values) for one in filters if one.op == "in"}
        together = re.search(r"合计|[一总]共|加起来|combined|together", sentence.whole)
        named = [meaning.name for _, meaning in meant if meaning.kind == "dimension" and counts.get(meaning.name) != 1]
        return list(dict.fromkeys([name for name, count in counts.items() if count > 1 and not together] + named))

    def _give_back_tables(
        self, meant: list[tuple[tuple[int, int], Meaning]], query: MetricQuery, sentence: Sentence
    ) -> None:
        """The name of a table that the query does not touch asks for something more."""
        touched = {self.table_of(name) for name in query.metrics}
        touched |= {self._dimension_table(m.name) for _, m in meant if m.kind in ("dimension", "value")}
        for span, meaning in meant:
            if meaning.kind == "table" and meaning.name not in touched:
                sentence.give_back(re.escape(sentence.whole[slice(*span)]))

    def _dimension_table(self, name: str) -> str | None:
        dimension = self._dictionary.dimensions.get(name)
        return table_of(dimension.column) if dimension else None


def _parts(meant: list[tuple[Span, Meaning]]) -> Iterator[Part]:
    """The 地区 of 北京地区 is no part of its own."""
    valued = {meaning.name for _, meaning in meant if meaning.kind == "value"}
    for span, meaning in meant:
        if meaning.kind == "value":
            yield Part(span, f"value {meaning.name}", meaning.value)
        elif meaning.name not in valued:
            yield Part(span, "group" if meaning.kind == "dimension" else meaning.kind, meaning.name)


def _is_either(first: Filter, second: Filter) -> bool:
    """Two thresholds on one figure that make no range."""
    if (first.field, first.on) != (second.field, second.on) or first == second:
        return False
    low, high = sorted((first, second), key=lambda one: float(one.values[0]))
    return not (low.op.startswith(">") and high.op.startswith("<"))
