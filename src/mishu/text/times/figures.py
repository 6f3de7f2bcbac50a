"""Dates and clock times written in figures, which both languages use."""

from mishu.text.times.dates import clock, day, half, month, quarter, week_number, year, zoned
from mishu.text.times.parts import TimePart, between, weak
from mishu.text.times.rules import MERIDIEM, NO_AMOUNT, YEAR, Rule, after

_START = r"(?<![a-z_#$¥€£./])(?<![a-z]-)"
# A hyphen may open a range, but digits that go on are an id or a phone number.
_END = r"(?![\da-z_%]|[./]\d|-\d{3}(?!\d[-/.]\d))"
_SMALL = r"(\d\d?)"
_CUE = after("on by from until till since before after between due")


def _either_order(one: str, other: str) -> list[TimePart]:
    """The month comes first, unless it cannot."""
    first, second = int(one), int(other)
    return [month(second), day(first)] if first > 12 else [month(first), day(second)]


def _date_or_fraction(one: str, other: str) -> list[TimePart]:
    sure = one.startswith("0") or other.startswith("0") or int(other) > 12
    return [part if sure else weak(part) for part in _either_order(one, other)]


def _date(y: str, m: str, d: str) -> list[TimePart]:
    return [year(int(y)), month(int(m)), day(int(d))]


def _clock(hour: str, minute: str | None, second: str | None = None, meridiem: str | None = None) -> TimePart:
    exact = hour.startswith("0") or bool(second)
    return clock(int(hour), int(minute) if minute else None, exact=exact, meridiem=meridiem)


def _stamp(y: str, m: str, d: str, hour: str, minute: str, utc: str, hours: str, minutes: str) -> list[TimePart]:
    time = clock(int(hour), int(minute), exact=True)
    if utc or hours:
        time = zoned(time, 0 if utc else int(hours) * 60 + int(hours[0] + minutes))
    return [*_date(y, m, d), time]


def rules() -> list[Rule]:
    return [
        (
            rf"{_START}(\d{{4}})-(\d\d)-(\d\d)(?:t| (?=\d\d:\d\d:))(\d\d):(\d\d)(?::\d\d(?:\.\d{{1,9}})?)?"
            r"(?:(z)\b|~(\+\d\d|(?<=:\d\d:\d\d)-(?:0\d|1[01])(?!:\d\d:)):?(\d\d))?",
            _stamp,
        ),
        (rf"{_START}([12]\d{{3}})~([-/.\\])~{_SMALL}~\2~{_SMALL}{_END}[日号]?", lambda y, _, m, d: _date(y, m, d)),
        (
            rf"{_START}{_SMALL}~([-/.])~{_SMALL}~\2~({YEAR}){_END}",
            lambda a, mark, b, y: [year(int(y)), *(_either_order(b, a) if mark == "." else _either_order(a, b))],
        ),
        (rf"{_START}{_SMALL}/{_SMALL}/(\d\d){_END}", lambda a, b, y: [year(int(y)), *_either_order(a, b)]),
        (
            rf"{_START}(?<!\d-)({YEAR})[-/](0[1-9]|1[0-2]|[1-9]){_END}(?!-\d){NO_AMOUNT}",
            lambda y, m: [year(int(y)), month(int(m))],
        ),
        (rf"{_START}(0?[1-9]|1[0-2])[-/]({YEAR}){_END}", lambda m, y: [year(int(y)), month(int(m))]),
        (rf"{_CUE}({YEAR})([01]\d)([0-3]\d){_END}{NO_AMOUNT}", _date),
        (rf"{_START}({YEAR})([01]\d)([0-3]\d){_END}{NO_AMOUNT}", lambda *ymd: [weak(part) for part in _date(*ymd)]),
        (rf"{_CUE}{_SMALL}/{_SMALL}{_END}(?<!24/7)(?! of\b){NO_AMOUNT}", _either_order),
        (rf"{_START}{_SMALL}/{_SMALL}{_END}(?! of\b){NO_AMOUNT}", _date_or_fraction),
        (rf"(?<=\bon\s){_SMALL}[-.](\d\d){_END}(?!-){NO_AMOUNT}", _either_order),
        (rf"(?<=\bon\s)({YEAR}) {_SMALL} {_SMALL}{_END}", _date),
        (rf"{_START}{_SMALL}[./]{_SMALL}[日号](?!线)", lambda m, d: [month(int(m)), day(int(d))]),
        (
            rf"{_START}(?<!\d:){_SMALL}:(\d\d)(?::(\d\d))?(?:~{MERIDIEM})?(?![\d:]\d|\d)",
            lambda *groups: [_clock(*groups)],
        ),
        (rf"{_START}{_SMALL}(?:\.?([0-5]\d))?~{MERIDIEM}", lambda h, m, ap: [_clock(h, m, None, ap)]),
        (
            rf"{_START}{_SMALL}(?::(\d\d))?~(?:-|to|until|till|and)~{_SMALL}(?::(\d\d))?~{MERIDIEM}",
            _hours,
        ),
        (rf"{_START}({YEAR})~-?q([1-4])\b", lambda y, q: [year(int(y)), quarter(int(q))]),
        (rf"{_START}({YEAR})~-?h([12])\b", lambda y, h: [year(int(y)), half(int(h))]),
        (rf"{_START}({YEAR})-?w(\d\d)\b", lambda y, w: [year(int(y)), week_number(int(w))]),
        (
            rf"(?:q([1-4])|([1-4])q)~[-/']?({YEAR}|(?<=['q])\d\d)\b",
            lambda a, b, y: [year(int(y)), quarter(int(a or b))],
        ),
        (r"q([1-4])\b(?![:.]\d|:)", lambda q: [quarter(int(q))]),
        (r"h([12])\b", lambda h: [weak(half(int(h)))]),
        (rf"{_START}(?<!\d{{3}}-)({YEAR}){_END}{NO_AMOUNT}", lambda y: [weak(year(int(y)))]),
        (
            rf"{_START}(?<!\d-)({YEAR})~-~({YEAR}){_END}(?!-\d){NO_AMOUNT}(?:年度?)?",
            lambda a, b: [between(year(int(a)), year(int(b)))] if a < b else [],
        ),
    ]


def _hours(hour: str, minute: str, last_hour: str, last_minute: str, meridiem: str) -> list[TimePart]:
    same_half = int(hour) % 12 <= int(last_hour) % 12
    opening = _clock(hour, minute, None, meridiem if same_half else "ap"[meridiem == "a"])
    return [between(opening, _clock(last_hour, last_minute, None, meridiem))]
