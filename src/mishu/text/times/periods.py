"""Calendar arithmetic on the wall clock. An impossible date raises ValueError or OverflowError."""

from calendar import monthrange
from datetime import UTC, datetime, timedelta
from typing import Literal, NamedTuple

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
