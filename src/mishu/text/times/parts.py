"""The pieces of a time phrase. Each picks a period from a larger one: 去年, then 第三季度, then 最后一天."""

from calendar import monthrange
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from enum import IntEnum
from typing import Literal, NamedTuple

# Calendar arithmetic on the wall clock. An impossible date raises ValueError or OverflowError.

Grain = Literal["minute", "hour", "day", "week", "month", "quarter", "year", "range"]

_GRAINS: dict[str, Grain] = {grain: grain for grain in ("minute", "hour", "day", "week", "month", "quarter", "year")}
_MONTHS = {"month": 1, "quarter": 3, "half": 6, "year": 12, "decade": 120, "century": 1200}
_DAYS = {"day": 1, "week": 7, "fortnight": 14}
_MINUTES = {"minute": 1, "hour": 60}
_SMALLER = {"year": (12, "month"), "quarter": (3, "month"), "month": (30, "day"), "week": (7, "day")}
_SMALLER |= {"day": (24, "hour"), "hour": (60, "minute"), "decade": (10, "year"), "century": (100, "year")}


class Period(NamedTuple):
    start: datetime
    end: datetime
    grain: Grain = "range"

    @property
    def last(self) -> datetime:
        return self.end - timedelta(microseconds=1)


def whole(count: float, unit: str) -> tuple[int, str]:
    """The same length in whole units: a year and a half is 18 months."""
    if count % 1 and unit in _SMALLER:
        size, unit = _SMALLER[unit]
        count *= size
    return int(count), unit


def shift(moment: datetime, count: int, unit: str) -> datetime:
    if unit in _MINUTES:
        # Elapsed time differs from wall time on the night that the clocks change.
        step = timedelta(minutes=count * _MINUTES[unit])
        return (moment.astimezone(UTC) + step).astimezone(moment.tzinfo) if moment.tzinfo else moment + step
    if unit in _DAYS:
        return moment + timedelta(days=count * _DAYS[unit])
    if unit == "workday":
        return _shift_workdays(moment, count)
    year, month = divmod(moment.year * 12 + moment.month - 1 + count * _MONTHS[unit], 12)
    return moment.replace(year, month + 1, min(moment.day, monthrange(year, month + 1)[1]))


def _shift_workdays(moment: datetime, count: int) -> datetime:
    if not count:
        return moment
    sign = 1 if count > 0 else -1
    weeks, rest = divmod(abs(count) - 1, 5)
    moment += timedelta(weeks=sign * weeks)
    for _ in range(rest + 1):
        moment += timedelta(days=sign)
        while moment.weekday() > 4:
            moment += timedelta(days=sign)
    return moment


