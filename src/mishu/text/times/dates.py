"""Parts that name a place in the calendar or a time of day, or that count from now or from another time."""

from datetime import timedelta, timezone

from mishu.text.times.parts import (
    DAYS,
    RANK_OF,
    Period,
    Rank,
    TimePart,
    above,
    containing,
    floor,
    leaning,
    shift,
    stretch,
    whole,
)

_YEAR = (Rank.YEAR,)


def _full_year(number: int, now: int) -> int:
    """Two digits mean a year at most twenty ahead."""
    return number if number >= 100 else now + 20 - (now + 20 - number) % 100


def year(number: int, unit: str = "year") -> TimePart:
    """A year, or the decade that holds it."""

    def pick(outer: Period) -> Period:
        if unit == "decade" and number < 100 and outer.end.year - outer.start.year == 100:
            return containing(outer.start.replace(outer.start.year + number), unit)
        return containing(outer.start.replace(_full_year(number, outer.start.year), 1, 1), unit)

    return TimePart(Rank.YEAR, pick, "fixed" if number >= 100 else "now", (Rank.ERA,) if unit == "decade" else ())


def century(number: int) -> TimePart:
    start = (number - 1) * 100
    return TimePart(Rank.ERA, lambda outer: containing(outer.start.replace(start, 1, 1), "century"), "fixed")


def month(number: int, unit: str = "month") -> TimePart:
    """A month, or the quarter or half year that holds it."""
    parents = (Rank.YEAR, Rank.HALF) if unit == "month" else _YEAR
    return TimePart(
        RANK_OF[unit], lambda outer: containing(outer.start.replace(month=number, day=1), unit), "year", parents
    )


def quarter(number: int) -> TimePart:
    return month(number * 3, "quarter")


def half(number: int) -> TimePart:
    return month(number * 6, "half")


def season(index: int) -> TimePart:
    """A northern season, counted from spring as 0. A winter belongs to the year in which it begins."""

    def pick(outer: Period) -> Period:
        start = floor(outer.start, "year").replace(month=3 + 3 * index)
        return Period(start, shift(start, 3, "month"))

    return TimePart(Rank.QUARTER, pick, "year", _YEAR)


def day(number: int) -> TimePart:
    return TimePart(Rank.DAY, lambda outer: containing(outer.start.replace(day=number), "day"), "month", (Rank.MONTH,))


def weekday(index: int) -> TimePart:
    def pick(outer: Period) -> Period:
        return containing(floor(outer.start, "week") + timedelta(days=index), "day")

    return TimePart(Rank.WEEKDAY, pick, "week", (Rank.WEEK, Rank.DAY), weekday=index)


def weekend() -> TimePart:
    def pick(outer: Period) -> Period:
        saturday = floor(outer.start, "week") + timedelta(days=5)
        if outer.grain == "day" and outer.start.weekday() == 0:  # a holiday Monday ends a long weekend
            return Period(saturday - timedelta(days=7), outer.end)
        return Period(saturday, saturday + timedelta(days=2))

    return TimePart(Rank.WEEKDAY, pick, "week", (Rank.WEEK, Rank.DAY))


def nth_weekday(number: int, index: int | None) -> TimePart:
    """The second Monday of a period, or the last when the number is -1. No weekday means the weekend."""
    if index is None:
        saturday = nth_weekday(number, 5)
        return saturday._replace(pick=lambda outer: weekend().pick(saturday.pick(outer)))

    def pick(outer: Period) -> Period:
        if number < 0:
            return containing(outer.last - timedelta(days=(outer.last.weekday() - index) % 7), "day")
        ahead = (index - outer.start.weekday()) % 7 + 7 * (number - 1)
        return _inside(outer, containing(outer.start + timedelta(days=ahead), "day"))

    return TimePart(Rank.DAY, pick, None, above(Rank.WEEK))


def nth(number: int, unit: str) -> TimePart:
    """The third day or week of a period, or the last when the number is -1. As in ISO 8601, Thursday places a week."""

    def pick(outer: Period) -> Period:
        if unit == "week":
            return containing(nth_weekday(number, 3).pick(outer).start, unit)
        if unit == "workday":
            origin = outer.end if number < 0 else outer.start - timedelta(days=1)
            return _inside(outer, containing(shift(origin, number, unit), unit))
        return _inside(outer, containing(outer.last if number < 0 else shift(outer.start, number - 1, unit), unit))

    return TimePart(RANK_OF[unit], pick, None, above(RANK_OF[unit]))


def week_number(number: int) -> TimePart:
    return nth(number, "week")._replace(anchor="year")


def outermost(count: int, unit: str) -> TimePart:
    """The first few units of a period, or the last few when the count is negative."""

    def pick(outer: Period) -> Period:
        if count < 0:
            return _inside(outer, stretch(shift(outer.end, count, unit), outer.end))
        return stretch(outer.start, shift(outer.start, count, unit))

    return TimePart(RANK_OF[unit], pick, None, above(RANK_OF[unit]))


