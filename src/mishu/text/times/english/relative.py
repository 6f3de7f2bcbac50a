"""English words that count from now or from another time: "last Friday", "two weeks ago", "the week before"."""

from mishu.text.times import dates, offsets
from mishu.text.times.english.words import (
    COUNT,
    DAY,
    MONTH,
    SEASON,
    STOP,
    SURE_WEEKDAY,
    THE,
    UNIT,
    WEEKDAY,
    day,
    month,
    season,
    unit,
    weekday,
)
from mishu.text.times.holidays import ENGLISH_NAMES, english_holiday
from mishu.text.times.numerals import amount
from mishu.text.times.parts import Part, leaning, weak
from mishu.text.times.rules import NO_AMOUNT, Rule, after

_BACK = ("last", "past", "previous", "prior", "preceding", "before", "ago", "earlier", "back")
_LEAN = r"(this past|this coming|last|past|previous|this|current|next|following|coming|upcoming)"
_CALENDAR_UNIT = r"(week|fortnight|month|quarter|year|decade|century)\b"
_LENGTH = rf"(?<![.,]){COUNT}( and a half)?~{UNIT}( and a half)?"
_LENGTHS = _LENGTH + rf"(?:,? (?:and )?{_LENGTH})?" * 2


def _sign(word: str) -> int:
    return 0 if word in ("this", "current") else -1 if any(back in word for back in _BACK) else 1


def _length(side: str, count: str, half: str | None, word: str, late_half: str | None) -> tuple[float, str]:
    return _sign(side) * (amount(count) + (0.5 if half or late_half else 0)), unit(word)


def _away(side: str, *words: str) -> list[Part]:
    return [offsets.away(*(_length(side, *words[at : at + 4]) for at in range(0, len(words), 4) if words[at]))]


def _leaning_weekday(word: str, name: str) -> list[Part]:
    part = weekday(name)
    if word in ("next", "following"):
        next_week = offsets.calendar_unit(1, "week")
        return [leaning(part, 1)._replace(pick=lambda now: part.pick(next_week.pick(now)))]
    return [leaning(part, _sign(word))]


def _leaning_date(word: str, name: str, number: str) -> list[Part]:
    date = day(number)._replace(pick=lambda year: day(number).pick(month(name).pick(year)), anchor="year")
    return [leaning(date, _sign(word))]


def _leaning_unit(article: str | None, word: str, name: str) -> list[Part]:
    if word.endswith("past") or (article and word == "last" and name != "century") or name == "hour":
        return [offsets.window(_sign(word), unit(name))]
    return [offsets.calendar_unit(_sign(word), unit(name))]


def rules() -> list[Rule]:
    return [*_named_times(), *_leaning_times(), *_counted_times(), *_times_beside_others()]


def _named_times() -> list[Rule]:
    days = {"yesterday": -1, "today": 0}
    initials = {"y": "year", "q": "quarter", "m": "month"}
    return [
        (r"(yesterday|today|tomorrow|tmrw?)\b", lambda w: [offsets.calendar_unit(days.get(w, 1), "day")]),
        (r"(?:right now|just now|at th(?:e|is) moment)\b", lambda: [offsets.present()]),
        (r"now\b", lambda: [weak(offsets.present())]),
        (rf"{THE}day (before yesterday|after tomorrow)\b", lambda w: [offsets.calendar_unit(2 * _sign(w), "day")]),
        (
            rf"{THE}{_CALENDAR_UNIT} (before last|after next)\b(?! (?:week|month|year|{SURE_WEEKDAY}))",
            lambda u, w: [offsets.calendar_unit(2 * _sign(w), u)],
        ),
        (r"(year|quarter|month|week)[-\s]to[-\s]date\b", lambda u: [offsets.to_date(u)]),
        (r"([yqm])td\b", lambda initial: [offsets.to_date(initials[initial])]),
        (rf"(?:earlier|so far) this {_CALENDAR_UNIT}", lambda u: [offsets.to_date(u)]),
        (rf"later this {_CALENDAR_UNIT}", lambda u: [offsets.rest_of(u)]),
        (
            rf"{THE}(?:rest|remainder) of (?:the |this |my |to)(day|week|month|quarter|year)\b",
            lambda u: [offsets.rest_of(u)],
        ),
        (r"(year|quarter|month)[-\s]end\b", lambda u: [offsets.calendar_unit(0, u), dates.third(2)]),
        (
            rf"(?=the\b){after('in for during')}the {_CALENDAR_UNIT}{STOP}(?! (?:of|to|when)\b|~[-\d])",
            lambda u: [offsets.calendar_unit(0, u)],
        ),
        (r"eod\b", lambda: [offsets.calendar_unit(0, "day")]),
        (
            rf"(?<=of\s){THE}(day|week|month|quarter|year)\b(?! of| \d)",
            lambda u: [weak(offsets.calendar_unit(0, u))],
        ),
    ]


def _leaning_times() -> list[Rule]:
    return [
        (
            rf"(the )?{_LEAN} (?:calendar |fiscal )?"
            r"(week|fortnight|month|quarter|year|decade|century|hour|(?:business|working) day)\b",
            _leaning_unit,
        ),
        (rf"{THE}(previous|next|following) day\b", lambda w: [offsets.calendar_unit(_sign(w), "day")]),
        (rf"{_LEAN} {WEEKDAY}", _leaning_weekday),
        (rf"(?!this may\b(?!{STOP})){_LEAN} {MONTH}(?!\.?~\d{{4}})", lambda w, m: [leaning(month(m), _sign(w))]),
        (rf"{_LEAN} {MONTH}\.? {DAY}{NO_AMOUNT}", _leaning_date),
        (rf"{_LEAN} {SEASON}", lambda w, s: [leaning(season(s), _sign(w))]),
        (rf"{_LEAN} ({ENGLISH_NAMES})\b", lambda w, name: [leaning(english_holiday(name), _sign(w))]),
        (rf"(?:this time|{THE}same day) (last|next) {_CALENDAR_UNIT}", lambda w, u: [offsets.away((_sign(w), u))]),
    ]


def _counted_times() -> list[Rule]:
    return [
        (
            rf"within {_LENGTH}(?! (?:of|after|before|from)\b)",
            lambda *words: [offsets.window(*_length("next", *words))],
        ),
        (rf"{_LENGTHS} (ago|earlier|back|later|hence|from now|from today)\b", lambda *g: _away(g[-1], *g[:-1])),
        (
            rf"in (?:about |around )?{_LENGTHS}(?! (?:ago|of|before|after|from)\b)(?:'? time\b)?",
            lambda *words: _away("later", *words),
        ),
        (
            rf"{THE}(last|past|previous|prior|preceding|next|coming|upcoming|following) {_LENGTH}",
            lambda w, *words: [offsets.window(*_length(w, *words), today=False)],
        ),
    ]


def _times_beside_others() -> list[Rule]:
    return [
        (
            rf"(?<!\bfor\s){_LENGTH} (before|prior to|after|from)\b",
            lambda *g: [offsets.moved(*_length(g[-1], *g[:-1]))],
        ),
        (
            r"the (day|night|week|month|quarter|year) (before|prior to|after|following)\b",
            lambda u, w: [offsets.adjoining(_sign(w), unit(u))],
        ),
        (rf"the {WEEKDAY} (before|after)\b", lambda d, w: [offsets.nearest(weekday(d), _sign(w))]),
        (rf"{THE}(week|month) (?:of|commencing|beginning|starting)\b", lambda u: [offsets.surrounding(u)]),
    ]
