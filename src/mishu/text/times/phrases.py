"""Joins neighbouring words into one phrase, such as 下周一上午九点, and works out the period that it names."""

import re
from collections.abc import Iterator
from datetime import datetime
from itertools import chain, pairwise
from typing import NamedTuple

from mishu.text.times.parts import Part, Prefer, Rank, first, occurrences
from mishu.text.times.periods import Period
from mishu.text.times.scanner import Token

_GAP = r"\.?[ ,()]{0,4}(?:的|-|@ ?|'s |(?:(?:at|on|in|of|around|about|by|from|between) ){0,2}(?:the )?) ?"
# How far to look for a year or month in which the date falls on the weekday named beside it.
_WEEKDAY_REACH = {"year": 1, "month": 7}


class Phrase(NamedTuple):
    start: int
    end: int
    parts: list[Part]
    """Largest first."""
    weak: bool
    chinese: bool

    @property
    def head(self) -> Part:
        return self.parts[0]

    def resolve(self, now: datetime, prefer: Prefer) -> Period:
        if not self.head.recurs:
            return self._narrow(Period(now, now))
        cycle = str(self.head.anchor)
        readings = occurrences(self._narrow, cycle, now, prefer)
        weekdays = [part.weekday for part in self.parts[1:] if part.weekday is not None]
        if weekdays and cycle in _WEEKDAY_REACH:
            near = occurrences(self._narrow, cycle, now, prefer, _WEEKDAY_REACH[cycle])
            return first(chain((found for found in near if found.start.weekday() in weekdays), readings))
        return first(readings)

    def _narrow(self, outer: Period) -> Period:
        period = self.head.pick(outer)
        for parent, part in pairwise(self.parts):
            # In "Monday 7 May" the weekday only repeats the date.
            if part.weekday is None or parent.rank != Rank.DAY:
                period = part.pick(period)
        return period


def phrases(folded: str, tokens: list[Token]) -> Iterator[Phrase]:
    index = 0
    while index < len(tokens):
        run = _run(folded, tokens, index)
        while run and not (phrase := _phrase(run)):
            run.pop()
        if run and phrase:
            yield phrase
        index += len(run) or 1


def _run(folded: str, tokens: list[Token], index: int) -> list[Token]:
    """The adjacent words from here on, for as long as each says something new."""
    run = [tokens[index]]
    ranks = {part.rank for part in run[0].parts}
    for token in tokens[index + 1 : index + len(Rank)]:
        new = {part.rank for part in token.parts}
        gap = folded[run[-1].end : token.start]
        # Chinese runs from large to small, except that a weekday may announce its date.
        announced = run[0].parts[0].rank == max(ranks) == Rank.WEEKDAY
        in_order = min(new) > max(ranks) or announced or not (token.chinese or run[-1].chinese)
        if new & ranks or not in_order or not re.fullmatch(_GAP, gap):
            break
        # A hyphen before a Chinese word or a month opens a range, but "mid-June" is one phrase.
        if "-" in gap and run[-1].parts[0].anchor is not None and min(new) != Rank.CLOCK:
            break
        run.append(token)
        ranks |= new
    return run


def _phrase(run: list[Token]) -> Phrase | None:
    parts = sorted((part for token in run for part in token.parts), key=lambda part: part.rank)
    dangling = not run[-1].chinese and run[-1].parts[0].anchor is None
    if dangling or parts[0].anchor is None or any(a.rank not in b.parents for a, b in pairwise(parts)):
        return None
    return Phrase(run[0].start, run[-1].end, parts, len(run) == 1 and parts[0].weak, run[0].chinese)
