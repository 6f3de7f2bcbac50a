"""Parts that name a place in the calendar: a year, a season, the 7th, Friday, the second week."""

from datetime import timedelta

from mishu.text.times.parts import RANK_OF, Part, Rank, above
from mishu.text.times.periods import Period, containing, floor, shift, stretch

_YEAR = (Rank.YEAR,)


def _full_year(number: int, now: int) -> int:
    """Two digits mean a year at most twenty ahead."""
    return number if number >= 100 else now + 20 - (now + 20 - number) % 100


def year(number: int, unit: str = "year") -> Part:
    """A year, or the decade that holds it."""

    def pick(outer: Period) -> Period:
        if unit == "decade" and number < 100 and outer.end.year - outer.start.year == 100:
            return containing(outer.start.replace(outer.start.year + number), unit)
        return containing(outer.start.replace(_full_year(number, outer.start.year), 1, 1), unit)

    return Part(Rank.YEAR, pick, "fixed" if number >= 100 else "now", (Rank.ERA,) if unit == "decade" else ())


def century(number: int) -> Part:
    start = (number - 1) * 100
    return Part(Rank.ERA, lambda outer: containing(outer.start.replace(start, 1, 1), "century"), "fixed")


def month(number: int, unit: str = "month") -> Part:
    """A month, or the quarter or half year that holds it."""
    parents = (Rank.YEAR, Rank.HALF) if unit == "month" else _YEAR
    return Part(
        RANK_OF[unit], lambda outer: containing(outer.start.replace(month=number, day=1), unit), "year", parents
    )


def quarter(number: int) -> Part:
    return month(number * 3, "quarter")


def half(number: int) -> Part:
    return month(number * 6, "half")


def season(index: int) -> Part:
    """A northern season, counted from spring as 0. A winter belongs to the year in which it begins."""

    def pick(outer: Period) -> Period:
        start = floor(outer.start, "year").replace(month=3 + 3 * index)
        return Period(start, shift(start, 3, "month"))

    return Part(Rank.QUARTER, pick, "year", _YEAR)


def day(number: int) -> Part:
    return Part(Rank.DAY, lambda outer: containing(outer.start.replace(day=number), "day"), "month", (Rank.MONTH,))


def weekday(index: int) -> Part:
    def pick(outer: Period) -> Period:
        return containing(floor(outer.start, "week") + timedelta(days=index), "day")

    return Part(Rank.WEEKDAY, pick, "week", (Rank.WEEK, Rank.DAY), weekday=index)


def weekend() -> Part:
    def pick(outer: Period) -> Period:
        saturday = floor(outer.start, "week") + timedelta(days=5)
        if outer.grain == "day" and outer.start.weekday() == 0:  # a holiday Monday ends a long weekend
            return Period(saturday - timedelta(days=7), outer.end)
        return Period(saturday, saturday + timedelta(days=2))

    return Part(Rank.WEEKDAY, pick, "week", (Rank.WEEK, Rank.DAY))


def nth_weekday(number: int, index: int | None) -> Part:
    """The second Monday of a period, or the last when the number is -1. No weekday means the weekend."""
    if index is None:
        saturday = nth_weekday(number, 5)
        return saturday._replace(pick=lambda outer: weekend().pick(saturday.pick(outer)))

    def pick(outer: Period) -> Period:
        if number < 0:
            return containing(outer.last - timedelta(days=(outer.last.weekday() - index) % 7), "day")
        ahead = (index - outer.start.weekday()) % 7 + 7 * (number - 1)
        return _inside(outer, containing(outer.start + timedelta(days=ahead), "day"))

    return Part(Rank.DAY, pick, None, above(Rank.WEEK))


def nth(number: int, unit: str) -> Part:
    """The third day or week of a period, or the last when the number is -1. As in ISO 8601, Thursday places a week."""

    def pick(outer: Period) -> Period:
        if unit == "week":
            return containing(nth_weekday(number, 3).pick(outer).start, unit)
        if unit == "workday":
            origin = outer.end if number < 0 else outer.start - timedelta(days=1)
            return _inside(outer, containing(shift(origin, number, unit), unit))
        return _inside(outer, containing(outer.last if number < 0 else shift(outer.start, number - 1, unit), unit))

    return Part(RANK_OF[unit], pick, None, above(RANK_OF[unit]))


def week_number(number: int) -> Part:
    return nth(number, "week")._replace(anchor="year")


def outermost(count: int, unit: str) -> Part:
    """The first few units of a period, or the last few when the count is negative."""

    def pick(outer: Period) -> Period:
        if count < 0:
            return _inside(outer, stretch(shift(outer.end, count, unit), outer.end))
        return stretch(outer.start, shift(outer.start, count, unit))

    return Part(RANK_OF[unit], pick, None, above(RANK_OF[unit]))


def third(index: int) -> Part:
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

    return Part(Rank.EDGE, pick, None, above(Rank.EDGE))


def half_of(index: int) -> Part:
    """The first (0) or second (1) half of a month or a year."""

    def pick(outer: Period) -> Period:
        middle = shift(outer.start, 6, "month") if outer.grain == "year" else shift(outer.start, 15, "day")
        return _inside(outer, Period(middle, outer.end) if index else Period(outer.start, middle))

    return Part(Rank.EDGE, pick, None, (Rank.YEAR, Rank.MONTH))


def _inside(outer: Period, inner: Period) -> Period:
    if not outer.start <= inner.start < outer.end:
        raise ValueError("The period is too short.")
    return inner
