"""Turns phrases into the times that a text names, joining the two ends of a range."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache
from itertools import chain, pairwise
from typing import NamedTuple

from mishu.text.times.parts import Grain, Period, Prefer, Rank, TimePart, containing, first, occurrences, through

# Each Traditional character that the rules need, followed by its Simplified form.
_VARIANTS = (
    "樹树復复軍军陽阳餘余課课學学歲岁"
    "後后週周禮礼個个點点時时鐘钟號号兩两這这現现來来過过從从間间頭头紀纪節节慶庆聖圣誕诞農农曆历陰阴歷历當当"
    "終终內内兒儿與与於于幾几為为線线樓楼門门見见議议會会馬马氣气親亲婦妇勞劳動动師师雙双萬万億亿級级報报誌志"
    "裡里裏里銷销營营潤润業业績绩預预漲涨發发"
)
# Figures and Latin letters start a word only where none precedes them.
_BOUNDARY = r"(?<![a-z\d])"


class Token(NamedTuple):
    start: int
    end: int
    parts: list[TimePart]
    chinese: bool


class _Scanner(NamedTuple):
    anywhere: re.Pattern[str]
    rules: list[tuple[re.Pattern[str], Callable[..., list[TimePart]], bool]]


@cache
def _folding() -> dict[int, int]:
    table = str.maketrans(_VARIANTS[::2] + "○\t\u3000\xa0\u202f–—−~～〜’", _VARIANTS[1::2] + "〇    ------'")
    narrow = {code + 0xFEE0: ord(chr(code).lower()) for code in range(0x21, 0x7E)}
    return {code: code + 32 for code in range(ord("A"), ord("Z") + 1)} | narrow | table


def fold(text: str) -> str:
    """Like `normalise`, but character for character, so that offsets hold, and with no dictionary to load."""
    return text.translate(_folding())


def _compile(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern.replace(" ", " {1,3}").replace("~", " {0,3}"), re.ASCII)


@cache
def _scanner(language: str) -> _Scanner:
    from mishu.text.times import chinese, english, figures

    rules = {"chinese": chinese, "english": english, "figures": figures}[language].rules()
    # A backreference means nothing once patterns are joined, and this one need only find where to look.
    joined = "|".join(pattern for pattern, _ in rules).replace(r"\2", ".")
    anywhere = joined if language == "chinese" else f"{_BOUNDARY}(?=[a-z\\d'])(?:{joined})"
    return _Scanner(_compile(anywhere), [(_compile(pattern), read, language == "chinese") for pattern, read in rules])


def scan(folded: str) -> Iterator[Token]:
    present = {"english": re.search("[a-z]{3}", folded), "figures": re.search("[0-9]", folded)}
    scanners = [_scanner(name) for name, found in (present | {"chinese": not folded.isascii()}).items() if found]
    upcoming = [(scanner, scanner.anywhere.search(folded)) for scanner in scanners]
    while starts := [match.start() for _, match in upcoming if match]:
        start = min(starts)
        readings = [
            (match, read, chinese)
            for scanner, found in upcoming
            if found and found.start() == start
            for pattern, read, chinese in scanner.rules
            if (match := pattern.match(folded, start))
        ]
        end = start + 1
        if readings:
            # Of equal lengths the earliest rule wins, so a sure reading is listed before a weak one.
            match, read, chinese = max(readings, key=lambda reading: reading[0].end())
            end = match.end()
            if parts := read(*match.groups()):
                yield Token(start, end, parts, chinese)
        upcoming = [
            (scanner, found if found.start() >= end else scanner.anywhere.search(folded, end))
            for scanner, found in upcoming
            if found
        ]


_GAP = r"\.?[ ,()]{0,4}(?:的|-|@ ?|'s |(?:(?:at|on|in|of|around|about|by|from|between) ){0,2}(?:the )?) ?"
# How far to look for a year or month in which the date falls on the weekday named beside it.
_WEEKDAY_REACH = {"year": 1, "month": 7}


class TimePhrase(NamedTuple):
    start: int
    end: int
    parts: list[TimePart]
    """Largest first."""
    weak: bool
    chinese: bool

    @property
    def head(self) -> TimePart:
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


def phrases(folded: str, tokens: list[Token]) -> Iterator[TimePhrase]:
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


def _phrase(run: list[Token]) -> TimePhrase | None:
    parts = sorted((part for token in run for part in token.parts), key=lambda part: part.rank)
    dangling = not run[-1].chinese and run[-1].parts[0].anchor is None
    if dangling or parts[0].anchor is None or any(a.rank not in b.parents for a, b in pairwise(parts)):
        return None
    return TimePhrase(run[0].start, run[-1].end, parts, len(run) == 1 and parts[0].weak, run[0].chinese)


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


def _is_alone(folded: str, phrase: TimePhrase) -> bool:
    margins = folded[: phrase.start] + folded[phrase.end :]
    return not margins.strip(" \n.。?!") and folded[phrase.start : phrase.end] not in ("一点", "24/7")


def _single(folded: str, phrase: TimePhrase, now: datetime, prefer: Prefer) -> _Reading | None:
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


def _range(folded: str, left: TimePhrase, right: TimePhrase, now: datetime, prefer: Prefer) -> _Reading | None:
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


def _vouched_for(end: TimePhrase, other: TimePhrase) -> bool:
    """A doubtful word ends a range only if it is "now", or the other end has a word of its kind."""
    return not end.weak or end.head.anchor == "now" or any(part.rank == end.head.rank for part in other.parts)


def _join(left: TimePhrase, right: TimePhrase, now: datetime, prefer: Prefer) -> tuple[Period, bool]:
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
