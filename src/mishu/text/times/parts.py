"""The pieces of a time phrase. Each picks a period from a larger one: 去年, then 第三季度, then 最后一天."""

from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from enum import IntEnum
from typing import Literal, NamedTuple

from mishu.text.times.periods import Period, containing, floor, shift, through

Prefer = Literal["future", "past"] | None
Pick = Callable[[Period], Period]

# From one 29 February to the next is eight years at most.
_REACH = 8

Rank = IntEnum("Rank", "ERA YEAR HALF QUARTER MONTH WEEK DAY WEEKDAY SHIFT DAYPART EDGE CLOCK CLOCK_SHIFT")
DAYS = (Rank.DAY, Rank.WEEKDAY, Rank.SHIFT)
RANK_OF = {"century": Rank.ERA, "decade": Rank.ERA, "year": Rank.YEAR, "half": Rank.HALF, "quarter": Rank.QUARTER}
RANK_OF |= {"month": Rank.MONTH, "fortnight": Rank.WEEK, "week": Rank.WEEK, "day": Rank.DAY, "workday": Rank.DAY}
RANK_OF |= {"hour": Rank.CLOCK, "minute": Rank.CLOCK}


class Part(NamedTuple):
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


def weak(part: Part) -> Part:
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


def leaning(part: Part, direction: int) -> Part:
    """The last occurrence to have ended (-1), the current one (0), or the next to begin (1)."""

    def pick(outer: Period) -> Period:
        now, cycle = outer.start, str(part.anchor)
        if direction < 0:
            return first(found for found in occurrences(part.pick, cycle, now, "past") if found.end <= now)
        if direction > 0:
            return first(found for found in occurrences(part.pick, cycle, now, "future") if found.start > now)
        return first(occurrences(part.pick, cycle, now, None))

    return part._replace(pick=pick, anchor="now", parents=(Rank.DAY,) if part.weekday is not None else ())


def between(opening: Part, closing: Part) -> Part:
    """A range whose ends share their other words, as in 1到3月 and "May 5-7"."""

    def pick(outer: Period) -> Period:
        start, end = opening.pick(outer), closing.pick(outer)
        if end.start < start.start:
            end = first(occurrences(closing.pick, str(closing.anchor), start.start, "future"))
        if closing.twelve_hour and end.start - start.start > timedelta(hours=12):
            end = containing(end.start - timedelta(hours=12), "minute")
        return through(start, end)

    return opening._replace(pick=pick)
