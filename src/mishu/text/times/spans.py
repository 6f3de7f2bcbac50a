"""Turns phrases into the times that a text names, joining the two ends of a range."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

from mishu.text.times.parts import Prefer, Rank
from mishu.text.times.periods import Grain, Period, containing, through
from mishu.text.times.phrases import Phrase, phrases
from mishu.text.times.scanner import fold, scan

_TO = r"\)?\.? {0,3}(?:-{1,2}|(?:开始|起)?,?(?:一?直)?[到至]|(?:to|until|till|til|through|thru|up to)(?: the)?) {0,3}"
_AND = r" {0,3}(?:and(?: the)?|[和与]) {0,3}"
_FROM = r"(?:\b(?:from|between) (?:the )?|从)\Z"
_SINCE = r"(?:\bsince (?:the )?|自从)\Z"
_UNTIL_NOW = r" ?(?:以来|至今|到今(?![天年日晚早])|迄今|so far\b|to date\b)"


@dataclass(frozen=True, slots=True)
class TimeSpan:
    """A time that a text names, from `start` up to but not including `end`."""

    start: datetime
    end: datetime
    grain: Grain
    text: str
    span: tuple[int, int]
    """Where `text` stands in the original."""
    relative: bool
    """Whether the same words would mean another time if said on another day."""


def parse_times(text: str, now: datetime, *, prefer: Prefer = None) -> list[TimeSpan]:
    """The times that a text names, in order, in the zone of `now`.

    `prefer` settles "Friday", "in June" or 29日: the next one, the latest one, or by default the one in the current
    week, year or month.
    """
    folded = fold(text)
    found = list(phrases(folded, list(scan(folded))))
    spans = []
    index = 0
    while index < len(found):
        ends = found[index : index + 2]
        reading = _range(folded, ends[0], ends[1], now, prefer) if len(ends) == 2 else None
        if reading is None:
            ends = ends[:1]
            reading = _single(folded, ends[0], now, prefer)
        index += len(ends)
        if reading:
            period, start, end, relative = reading
            end += folded.startswith(")", end) and folded.count("(", start, end) > folded.count(")", start, end)
            spans.append(TimeSpan(*period, text[start:end], (start, end), relative))
    return spans


_Reading = tuple[Period, int, int, bool]


def _before(pattern: str, folded: str, position: int) -> re.Match[str] | None:
    return re.compile(pattern).search(folded, max(0, position - 16), position)


def _is_alone(folded: str, phrase: Phrase) -> bool:
    margins = folded[: phrase.start] + folded[phrase.end :]
    return not margins.strip(" \n.。?!") and folded[phrase.start : phrase.end] not in ("一点", "24/7")


def _single(folded: str, phrase: Phrase, now: datetime, prefer: Prefer) -> _Reading | None:
    # A doubtful word counts when it is all there is, as in a form's field or a tool's argument.
    if phrase.weak and (phrase.start > 2 or len(folded) > phrase.end + 2 or not _is_alone(folded, phrase)):
        return None
    since, until_now = _before(_SINCE, folded, phrase.start), re.compile(_UNTIL_NOW).match(folded, phrase.end)
    with suppress(ValueError, OverflowError):
        period = phrase.resolve(now, "past" if since or until_now else prefer)
        today = containing(now, "day")
        # "Since today is a holiday" gives a reason.
        if (since or until_now) and period.start < today.start:
            start, end = since.start() if since else phrase.start, until_now.end() if until_now else phrase.end
            return Period(period.start, today.end), start, end, True
        if since:
            period = phrase.resolve(now, prefer)
        if period.start < period.end:
            return period, phrase.start, phrase.end, phrase.head.anchor != "fixed"
    return None


def _range(folded: str, left: Phrase, right: Phrase, now: datetime, prefer: Prefer) -> _Reading | None:
    gap = folded[left.end : right.start]
    opener = _before(_FROM, folded, left.start)
    opening_words = folded[opener.start() if opener else left.start : left.end]
    between = "between" in opening_words or folded.startswith(("之间", "期间"), right.end)
    if not (re.fullmatch(_TO, gap) or (between and re.fullmatch(_AND, gap))):
        return None
    if not (_vouched_for(left, right) and _vouched_for(right, left)):
        return None
    if left.weak and right.weak and not opener and left.head.rank not in (Rank.YEAR, Rank.MONTH, Rank.WEEKDAY):
        return None
    with suppress(ValueError, OverflowError):
        period, relative = _join(left, right, now, prefer)
        return period, opener.start() if opener else left.start, right.end, relative
    return None


def _vouched_for(end: Phrase, other: Phrase) -> bool:
    """A doubtful word ends a range only if it is "now", or the other end has a word of its kind."""
    return not end.weak or end.head.anchor == "now" or any(part.rank == end.head.rank for part in other.parts)


def _join(left: Phrase, right: Phrase, now: datetime, prefer: Prefer) -> tuple[Period, bool]:
    """Each end borrows what only the other says, as in 去年1月到3月 and "from March to May 2023"."""
    if left.head.recurs and not right.chinese and any(part.rank == left.head.rank for part in right.parts[1:]):
        closing = right.resolve(now, prefer)
        return through(left.resolve(closing.start, "past"), closing), right.head.anchor != "fixed"
    if not right.head.recurs:
        closing = right.resolve(now, prefer)
        opening = left.resolve(now, prefer)
        if left.head.recurs and opening.start > closing.start:
            opening = left.resolve(closing.start, "past")
        return through(opening, closing), not left.head.anchor == right.head.anchor == "fixed"
    opening = left.resolve(now, prefer)
    closing = right.resolve(opening.start, "future")
    if right.head.rank == Rank.CLOCK and right.head.twelve_hour and closing.start - opening.start > timedelta(hours=12):
        closing = containing(closing.start - timedelta(hours=12), "minute")
    return through(opening, closing), left.head.anchor != "fixed"
