"""From a question to a metric query, by the dictionary and fixed phrases alone."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import combinations, pairwise
from typing import Any, Literal

from mishu.capabilities.data import question_phrases
from mishu.capabilities.data.compiler import parts_of
from mishu.capabilities.data.dictionary import Aggregate, Dictionary, Metric, Scalar, table_of
from mishu.capabilities.data.joins import paths
from mishu.capabilities.data.question_phrases import TAKEN, Mention, QuestionText, by_phrase
from mishu.capabilities.data.types import Filter, MetricQuery
from mishu.text import Span

_EACH_ROW = r"[单每]笔|\b(?:single|individual)\b"
_EXTREME = r"最[大小]|\b(?:largest|biggest|smallest|max|min)"
_AVERAGE = "平均|均值|average|mean|avg"
_GROWTH = r"增[长幅减]|变化|growth|change"


@dataclass(frozen=True)
class QueryModifiers:
    """What thresholds, rankings and words such as "average" do to a query. A doubtful one is given back as unread.

    `metrics` and `groups` are the places and names of those that the sentence mentions.
    """

    dictionary: Dictionary
    sentence: QuestionText
    metrics: list[tuple[Span, str]]
    groups: list[tuple[Span, str]]

    def filter(self, one: question_phrases.Threshold, query: MetricQuery) -> Filter:
        """发放额（≥50万） is about each loan; 发放额超过500万的支行 and "branches with … over" are about each total."""
        name = [query.metrics[0], *(own for span, own in self.metrics if span[0] < one.span[0])][-1]
        metric, whole = self.dictionary.metrics[name], self.sentence.whole
        of_groups = any(
            whole[one.span[1] : start] == "的"
            or re.match(" (?:with|whose|ha[dsv]e?) ", whole[end:])
            or re.search("(?:哪[些个家]|which )$", whole[:start])
            for (start, end), _ in self.groups
        ) or ((query.dimensions or query.grain) and re.search(r"(总[和额计]|合计)$", whole[: one.span[0]]))
        is_total = bool(metric.formula or (of_groups and not re.search(_EACH_ROW, whole)))
        if not is_total and not _is_plain(metric):  # loans over a million are counted by their amount
            own = self.dictionary.metrics.items()
            sizes = [other for other, m in own if m.table == metric.table and m.aggregate == "sum" and not m.where]
            is_its_own = any(
                whole[end : one.span[0]].strip() == "" and end <= one.span[0] for (_, end), _ in self.metrics
            )
            is_total, name = is_its_own or len(sizes) != 1, name if is_its_own or len(sizes) != 1 else sizes[0]
            if is_total and not is_its_own:
                self.sentence.give_back(re.escape(whole[slice(*one.span)]))
        return Filter(field=name, op=one.op, values=[one.value], on="totals" if is_total else "rows")

    def shaped(
        self, query: MetricQuery, said: list[Aggregate], ranking: question_phrases.Ranking | None, has_threshold: bool
    ) -> MetricQuery:
        metric, whole, give_back = (
            self.dictionary.metrics[query.metrics[0]],
            self.sentence.whole,
            self.sentence.give_back,
        )
        is_plain, update = _is_plain(metric) and len(query.metrics) == 1, dict[str, Any]()
        groups = len(query.dimensions) + bool(query.grain)
        in_each = re.search(r"[各每按]|\b(?:by|per|each)\b", whole) and not re.search("哪|which", whole)
        if (
            ranking
            and ranking.limit == 1
            and is_plain
            and (not groups or (in_each and re.search(f"{_EXTREME}|{_EACH_ROW}", whole)))
        ):
            if "avg" in said:
                give_back(_AVERAGE)
            said = ["min" if ranking.lowest else "max"]
        elif ranking and groups and not (ranking.limit and groups > 1):  # else it may be the best of each
            update |= {"order": "lowest" if ranking.lowest else "highest", "limit": ranking.limit}
        elif ranking:
            give_back(question_phrases.RANKS)
        if query.compare and (ranking or has_threshold):  # a query ranks and filters by amounts, not by their change
            give_back(_GROWTH)
        if any(
            not re.search("[和与及、,]|and", whole[end:start])
            for ((_, end), a), ((start, _), b) in pairwise(self.metrics)
            if a != b
        ):
            give_back(re.escape(whole[slice(*self.metrics[0][0])]))  # as in "repayments of the loans issued"
        # A mean for each month, or of a count, is a mean of totals, which a metric query cannot express.
        of_totals = re.search("平均每[^笔]|average.* per ", whole) or (query.grain and not re.search(_EACH_ROW, whole))
        if "avg" in said and metric.aggregate != "avg" and (not is_plain or of_totals or len(said) > 1):
            give_back(_AVERAGE)
        elif "count" in said and _is_plain(metric) and not (is_plain and re.search("[笔条]", whole)):
            give_back("多少.|几.|.数|数量|how many|number of|count")
        elif said and is_plain:
            update["aggregate"] = None if said[0] == metric.aggregate else said[0]
        return query.model_copy(update=update)


def _is_plain(metric: Metric) -> bool:
    return not metric.formula and not metric.aggregate.startswith("count")


EXCEPT = r"(?:除了?|不含|不包括|排除|剔除|\b(?:except|excluding|other than|outside)(?: for| in)?) ?$"
APART = re.compile("[以之]?外")
_AND = re.compile(r"[和与及、+&/]|\band\b", re.ASCII)


@dataclass(frozen=True)
class QuestionPart:
    """`kind` is metric, table, group, threshold or period, or for a value `value` with its dimension's name."""

    span: Span
    kind: str
    meaning: object = None

    @property
    def is_value(self) -> bool:
        return self.kind.startswith("value")


