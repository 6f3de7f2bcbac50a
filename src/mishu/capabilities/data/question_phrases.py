"""A question about figures as it is used up word by word, and its fixed phrases: comparisons, rankings, thresholds."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import pairwise
from typing import Generic, TypeVar

from mishu.capabilities.data.dictionary import Aggregate
from mishu.capabilities.data.types import Comparison, Grain, Operator, QueryPeriod
from mishu.core.types import plain_number
from mishu.text import Span, find_amounts, normalise, parse_times

T = TypeVar("T")

MAX_CHARACTERS = 400
TAKEN = "\x01"
_FILLER = re.compile(
    r"\b(?:a|about|all|altogether|amount|an|and|are|as|at|be|been|break|breakdown|by|can|chart|compared?|could|data|did|do"
    r"|does|down|during|each|every|figures?|find|for|from|get|give|graph|grouped|had|has|have|how|in|instead|is|it|list|look"
    r"|me|much|now|of|on|only|our|overall|per|please|plot|s|see|show|split|tell|that|the|then|there|those|to|up|us|value|was"
    r"|we|were|what|which|who|whose|with|you)\b"
    r"|请问|帮[我忙]|给我|告诉我|我[们行司]|我[想要]|查[询看]|统计|显示|列出|看看|知道|一下|多少|怎么?样|如何|情况|数据|分别|分组|分布|汇总"
    r"|对比|比较|图表?|全[部行]|[全所]有?|[一总]共|只看|改[成为]|换成|期间|地区|金额|[单每]笔|哪[个家位些]?|[各每][个家位]?|以及"
    r"|[请查看按那再的是有为和与及在从到了呢吗吧啊元谁共中内]|\W"
)


@dataclass(frozen=True)
class Mention(Generic[T]):
    """A phrase, and everything that it can mean."""

    span: Span
    meanings: list[T]


class QuestionText:
    """A question as it is used up, word by word. What is left over was not understood."""

    def __init__(self, text: str) -> None:
        self.original = text[:MAX_CHARACTERS].replace(TAKEN, " ")
        self.whole = self.rest = normalise(self.original)
        self.period_span: Span | None = None
        self._is_cut = len(text) > MAX_CHARACTERS

    def use(self, span: Span) -> None:
        self.rest = self.rest[: span[0]] + TAKEN * (span[1] - span[0]) + self.rest[span[1] :]

    def take(self, pattern: str) -> list[re.Match[str]]:
        found = list(re.finditer(pattern, self.rest, re.ASCII))
        for match in found:
            self.use(match.span())
        return found

    def give_back(self, pattern: str) -> None:
        """Words that were taken, but turn out not to be served."""
        for found in re.finditer(pattern, self.whole, re.ASCII):
            self.rest = self.rest[: found.start()] + found[0] + self.rest[found.end() :]

    def take_phrases(self, meanings: Mapping[str, list[T]]) -> list[Mention[T]]:
        """The longest first. Takes normalised phrases; an English one may stand in the plural."""
        found = []
        for phrase in sorted((one for one in meanings if one[:-1] in self.rest), key=len, reverse=True):
            stem = re.escape(phrase[:-1]) + ("(?:y|ies)" if phrase.endswith("y") else re.escape(phrase[-1]))
            plural = "?" if re.search("[a-z]{3}s$", phrase) else "(?:e?s)?" if re.search("[a-z]{3}$", phrase) else ""
            before, after = "(?<![a-z0-9])" * phrase[0].isascii(), "(?![a-z0-9])" * phrase[-1].isascii()
            found += [Mention(match.span(), meanings[phrase]) for match in self.take(before + stem + plural + after)]
        return sorted(found, key=lambda mention: mention.span)

    def take_period(self, now: datetime) -> QueryPeriod | None:
        """A second one is left over. Thresholds have been taken, so a bare 2025 is a year."""
        spans = [span for span in parse_times(self.rest, now, prefer="past") if 1000 < span.start.year < 4000]
        if not spans and (year := re.search(r"(?<![\d.,])(19|20)\d\d(?![\d.,]\d|\d)", self.rest)):
            spans = [replace(span, span=year.span()) for span in parse_times(year[0], now)]
        if (
            not spans
            or spans[0].start >= spans[0].end
            or re.search(r"(?:(?:before|after|until|up to|through|as of) |到|截[至止])$", self.rest[: spans[0].span[0]])
        ):
            return None
        self.period_span = spans[0].span
        self.use(spans[0].span)
        return QueryPeriod(start=spans[0].start.replace(tzinfo=None), end=spans[0].end.replace(tzinfo=None))

    def amounts(self) -> list[tuple[Span, int | float]]:
        return [(span, plain_number(value)) for span, value in find_amounts(self.rest) if value < 10**18]

    def is_year(self, span: Span) -> bool:
        """Whether an amount may as well be a year: it has four digits, and no unit or currency."""
        has_unit = re.search("[$¥]$", self.rest[: span[0]]) or re.match(
            r" ?(?:[元%笔个人天]|yuan|dollars|days)", self.rest[span[1] :]
        )
        return bool(re.fullmatch(r"(?:19|20)\d\d", self.rest[slice(*span)])) and not has_unit

    def left_over(self) -> list[Span]:
        rest = _FILLER.sub(lambda found: TAKEN * len(found[0]), _spaced(self.rest))
        spans = [found.span() for found in re.finditer(f"[^{TAKEN}]+", rest)]
        return spans + [(len(rest) - 10, len(rest))] * self._is_cut

    def as_written(self, span: Span) -> str:
        return (self.original if len(self.original) == len(self.whole) else self.whole)[slice(*span)]

    def candidates(self) -> list[str]:
        """Runs of words or characters around what is left over, any of which may be a value in the database."""
        words = [found.span() for found in re.finditer(r"[a-z0-9\xe0-\xff]+|\w", self.whole)]
        spans = [
            (start, end)
            for at, (start, _) in enumerate(words)
            for _, end in words[at : at + 10]
            if 1 < end - start <= 40 and any(start < last and first < end for first, last in self.left_over())
        ]
        return list(
            dict.fromkeys(text for span in spans for text in (self.whole[slice(*span)], self.as_written(span).lower()))
        )[:300]


def by_phrase(entries: Iterable[tuple[Iterable[object], T]]) -> dict[str, list[T]]:
    """Bare numbers, single letters and words such as "in" would match by chance, so they are left out."""
    meanings: dict[str, list[T]] = {}
    for phrases, meaning in entries:
        for phrase in dict.fromkeys(normalise(str(one)).strip() for one in phrases):
            if not re.fullmatch(r"[\d.]*|[a-z]", phrase) and not (
                len(phrase) < 4 and phrase.isascii() and _FILLER.fullmatch(phrase)
            ):
                meanings.setdefault(phrase, []).append(meaning)
    return meanings


def _spaced(text: str) -> str:
    """Signs that change a question's meaning must not pass for punctuation."""
    return re.sub("[<>≤≥≠%]", "_", text)