def third(index: int) -> TimePart:
    """The beginning (0), middle (1) or end (2) of a period."""

    def pick(outer: Period) -> Period:
        start, days = outer.start, (outer.end - outer.start).days
        if days < 3:
            return outer
        if days < 28:
            cuts = [shift(start, count, "day") for count in (days // 3, days * 2 // 3)]
        elif days < 32:
            cuts = [shift(start, count, "day") for count in (10, 20)]
        else:
            unit, size = ("month", round(days / 30.4)) if days < 400 else ("year", round(days / 365))
            cuts = [shift(start, count, unit) for count in (size // 3, size - size // 3)]
        return stretch(*[start, *cuts, outer.end][index : index + 2])

    return TimePart(Rank.EDGE, pick, None, above(Rank.EDGE))


def half_of(index: int) -> TimePart:
    """The first (0) or second (1) half of a month or a year."""

    def pick(outer: Period) -> Period:
        middle = shift(outer.start, 6, "month") if outer.grain == "year" else shift(outer.start, 15, "day")
        return _inside(outer, Period(middle, outer.end) if index else Period(outer.start, middle))

    return TimePart(Rank.EDGE, pick, None, (Rank.YEAR, Rank.MONTH))


def _inside(outer: Period, inner: Period) -> Period:
    if not outer.start <= inner.start < outer.end:
        raise ValueError("The period is too short.")
    return inner


def _is_short(unit: str) -> bool:
    return RANK_OF[unit] == Rank.CLOCK


def present() -> TimePart:
    return TimePart(Rank.CLOCK, lambda now: containing(now.start, "minute"), "now")


def calendar_unit(count: int, unit: str) -> TimePart:
    """This week (0), last month (-1) or the year after next (2), whole."""
    return TimePart(RANK_OF[unit], lambda now: containing(shift(now.start, count, unit), unit), "now")


def away(*lengths: tuple[float, str]) -> TimePart:
    """The day, or for hours and minutes the minute, that lies so far from now."""
    steps = [whole(*length) for length in lengths]
    finest = steps[-1][1]

    def pick(now: Period) -> Period:
        moment = now.start
        for step in steps:
            moment = shift(moment, *step)
        return containing(moment, "minute" if _is_short(finest) else "day")

    return TimePart(RANK_OF[finest], pick, "now")


def window(count: float, unit: str, *, today: bool = True) -> TimePart:
    """So many units up to now (negative) or from now, counting today or not. Quarters are whole ones."""
    steps, step = whole(count, unit)

    def pick(now: Period) -> Period:
        if _is_short(step):
            origin = floor(now.start, "minute")
        elif step == "quarter":
            current = containing(now.start, step)
            origin = current.start if steps < 0 else current.end
        else:
            day = containing(now.start, "day")
            origin = day.end if (steps < 0) == today else day.start
        if step == "workday" and steps > 0:
            return stretch(origin, shift(origin - timedelta(days=1), steps, step) + timedelta(days=1))
        return stretch(*sorted((origin, shift(origin, steps, step))))

    return TimePart(Rank.CLOCK_SHIFT, pick, "now")


def to_date(unit: str) -> TimePart:
    return TimePart(
        Rank.CLOCK_SHIFT, lambda now: Period(floor(now.start, unit), containing(now.start, "day").end), "now"
    )


def rest_of(unit: str) -> TimePart:
    def pick(now: Period) -> Period:
        return stretch(floor(now.start, "minute" if unit == "day" else "day"), containing(now.start, unit).end)

    return TimePart(Rank.CLOCK_SHIFT, pick, "now")


def moved(count: float, unit: str) -> TimePart:
    """So far before the start of another time (negative), or after its end."""
    steps, step = whole(count, unit)

    def pick(outer: Period) -> Period:
        if _is_short(step):
            return containing(shift(outer.start, steps, step), "minute")
        grain = step if outer.grain == step else "day"
        return containing(shift(outer.start if steps < 0 else outer.last, steps, step), grain)

    if _is_short(step):
        return TimePart(Rank.CLOCK_SHIFT, pick, None, (Rank.CLOCK,))
    return TimePart(Rank.SHIFT, pick, None, above(Rank.SHIFT))


def adjoining(count: int, unit: str) -> TimePart:
    """The units that end where another time starts (negative), or start where it ends."""

    def pick(outer: Period) -> Period:
        if abs(count) == 1 and unit in ("month", "quarter", "year", outer.grain):
            return containing(shift(outer.start if count < 0 else outer.last, count, unit), unit)
        origin = outer.start if count < 0 else outer.end
        return stretch(*sorted((origin, shift(origin, count, unit))))

    return TimePart(Rank.SHIFT, pick, None, above(Rank.SHIFT))


def nearest(part: TimePart, direction: int) -> TimePart:
    """The Friday or the weekend before (-1), of (0) or after (1) another time."""
    pick = leaning(part, direction).pick
    return TimePart(
        Rank.SHIFT,
        lambda outer: pick(outer._replace(start=outer.last) if direction > 0 else outer),
        None,
        above(Rank.SHIFT),
    )


def surrounding(unit: str) -> TimePart:
    """The week or month of another time."""
    return TimePart(Rank.SHIFT, lambda outer: containing(outer.start, unit), None, above(Rank.SHIFT))


_HOURS = {"dawn": (0, 6), "morning": (6, 12), "midday": (11, 14), "afternoon": (12, 18), "evening": (18, 24)}


def daypart(name: str) -> TimePart:
    def pick(outer: Period) -> Period:
        start, end = (floor(outer.start, "day") + timedelta(hours=hour) for hour in _HOURS[name])
        return Period(start, end)

    return TimePart(Rank.DAYPART, pick, "day", DAYS)


def clock(hour: int, minute: int | None = None, *, exact: bool = False, meridiem: str | None = None) -> TimePart:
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

    return TimePart(Rank.CLOCK, pick, "day", (*DAYS, Rank.DAYPART), twelve_hour=twelve_hour)


def zoned(part: TimePart, minutes: int) -> TimePart:
    """A clock time written with its offset from UTC."""

    def pick(outer: Period) -> Period:
        found = part.pick(outer)
        if found.start.tzinfo is None:
            return found
        written = found.start.replace(tzinfo=timezone(timedelta(minutes=minutes)))
        return containing(written.astimezone(found.start.tzinfo), "minute")

    return part._replace(pick=pick)
