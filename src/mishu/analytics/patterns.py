"""The fixed phrases of questions about figures: comparisons, rankings and thresholds."""

import re
from dataclasses import dataclass
from itertools import pairwise

from mishu.analytics.dictionary import Aggregate
from mishu.analytics.sentence import TAKEN, Sentence
from mishu.analytics.values import Comparison, Grain, Operator
from mishu.text import Span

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


def asks_for_an_explanation(sentence: Sentence, is_bare: bool) -> bool:
    """The dictionary's names have been taken. With `is_bare` there was no dimension or value among them."""
    return bool(_EXPLAIN.search(sentence.rest) or (is_bare and _EXPLAIN_A_NAME.fullmatch(sentence.rest)))


def take_comparison(sentence: Sentence) -> Comparison | None:
    """In 今年的房贷和去年的消费贷, 和去年 starts a second item and compares nothing."""
    if re.search(f"{TAKEN}[与和][去上]一?个?[年月期](?:同期)?的?{TAKEN}", sentence.rest):
        return None
    return next((kind for kind, pattern in _COMPARISONS.items() if sentence.take(pattern)), None)


def take_grain(sentence: Sentence) -> Grain | None:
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


def take_aggregates(sentence: Sentence) -> list[Aggregate]:
    return [aggregate for aggregate, pattern in _AGGREGATES.items() if sentence.take(pattern)]


def take_thresholds(sentence: Sentence) -> list[Threshold]:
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


def take_ranking(sentence: Sentence) -> Ranking | None:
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