_CHANGE = r"(?:相?比)?(?:增长率?|增幅|变化|增减)?(?: growth| change)?"
_COMPARISONS: dict[Comparison, str] = {
    "year_before": rf"(?:同比|[与和较比]?[去上]年同期|[与和较比]去年|\byoy\b|year[- ]o(?:n|ver)[- ]year"
    rf"|(?:compared (?:with|to)|vs\.?|versus) "
    rf"(?:the same (?:period|month|quarter) last year|a year (?:earlier|ago))){_CHANGE}",
    "period_before": rf"(?:环比|[与和较比]上一?个?[月期]|\b(?:mom|qoq)\b|(month|quarter|week)[- ]o(?:n|ver)[- ]\1"
    rf"|(?:compared (?:with|to)|vs\.?|versus) the (?:previous|prior) (?:period|month|quarter|week|year)){_CHANGE}",
}
_GRAINS: dict[Grain, tuple[str, str]] = {
    "day": ("[天日]", "daily"),
    "week": ("(?:周|星期)", "weekly"),
    "month": ("月[份度]?", "monthly|月度"),
    "quarter": ("季度?", "quarterly"),
    "year": ("年[份度]?", "yearly|annually"),
}
_AGGREGATES: dict[Aggregate, str] = {
    "avg": r"平均[值数]?|均值|\b(?:average|mean|avg)\b",
    "count": r"(?:多少|几)[笔个人位名户条家]|[笔个人户条]数|数量|\b(?:how many|number of|count)\b",
    "sum": r"总[和额计数量]?|合计|累计|\b(?:total|sum)\b",
}
_BEFORE: dict[Operator, str] = {
    ">=": r"≥|>=|大于或?等于|不[少低小]于|至少|达到|at least|no less than",
    "<=": r"≤|<=|小于或?等于|不[多高大]于|不超过|[至最]多|at most|no more than|up to",
    ">": r">|[大高多]于|超过|over|above|exceeding|(?:more|greater|larger) than",
    "<": r"<|[小低少]于|不[足到满]|under|below|(?:less|smaller|fewer) than",
}
_AFTER: dict[Operator, str] = {">=": r"及?以上|or more|and above", "<=": r"及?以[下内]|or less|and below"}
_UNIT = r" ?(?:元|%|[笔个人]|yuan|dollars)? ?"
_HIGHEST = (
    r"最[高多大]|从[高大]到[低小]|降序|排[名行序]|\b(?:highest|most|largest|biggest|max(?:imum)?|top|rank(?:ed|ing)?)\b"
)
_LOWEST = r"最[低少小]|从[低小]到[高大]|升序|倒数|\b(?:lowest|least|fewest|smallest|min(?:imum)?|bottom)\b"
RANKS = f"{_HIGHEST}|{_LOWEST}|[前后]"
# Words that stand before a year as well as before an amount.
_OR_A_TIME = re.compile("over|up to")
_NAME = f"{TAKEN}+(?: {TAKEN}+)*"
_EXPLAIN = re.compile(
    r"\bhow (?:do|does|can|could|should|would|shall|to)\b(?!.*\b(?:compare|look)\b)"
    r"|\bhow did (?:we|you|they)\b(?! do\b)|\bhow (?:is|are|was|were)\b.*(?:ed|done|made|worked out)\W*$"
    rf"|\bwhat(?: is|'s| are) an? {_NAME}\W*$|\bwhat (?:do|does)\b.*\b(?:mean|stand for|include|cover)\b"
    r"|\b(?:why|meaning|meant|define[ds]?|definition|explain)\b|\b(?:who|where|when) (?:can|may|do|does)\b"
    rf"|^\W*(?:can|could|may|do|does|should|did) (?:we|i|you|they) {TAKEN}|(?:可以|能否?|可否){TAKEN}+吗"
    rf"|(?:如何|怎么(?!样)|怎样)(?![了呢啊吗]|变化|分布)[\w{TAKEN}]"
    r"|什么[是叫]|[什啥]么?意思|指的?是?什么|何[为谓]|含义|定义|口径|为[什啥]么?|为何|解释"
)
_EXPLAIN_A_NAME = re.compile(
    rf"\W*(?:what(?: is|'s| are) {_NAME}|tell me about {_NAME}"
    rf"|who {_NAME}|(?:请问)?{TAKEN}+是(?:什么|啥)|(?:我[们行司])?[在有]?{TAKEN}+[了]?吗|谁[在来]?{TAKEN}+)\W*"
)
_ALL_RANKED = re.compile("[序排到]|rank")


