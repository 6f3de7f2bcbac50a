"""Counting in calendar days and in working days."""

from collections.abc import Callable
from datetime import date, datetime, timedelta

_WORKING_HOURS = 8
_MOST_DAYS = 3660


def _works(country: str | None) -> Callable[[date], bool]:
    """A country's calendar also knows the weekends that are worked in place of a holiday."""
    if not country:
        return lambda day: day.weekday() < 5
    import holidays

    return holidays.country_holidays(country).is_working_day


def has_calendar(country: str) -> bool:
    try:
        _works(country)
    except NotImplementedError:
        return False
    return True


def days_later(start: datetime, days: float, working: bool, country: str | None) -> datetime:
    """A part of a working day is a part of eight hours."""
    if not 0 <= days <= _MOST_DAYS:
        raise ValueError
    if not working:
        return start + timedelta(days=days)
    works, time = _works(country), start
    for step in (0, *[1] * int(days)):
        time += timedelta(days=step)
        while not works(time.date()):
            time += timedelta(days=1)
    return time + timedelta(hours=days % 1 * _WORKING_HOURS)


def days_between(start: date, end: date, working: bool, country: str | None) -> int:
    works = _works(country) if working else lambda _: True
    return sum(works(start + timedelta(days=n)) for n in range(min((end - start).days, _MOST_DAYS)))