def floor(moment: datetime, unit: str) -> datetime:
    if unit in _MINUTES:
        return moment.replace(minute=moment.minute if unit == "minute" else 0, second=0, microsecond=0)
    day = moment.replace(hour=0, minute=0, second=0, microsecond=0, fold=0)
    if unit in _MONTHS:
        year, month = divmod((day.year * 12 + day.month - 1) // _MONTHS[unit] * _MONTHS[unit], 12)
        return day.replace(year, month + 1, 1)
    return day - timedelta(days=day.weekday()) if unit in ("week", "fortnight") else day


def containing(moment: datetime, unit: str) -> Period:
    """The calendar day, week or other unit in which a moment falls."""
    unit = "day" if unit == "workday" else unit
    start = floor(moment, unit)
    return Period(start, shift(start, 1, unit), _GRAINS.get(unit, "range"))


def stretch(start: datetime, end: datetime) -> Period:
    return Period(start, end, "day" if end - start == timedelta(days=1) and start == floor(start, "day") else "range")


def through(first: Period, last: Period) -> Period:
    """A range includes its last day or month, but stops when its last hour strikes."""
    end = last.start if last.grain in _MINUTES else last.end
    if end <= first.start or last.start < first.start:
        raise ValueError("The range runs backwards.")
    return Period(first.start, end)


Prefer = Literal["future", "past"] | None
Pick = Callable[[Period], Period]

# From one 29 February to the next is eight years at most.
_REACH = 8

Rank = IntEnum("Rank", "ERA YEAR HALF QUARTER MONTH WEEK DAY WEEKDAY SHIFT DAYPART EDGE CLOCK CLOCK_SHIFT")
DAYS = (Rank.DAY, Rank.WEEKDAY, Rank.SHIFT)
RANK_OF = {"century": Rank.ERA, "decade": Rank.ERA, "year": Rank.YEAR, "half": Rank.HALF, "quarter": Rank.QUARTER}
RANK_OF |= {"month": Rank.MONTH, "fortnight": Rank.WEEK, "week": Rank.WEEK, "day": Rank.DAY, "workday": Rank.DAY}
RANK_OF |= {"hour": Rank.CLOCK, "minute": Rank.CLOCK}


class TimePart(NamedTuple):
    rank: Rank
    """The order in which parts apply, largest first."""
    pick: Pick
    anchor: str | None
    """Where it starts with nothing larger: "fixed", "now", the unit in which it recurs, or None if it needs more."""
    parents: tuple[Rank, ...] = ()
    """What it can narrow."""
    weak: bool = False
    """Whether it is a time only beside another, like "may" or 2019."""
    weekday: int | None = None
    twelve_hour: bool = False
    """Whether it is a clock time that leaves morning or afternoon open."""

    @property
    def recurs(self) -> bool:
        return self.anchor not in (None, "fixed", "now")


def above(rank: Rank) -> tuple[Rank, ...]:
    return tuple(other for other in Rank if other < rank)


def weak(part: TimePart) -> TimePart:
    return part._replace(weak=True)


def occurrences(pick: Pick, cycle: str, now: datetime, prefer: Prefer, reach: int = _REACH) -> Iterator[Period]:
    """The periods that a recurring time such as "Friday" may mean, the likeliest first."""
    if prefer == "future":
        steps = list(range(-1, reach + 1))
    elif prefer == "past":
        steps = list(range(1, -reach - 1, -1))
    else:
        steps = [-1, *sorted(range(-reach, reach + 1), key=abs)]
    for tried, step in enumerate(steps):
        try:
            found = pick(containing(shift(floor(now, cycle), step, cycle), cycle))
        except (ValueError, OverflowError):
            continue
        if prefer is None:
            # In January, "winter" is the one that began last year.
            fits = tried > 0 or found.start <= now < found.end
        else:
            fits = found.end > now if prefer == "future" else found.start <= now
        if fits:
            yield found


def first(periods: Iterator[Period]) -> Period:
    for period in periods:
        return period
    raise ValueError("There is no such date.")


def leaning(part: TimePart, direction: int) -> TimePart:
    """The last occurrence to have ended (-1), the current one (0), or the next to begin (1)."""

    def pick(outer: Period) -> Period:
        now, cycle = outer.start, str(part.anchor)
        if direction < 0:
            return first(found for found in occurrences(part.pick, cycle, now, "past") if found.end <= now)
        if direction > 0:
            return first(found for found in occurrences(part.pick, cycle, now, "future") if found.start > now)
        return first(occurrences(part.pick, cycle, now, None))

    return part._replace(pick=pick, anchor="now", parents=(Rank.DAY,) if part.weekday is not None else ())


def between(opening: TimePart, closing: TimePart) -> TimePart:
    """A range whose ends share their other words, as in 1到3月 and "May 5-7"."""

    def pick(outer: Period) -> Period:
        start, end = opening.pick(outer), closing.pick(outer)
        if end.start < start.start:
            end = first(occurrences(closing.pick, str(closing.anchor), start.start, "future"))
        if closing.twelve_hour and end.start - start.start > timedelta(hours=12):
            end = containing(end.start - timedelta(hours=12), "minute")
        return through(start, end)

    return opening._replace(pick=pick)
