"""Dates as wholes, since a wrong one can be made of right numbers."""

import re
from datetime import UTC, datetime, timedelta

from mishu.text import parse_times

_MAY_HOLD_ONE = re.compile(
    r"[\d一二三四五六七八九十][月/.-]|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec", re.IGNORECASE
)
_CALENDAR_DAY = re.compile(
    r"[\d一二三四五六七八九十] ?月 ?[\d一二三四五六七八九十]|\d{4}[/.-]\d"
    r"|\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)",
    re.IGNORECASE,
)
_RANGE = re.compile(r"[至到~–—]| - | (?:to|until|through|and) ")
_LEAP_YEAR = datetime(2000, 6, 15, tzinfo=UTC)


def days_in(text: str) -> set[tuple[int | None, int, int]]:
    """Year (if it is given), month and day."""
    found: set[tuple[int | None, int, int]] = set()
    for span in parse_times(text[:8000], _LEAP_YEAR) if _MAY_HOLD_ONE.search(text) else ():
        if span.grain in ("day", "hour", "minute") and _CALENDAR_DAY.search(span.text):
            found.add((None if span.relative else span.start.year, span.start.month, span.start.day))
    return found


def has_its_dates(sentence: str, evidence: str) -> bool:
    """Each end of a range in the evidence counts as a date."""
    if not (stated := days_in(sentence)):
        return True
    known = days_in(evidence) | days_in(_RANGE.sub("; ", evidence))
    for span in parse_times(evidence[:8000], _LEAP_YEAR):  # 10月1日至7日 names its last day only in part
        if span.grain == "range":
            last = span.end - timedelta(seconds=1)
            known.add((None if span.relative else last.year, last.month, last.day))
    return all(any(day == other and year in (None, when or year) for when, *other in known) for year, *day in stated)