def tangle_in(parts: list[QuestionPart], rest: str) -> Span | None:
    """Where parts pair up or exclude together, as in 北京的房贷和上海的消费贷. `rest` is without the parts."""
    parts = sorted(parts, key=lambda part: part.span)
    tangled = [*_paired(parts), *_unlike(parts, rest), *_excluded_together(parts, rest)]
    return (min(one.span[0] for one in tangled), max(one.span[1] for one in tangled)) if tangled else None


def _paired(parts: list[QuestionPart]) -> Iterator[QuestionPart]:
    """A part that stands amid a list belongs to one of its items, unless each item repeats it."""
    times = Counter((part.kind, part.meaning) for part in parts)
    for kind in {part.kind for part in parts if part.is_value or part.kind == "metric"}:
        own = [part for part in parts if part.kind == kind]
        if (items := len({part.meaning for part in own})) < 2:
            continue
        # A threshold follows the metric that it is about, and a table's name may be part of a metric's.
        free = {kind, *(("threshold", "table") if kind == "metric" else ())}
        later = [part for part in parts if part.kind not in free and part.span > own[0].span]
        if any(part.span < own[-1].span for part in later):
            lone = [p for p in later if times[p.kind, p.meaning] < items and (p.span < own[-1].span or p.is_value)]
            yield from lone and own + lone


def _unlike(parts: list[QuestionPart], rest: str) -> Iterator[QuestionPart]:
    """An "and" between two kinds of condition means either of them, or gives a figure a condition of its own."""
    times = Counter((part.kind, part.meaning) for part in parts)
    for first, second in pairwise(part for part in parts if part.kind != "table"):
        gap = rest[first.span[1] : second.span[0]]
        if not (word := _AND.search(gap)):
            continue
        is_one_list = first.kind == second.kind or "group" in (first.kind, second.kind)
        is_repeated = times[first.kind, first.meaning] > 1 and sum(p.kind == second.kind for p in parts) > 1
        # In 发放额和同比 the second item has been read already.
        is_its_own = not (first.is_value or second.is_value) and TAKEN in gap[word.end() :]
        if not (is_one_list or is_repeated or is_its_own):
            yield from (first, second)


def _excluded_together(parts: list[QuestionPart], rest: str) -> Iterator[QuestionPart]:
    """不含北京的房贷 may leave out Beijing, or only its mortgages."""
    values = [part for part in parts if part.is_value]
    opened = False
    for first, second in pairwise(values):
        gap = rest[first.span[1] : second.span[0]]
        opened |= bool(re.search(EXCEPT, rest[: first.span[0]]))
        is_closed = bool(APART.match(gap))
        if first.kind == second.kind:
            if is_closed and not APART.match(rest, second.span[1]):
                yield from (first, second)
        elif re.fullmatch(rf"(?:[的 {TAKEN}]|地区|\b(?:in|of|at|from)\b)*", gap) and (
            opened or APART.match(rest, second.span[1])
        ):
            yield from (first, second)
        opened &= first.kind == second.kind and not is_closed