@dataclass(frozen=True)
class Threshold:
    span: Span
    op: Operator
    value: int | float


@dataclass(frozen=True)
class Ranking:
    lowest: bool
    limit: int | None


def asks_for_an_explanation(sentence: QuestionText, is_bare: bool) -> bool:
    """The dictionary's names have been taken. With `is_bare` there was no dimension or value among them."""
    return bool(_EXPLAIN.search(sentence.rest) or (is_bare and _EXPLAIN_A_NAME.fullmatch(sentence.rest)))


def take_comparison(sentence: QuestionText) -> Comparison | None:
    """In 今年的房贷和去年的消费贷, 和去年 starts a second item and compares nothing."""
    if re.search(f"{TAKEN}[与和][去上]一?个?[年月期](?:同期)?的?{TAKEN}", sentence.rest):
        return None
    return next((kind for kind, pattern in _COMPARISONS.items() if sentence.take(pattern)), None)


def take_grain(sentence: QuestionText) -> Grain | None:
    """A second one is left over."""
    found = next(
        (
            grain
            for grain, (chinese, adjective) in _GRAINS.items()
            if sentence.take(rf"[按每各逐分哪]个?{chinese}|\b(?:by|per|each|every|which) {grain}\b|{adjective}")
        ),
        None,
    )
    trend = sentence.take(r"(?:变化)?[趋走]势|\btrends?\b|\bover time\b")
    return found or ("month" if trend else None)


