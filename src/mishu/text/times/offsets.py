"""Parts that count from now or from another time: last month, 三天后, the past 30 days, the week before."""

from datetime import timedelta

from mishu.text.times.parts import RANK_OF, Part, Rank, above, leaning
from mishu.text.times.periods import Period, containing, floor, shift, stretch, whole


def _is_short(unit: str) -> bool:
    return RANK_OF[unit] == Rank.CLOCK


def present() -> Part:
    return Part(Rank.CLOCK, lambda now: containing(now.start, "minute"), "now")


def calendar_unit(count: int, unit: str) -> Part:
    """This week (0), last month (-1) or the year after next (2), whole."""
    return Part(RANK_OF[unit], lambda now: containing(shift(now.start, count, unit), unit), "now")


def away(*lengths: tuple[float, str]) -> Part:
    """The day, or for hours and minutes the minute, that lies so far from now."""
    steps = [whole(*length) for length in lengths]
    finest = steps[-1][1]

    def pick(now: Period) -> Period:
        moment = now.start
        for step in steps:
            moment = shift(moment, *step)
        return containing(moment, "minute" if _is_short(finest) else "day")

    return Part(RANK_OF[finest], pick, "now")


def window(count: float, unit: str, *, today: bool = True) -> Part:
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

    return Part(Rank.CLOCK_SHIFT, pick, "now")


def to_date(unit: str) -> Part:
    return Part(Rank.CLOCK_SHIFT, lambda now: Period(floor(now.start, unit), containing(now.start, "day").end), "now")


def rest_of(unit: str) -> Part:
    def pick(now: Period) -> Period:
        return stretch(floor(now.start, "minute" if unit == "day" else "day"), containing(now.start, unit).end)

    return Part(Rank.CLOCK_SHIFT, pick, "now")


def moved(count: float, unit: str) -> Part:
    """So far before the start of another time (negative), or after its end."""
    steps, step = whole(count, unit)

    def pick(outer: Period) -> Period:
        if _is_short(step):
            return containing(shift(outer.start, steps, step), "minute")
        grain = step if outer.grain == step else "day"
        return containing(shift(outer.start if steps < 0 else outer.last, steps, step), grain)

    if _is_short(step):
        return Part(Rank.CLOCK_SHIFT, pick, None, (Rank.CLOCK,))
    return Part(Rank.SHIFT, pick, None, above(Rank.SHIFT))


def adjoining(count: int, unit: str) -> Part:
    """The units that end where another time starts (negative), or start where it ends."""

    def pick(outer: Period) -> Period:
        if abs(count) == 1 and unit in ("month", "quarter", "year", outer.grain):
            return containing(shift(outer.start if count < 0 else outer.last, count, unit), unit)
        origin = outer.start if count < 0 else outer.end
        return stretch(*sorted((origin, shift(origin, count, unit))))

    return Part(Rank.SHIFT, pick, None, above(Rank.SHIFT))


def nearest(part: Part, direction: int) -> Part:
    """The Friday or the weekend before (-1), of (0) or after (1) another time."""
    pick = leaning(part, direction).pick
    return Part(
        Rank.SHIFT,
        lambda outer: pick(outer._replace(start=outer.last) if direction > 0 else outer),
        None,
        above(Rank.SHIFT),
    )


def surrounding(unit: str) -> Part:
    """The week or month of another time."""
    return Part(Rank.SHIFT, lambda outer: containing(outer.start, unit), None, above(Rank.SHIFT))