@dataclass(frozen=True)
class Meaning:
    """For a value, `name` is its dimension's."""

    kind: Literal["metric", "dimension", "value", "table"]
    name: str
    value: Scalar = ""


@dataclass(frozen=True)
class MetricParse:
    """`unclear` has each phrase that could mean several things, with their names. `tangle` is what no query can say."""

    query: MetricQuery
    sentence: QuestionText
    names_metric: bool
    unclear: dict[str, list[str]] = field(default_factory=dict)
    tangle: Span | None = None

    @property
    def unread(self) -> list[str]:
        return [self.sentence.as_written(span) for span in self.sentence.left_over() or filter(None, [self.tangle])]


class QuestionParser:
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
    ) -> MetricParse:
        """The question changes `last`. `found` are values from the database. With `own_rows`, "my" is no condition."""
        sentence, phrases = QuestionText(text), dict(self._phrases)
        for phrase, meanings in by_phrase(([one.value], one) for one in found).items():
            phrases[phrase] = phrases.get(phrase, []) + meanings
        mentions = sentence.take_phrases(phrases)
        said: dict[str, Any] = {
            "compare": question_phrases.take_comparison(sentence),
            "grain": question_phrases.take_grain(sentence),
        }
        thresholds, ranking = question_phrases.take_thresholds(sentence), question_phrases.take_ranking(sentence)
        said["period"], aggregates = sentence.take_period(now), question_phrases.take_aggregates(sentence)
        parts = [QuestionPart(one.span, "threshold", (one.op, one.value)) for one in thresholds]
        parts += [QuestionPart(span, "period") for span in filter(None, [sentence.period_span])]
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
            shaper = QueryModifiers(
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
        return MetricParse(
            query.model_copy(update={"filters": kept + filters}), sentence, bool(metrics), unclear, tangle
        )

    def asks_for_an_explanation(self, text: str) -> bool:
        """How something works or what a word means, which no figure answers."""
        sentence = QuestionText(text)
        names = sentence.take_phrases(self._phrases)
        is_bare = all(any(one.kind in ("metric", "table") for one in name.meanings) for name in names)
        return question_phrases.asks_for_an_explanation(sentence, is_bare)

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
        self, mentions: list[Mention[Meaning]], table: str | None, sentence: QuestionText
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

    def _value_filters(self, meant: list[tuple[tuple[int, int], Meaning]], sentence: QuestionText) -> list[Filter]:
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
        self, meant: list[tuple[tuple[int, int], Meaning]], filters: list[Filter], sentence: QuestionText
    ) -> list[str]:
        """北京地区 is one region. 北京和上海 are two, to be shown apart unless they are to be added up."""
        counts = {one.field: len(one.values) for one in filters if one.op == "in"}
        together = re.search(r"合计|[一总]共|加起来|combined|together", sentence.whole)
        named = [meaning.name for _, meaning in meant if meaning.kind == "dimension" and counts.get(meaning.name) != 1]
        return list(dict.fromkeys([name for name, count in counts.items() if count > 1 and not together] + named))

    def _give_back_tables(
        self, meant: list[tuple[tuple[int, int], Meaning]], query: MetricQuery, sentence: QuestionText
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


def _parts(meant: list[tuple[Span, Meaning]]) -> Iterator[QuestionPart]:
    """The 地区 of 北京地区 is no part of its own."""
    valued = {meaning.name for _, meaning in meant if meaning.kind == "value"}
    for span, meaning in meant:
        if meaning.kind == "value":
            yield QuestionPart(span, f"value {meaning.name}", meaning.value)
        elif meaning.name not in valued:
            yield QuestionPart(span, "group" if meaning.kind == "dimension" else meaning.kind, meaning.name)


def _is_either(first: Filter, second: Filter) -> bool:
    """Two thresholds on one figure that make no range."""
    if (first.field, first.on) != (second.field, second.on) or first == second:
        return False
    low, high = sorted((first, second), key=lambda one: float(one.values[0]))
    return not (low.op.startswith(">") and high.op.startswith("<"))
