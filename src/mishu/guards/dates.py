"""Dates and times of day as wholes, since a wrong one can be made of right numbers."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta

from mishu.text import parse_times
from mishu.text.numbers import chinese_value

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_NAME = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?"
    r"|nov(?:ember)?|dec(?:ember)?)(?![a-z])"
)
_DAY = r"(?:3[01]|[12]\d|0?[1-9])(?!\d|[.,:]\d{2,3}(?!\d)|\.\d| ?(?:%|[ap]m\b|days?\b|nights?\b))"
_MONTH = r"(?:1[0-2]|0?[1-9])(?!\d)"
_TH = "(?:st|nd|rd|th)?"
_TO = " ?(?:[-–—~至到、和]|to|and|through|until) ?"
_HAN = "[一二三四五六七八九十]{1,3}"
_YEAR = r"(?:,?\s{0,3}(?P<year>\d{4})(?!\d|,\d{3}| ?(?:yuan|元)))?"
_DATES = [
    (re.compile(hint), re.compile(pattern, re.ASCII))
    for hint, pattern in (
        (r"\d[-/.]\d", rf"(?<![\d.])(?P<year>\d{{4}})([-/.])(?P<month>{_MONTH})\2(?P<day>[0-3]?\d)(?!\d)"),
        (r"\d[/.]\d{4}", r"(?<![\d.])(?P<month>[0-3]?\d)([/.])(?P<day>[0-3]?\d)\2(?P<year>\d{4})(?!\d)"),
        (r"\d[-/]\d", r"(?<![\w.-])(?P<year>(?:19|20)\d\d)[-/](?P<month>0[1-9]|1[0-2])(?![\d-])"),
        (
            "月",
            rf"(?:(?P<year>\d{{4}}|[〇零一二三四五六七八九]{{4}}) ?年 ?)?(?<![\d.])(?:(?P<first>{_MONTH}){_TO})?"
            rf"(?P<month>{_MONTH}|{_HAN}) ?月份?(?: ?(?P<day>{_DAY}|{_HAN})(?: ?[日号]|(?={_TO}\d))"
            rf"(?:{_TO}(?P<last>{_DAY}|{_HAN}) ?[日号])?)?",
        ),
        (
            _NAME,
            rf"(?<![\w.,:$])(?:(?P<last>{_DAY}){_TH}{_TO})?(?P<day>{_DAY}){_TH}(?: of |[ -])(?P<month>{_NAME})"
            rf"(?! {_DAY}){_YEAR}",
        ),
        (
            _NAME,
            rf"\b(?P<month>{_NAME})(?:\.?\s{{0,2}}(?P<day>{_DAY}){_TH}"
            rf"(?:{_TO}(?P<last>{_DAY}){_TH}(?! {_NAME}))?)?{_YEAR}",
        ),
    )
]
_MORE_YEARS = re.compile(r"(?:[\s,|]|and){1,12}(?:19|20)\d\d(?!\d)")
_BEFORE_A_MONTH = re.compile(r"\b(?:in|by|of|to|from|until|since|and|for|early|late|last|next|through) \Z")
_CLOCK = re.compile(
    r"(?P<part>[上中下]午|[早晚]上|凌晨|傍晚)? ?(?<![\d.])(?<!\d:)(?P<hour>2[0-4]|[01]?\d"
    r"|[一二两三四五六七八九十]{1,3})"
    r"(?::(?P<minute>[0-5]\d)(?::[0-5]\d(?:\.\d+)?)?(?!\d)|(?= ?[ap]\.?m\b)| ?o'clock"
    r"| ?[点时](?:(?P<past>半|[0-5]?\d(?!\d))分?|(?(part)|(?<!一点)(?=[钟整前后至到]|[以之][前后]|[上下]班))))"
    r"(?: ?(?P<half>[ap])\.?m\b)?",
    re.ASCII,
)
_HAS_A_CLOCK = re.compile(r"\d:\d|[点时]|\d ?[ap]\.?m|clock")


@dataclass(frozen=True)
class Day:
    """A date as far as it is written: "31 March" has no year, and "March 2026" no day."""

    year: int | None
    month: int
    day: int | None
    start: int = field(default=0, compare=False)
    end: int = field(default=0, compare=False)

    def near(self, today: date | None) -> date | None:
        """With no year, the nearest such day."""
        today = today or date(2000, 7, 1)
        found = []
        for year in [self.year] if self.year else range(today.year - 1, today.year + 2):
            with suppress(ValueError):
                found.append(date(year, self.month, self.day or 0))
        return min(found, key=lambda one: abs(one - today), default=None)


@dataclass(frozen=True)
class Clock:
    minutes: frozenset[int]
    """Since midnight. "6:00" may be morning or evening."""
    start: int
    end: int


def take_dates(text: str, written: str) -> tuple[list[Day], list[Clock], str]:
    """The dates and times of a folded text, and the text with them blanked out."""
    days: list[Day] = []
    clocks: list[Clock] = []

    def take_day(found: re.Match[str]) -> str:
        read = list(_days(found, written))
        days.extend(read)
        return "\0" * len(found[0]) if read else found[0]

    def take_clock(found: re.Match[str]) -> str:
        hour, minute = _number(found["hour"]), found["minute"] or found["past"] or "0"
        if found["half"] or found["part"]:
            is_late = found["half"] == "p" or found["part"] in ("下午", "晚上", "傍晚")
            hours = {hour} if found["part"] == "中午" and hour > 9 else {hour % 12 + 12 * is_late}
        else:
            hours = {hour, hour + 12} if hour < 12 and found["hour"][0] != "0" else {hour}
        minutes = frozenset(one % 24 * 60 + (30 if minute == "半" else int(minute)) for one in hours)
        clocks.append(Clock(minutes, *found.span()))
        return "\0" * len(found[0])

    for hint, pattern in _DATES:
        text = pattern.sub(take_day, text) if hint.search(text) else text
    text = _CLOCK.sub(take_clock, text) if _HAS_A_CLOCK.search(text) else text
    return sorted(days, key=lambda day: day.start), clocks, text


def _days(found: re.Match[str], written: str) -> Iterator[Day]:
    parts = found.groupdict()
    year, month, day = (_number(parts[name]) if parts.get(name) else None for name in ("year", "month", "day"))
    if parts["month"].isalpha() and parts["month"].isascii() and not year:
        is_a_word = parts["month"] in ("may", "march", "mar") and not written[found.start("month")].isupper()
        is_led = _BEFORE_A_MONTH.search(found.string[max(0, found.start() - 10) : found.start()])
        if is_a_word or (parts["month"] == "may" and not (day or is_led)):
            return
    if month and day and month > 12:
        month, day = day, month
    if not month or month > 12:
        return
    yield Day(year, month, day, *found.span())
    if parts.get("last"):
        yield Day(year, month, _number(parts["last"]), *found.span())
    if parts.get("first"):
        yield Day(year, int(parts["first"]), None, *found.span())


def other_readings(day: Day, text: str) -> Iterator[Day]:
    """What else a source's date may mean: 3/4/2026 either way round, and a heading above several years' columns."""
    if day.day and day.day <= 12 and re.match(r"\d\d?[/.]", text[day.start : day.end]):
        yield Day(day.year, day.day, day.month)
    if _MORE_YEARS.match(text, day.end):
        yield Day(None, day.month, day.day)


def _number(written: str) -> int:
    if written.isdigit():
        return int(written)
    return _MONTHS.index(written[:3]) + 1 if written.isascii() else int(chinese_value(written))


def named_days(text: str, today: date) -> set[date]:
    """The days that words such as "next Monday" or 上个月 may mean today. Of a period, its first and last."""
    now, found = datetime.combine(today, time(12), UTC), set[date]()
    readings = [parse_times(text[:1000], now)]
    if readings[0]:
        # People differ on whether "next Friday" is the coming one.
        coming = re.sub(r"\bnext (?=\w+day)", "", text[:1000])
        readings += [parse_times(coming, now, prefer="future"), parse_times(text[:1000], now, prefer="past")]
    for span in (span for spans in readings for span in spans):
        found |= {span.start.date(), (span.end - timedelta(seconds=1)).date()}
    return found


def days_apart(one: date, other: date) -> set[int]:
    """As nights, as days with both ends counted, and as working days."""
    first, last = sorted((one, other))
    weeks, rest = divmod((last - first).days + 1, 7)
    working = 5 * weeks + sum((first.weekday() + ahead) % 7 < 5 for ahead in range(rest))
    return {(last - first).days, (last - first).days + 1, working}


def shifted(starts: Iterable[date], count: int, unit: str) -> Iterator[date]:
    """The days that lie so long before or after one of `starts`, which may itself count as the first."""
    for start in starts:
        for sign in (1, -1):
            with suppress(ValueError, OverflowError):
                if unit in ("month", "year"):
                    year, month = divmod(
                        start.year * 12 + start.month - 1 + sign * count * (12, 1)[unit == "month"], 12
                    )
                    last = (date(year, month + 1, 28) + timedelta(4)).replace(day=1) - timedelta(1)
                    end = last.replace(day=min(start.day, last.day))
                    yield from (end, end - timedelta(1))
                    continue
                days = count * (7 if unit == "week" else 1)
                if unit != "day:working":
                    yield start + timedelta(sign * days)
                    yield from [start + timedelta(days - 1)] * (sign > 0)
                if unit in ("day", "day:working") and 0 < days <= 60:
                    ahead = (start + timedelta(sign * step) for step in range(1, 2 * days + 3))
                    yield from [start, *(one for one in ahead if one.weekday() < 5)][days - (sign > 0) : days + 1]


def is_one_of(day: Day, dates: Iterable[date]) -> bool:
    return any(day.month == one.month and day.day in (None, one.day) and day.year in (None, one.year) for one in dates)
