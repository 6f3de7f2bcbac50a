"""Parts that name a time of day."""

from datetime import timedelta, timezone

from mishu.text.times.parts import DAYS, Part, Rank
from mishu.text.times.periods import Period, containing, floor

_HOURS = {"dawn": (0, 6), "morning": (6, 12), "midday": (11, 14), "afternoon": (12, 18), "evening": (18, 24)}


def daypart(name: str) -> Part:
    def pick(outer: Period) -> Period:
        start, end = (floor(outer.start, "day") + timedelta(hours=hour) for hour in _HOURS[name])
        return Period(start, end)

    return Part(Rank.DAYPART, pick, "day", DAYS)


def clock(hour: int, minute: int | None = None, *, exact: bool = False, meridiem: str | None = None) -> Part:
    """A time on the 24-hour clock if `exact`. Otherwise "a" or "p", or the part of the day, gives the half."""
    twelve_hour = not exact and not meridiem and hour <= 12

    def pick(outer: Period) -> Period:
        if hour > 24 or (minute or 0) > 59:
            raise ValueError("There is no such time.")
        midnight = floor(outer.start, "day")
        hours = hour
        if meridiem and hour <= 12:
            hours = hour % 12 + (12 if meridiem == "p" else 0)
        elif hour <= 12 and timedelta(0) < outer.end - outer.start < timedelta(hours=12):
            # The reading nearest to the part of the day, so that 晚上一点 falls after midnight.
            middle = (outer.start.hour + (outer.end.hour or 24)) / 2
            hours = min((hour % 12 + extra for extra in (0, 12, 24)), key=lambda reading: abs(reading - middle + 0.1))
            hours = hour if middle < 12 and hour < 12 else hours
        elif twelve_hour and 1 <= hour <= 6:  # few people mean three in the morning without saying so
            hours += 12
        return containing(
            midnight + timedelta(hours=hours, minutes=minute or 0), "hour" if minute is None else "minute"
        )

    return Part(Rank.CLOCK, pick, "day", (*DAYS, Rank.DAYPART), twelve_hour=twelve_hour)


def zoned(part: Part, minutes: int) -> Part:
    """A clock time written with its offset from UTC."""

    def pick(outer: Period) -> Period:
        found = part.pick(outer)
        if found.start.tzinfo is None:
            return found
        written = found.start.replace(tzinfo=timezone(timedelta(minutes=minutes)))
        return containing(written.astimezone(found.start.tzinfo), "minute")

    return part._replace(pick=pick)
