"""Dates as wholes, since a wrong one can be made of right numbers."""

import re
from datetime import UTC, datetime, timedelta

from mishu.text import TimeSpan, known_numbers, parse_times, stated_numbers

_MAY_HOLD_ONE = re.compile(
    r"[\d一二三四五六七八九十][月/.-]|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec", re.IGNORECASE
)
_CALENDAR_DAY = re.compile(
    r"[\d一二三四五六七八九十] ?月 ?[\d一二三四五六七八九十]|\d{4}[/.-]\d|\d[/.]\d{4}"
    r"|\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)",
    re.IGNORECASE,
)
_RANGE = re.compile(r"[至到~–—]| - | (?:to|until|through|and) ")
_AMOUNT = re.compile(r"\d[\d,.]* ?[万亿]?(?:[元天%次人]|个|小时|(?:working |business )?days|yuan|hours|months|weeks)")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_LEAP_YEAR = datetime(2000, 6, 15, tzinfo=UTC)

_Day = tuple[int | None, int, int]  # the year, if it is given


def days_in(text: str) -> set[_Day]:
    found: set[_Day] = set()
    for span in parse_times(text[:8000], _LEAP_YEAR) if _MAY_HOLD_ONE.search(text) else ():
        if span.grain in ("day", "hour", "minute") and _CALENDAR_DAY.search(span.text):
            found.add((None if span.relative else span.start.year, span.start.month, span.start.day))
    return found


def has_its_dates(sentence: str, evidence: str, question: str) -> bool:
    """The asker's own date may stand beside one from the evidence, but cannot be confirmed on its own."""
    if not _MAY_HOLD_ONE.search(sentence):
        return True
    months = {span.start.month for span in _calendar_spans(sentence) if span.grain == "month"}
    if months and not months <= _months_in(f"{evidence}\n{question}"):
        return False
    if not (stated := days_in(sentence)):
        return True
    known = days_in(evidence) | days_in(_RANGE.sub("; ", evidence))
    for span in parse_times(evidence[:8000], _LEAP_YEAR):  # 10月1日至7日 names its last day only in part
        if span.grain == "range":
            last = span.end - timedelta(seconds=1)
            known.add((None if span.relative else last.year, last.month, last.day))
    lacking = {day for day in stated if not _is_among(day, known)}
    return lacking != stated and all(_is_among(day, days_in(question)) for day in lacking)


def borrows_from_a_date(sentence: str, evidence: str) -> bool:
    """Whether it has an amount, such as 15 days, whose number the evidence has only within a date."""
    if not (amounts := stated_numbers(" ".join(_AMOUNT.findall(sentence)))):
        return False
    rest = evidence
    for span in reversed(_calendar_spans(evidence)):
        rest = f"{rest[: span.span[0]]} {rest[span.span[1] :]}"
    return rest != evidence and not amounts <= known_numbers(rest)


def _is_among(day: _Day, known: set[_Day]) -> bool:
    return any(day[1:] == other[1:] and day[0] in (None, other[0] or day[0]) for other in known)


def _calendar_spans(text: str) -> list[TimeSpan]:
    spans = parse_times(text[:8000], _LEAP_YEAR) if _MAY_HOLD_ONE.search(text) else []
    return [span for span in spans if _MAY_HOLD_ONE.search(span.text)]


def _months_in(text: str) -> set[int]:
    named = {_MONTHS.index(name.lower()) + 1 for name in re.findall(rf"\b({'|'.join(_MONTHS)})", text, re.IGNORECASE)}
    ends = [end for span in _calendar_spans(text) for end in (span.start, span.end - timedelta(seconds=1))]
    return named | {end.month for end in ends} | {int(month) for month in re.findall(r"(\d\d?) ?月", text)}
