"""English words for times of day: "tonight", "noon", "half past three", "at 9"."""

from mishu.text.times import offsets
from mishu.text.times.clock import clock, daypart
from mishu.text.times.english.words import STOP
from mishu.text.times.numerals import CARDINAL, number
from mishu.text.times.parts import Part, between, weak
from mishu.text.times.rules import MERIDIEM, NO_AMOUNT, Rule, after

_HOUR = rf"(\d\d?|{CARDINAL})"
_DAYPART = r"(?:morning|afternoon|evening|night)\b"


def _daypart(word: str | None) -> Part:
    return daypart("evening" if word in ("night", None) else str(word))


def _clock(hour: str, minute: str | None, meridiem: str | None = None) -> Part:
    return clock(number(hour), number(minute) if minute else None, meridiem=meridiem)


def _around_the_hour(minutes: str, side: str, hour: str, meridiem: str | None) -> list[Part]:
    count = {"half": 30, "quarter": 15}.get(minutes) or number(minutes)
    return [clock(number(hour), -count if side == "to" else count, meridiem=meridiem)]


def rules() -> list[Rule]:
    return [
        (rf"this ({_DAYPART})|tonight\b", lambda w: [offsets.calendar_unit(0, "day"), _daypart(w)]),
        (r"last (night|evening)\b", lambda w: [offsets.calendar_unit(-1, "day"), _daypart(w)]),
        (rf"({_DAYPART})", lambda w: [weak(_daypart(w))]),
        (r"(?:12~)?(noon|midday|midnight)\b", lambda w: [clock(24 if w == "midnight" else 12, exact=True)]),
        (rf"{_HOUR}~o'?~clock\b(?:~{MERIDIEM})?", lambda h, meridiem: [_clock(h, None, meridiem)]),
        (rf"({CARDINAL})(?: ({CARDINAL}))?~{MERIDIEM}", lambda *words: [_clock(*words)]),
        (
            rf"(?:a )?(half(?= past)|quarter|(?:\d\d?|{CARDINAL})(?= past)) (past|to) {_HOUR}(?:~{MERIDIEM}|\b{STOP})",
            _around_the_hour,
        ),
        (
            rf"(?:{after('at around')}|(?=\w{{1,6}} (?:in the|at|this) {_DAYPART})){_HOUR}"
            rf"(?: (fifteen|thirty|forty[-\s]five))?\b{STOP}(?! of\b|[/-]\d){NO_AMOUNT}",
            lambda h, m: [weak(_clock(h, m))] if number(h) <= 24 else [],
        ),
        (
            rf"{after('from between')}(\d\d?)~(?:to|-|until|till|and)~(\d\d?)\b{STOP}{NO_AMOUNT}",
            lambda opening, closing: [weak(between(_clock(opening, None), _clock(closing, None)))],
        ),
    ]