def take_aggregates(sentence: QuestionText) -> list[Aggregate]:
    return [aggregate for aggregate, pattern in _AGGREGATES.items() if sentence.take(pattern)]


def take_thresholds(sentence: QuestionText) -> list[Threshold]:
    found, amounts = [], sentence.amounts()
    for ((start, end), low), ((first, last), high) in pairwise(amounts):
        opening, ending = re.search("between $", sentence.rest[:start]), re.match(f"{_UNIT}之间", sentence.rest[last:])
        are_years = sentence.is_year((start, end)) and sentence.is_year((first, last))
        if (
            (opening or ending)
            and not are_years
            and re.fullmatch(f"{_UNIT}(?:[到至和~-]|and) ?", sentence.rest[end:first])
        ):
            # The first end of 50到100万 borrows the second's 万.
            low *= (
                10_000
                if sentence.rest[last - 1] == "万" and "万" not in sentence.rest[start:end] and low * 10_000 <= high
                else 1
            )
            sentence.use(span := (opening.start() if opening else start, last + (ending.end() if ending else 0)))
            found += [Threshold(span, ">=", low), Threshold(span, "<=", high)]
    for (start, end), value in sentence.amounts():
        for op, pattern in _BEFORE.items():
            if before := re.search(f"(?:{pattern}) ?[$¥]?$", sentence.rest[:start]):
                if sentence.is_year((start, end)) and (
                    _OR_A_TIME.match(before[0]) or sentence.rest[end:].startswith("年")
                ):
                    break
                unit = re.match(_UNIT, sentence.rest[end:])
                found.append(Threshold((before.start(), end + (unit.end() if unit else 0)), op, value))
                break
        else:
            afters = ((op, re.match(f"{_UNIT}(?:{pattern})", sentence.rest[end:])) for op, pattern in _AFTER.items())
            found += [Threshold((start, end + after.end()), op, value) for op, after in afters if after]
    for threshold in found:
        sentence.use(threshold.span)
    return found


def take_ranking(sentence: QuestionText) -> Ranking | None:
    limit, from_the_end = None, False
    for (start, end), value in sentence.amounts():
        before = re.search(
            r"(?:前|(后)|(?<=倒数)|(?<=top )|(?<=bottom )|(?<=最[高多大低少小]的)|(?<=the ))$", sentence.rest[:start]
        )
        after = re.match(
            r"(?! ?(?:个?月|个?季|[天日周年]|(?:day|week|month|quarter|year)s?\b))[名个家位]?", sentence.rest[end:]
        )
        if before and after and isinstance(value, int) and 0 < value <= 1000 and limit is None:
            sentence.use((before.start(), end + after.end()))
            limit, from_the_end = value, bool(before[1])
    low, high = sentence.take(_LOWEST), sentence.take(_HIGHEST)
    if not (low or high or limit):
        return None
    # "The highest and the lowest" needs both ends, so nothing is cut.
    wants_one = bool(low) != bool(high) and not any(_ALL_RANKED.search(word[0]) for word in (*low, *high))
    return Ranking(bool(low or from_the_end), limit or (1 if wants_one else None))
