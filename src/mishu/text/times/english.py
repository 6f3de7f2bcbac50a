"""The English words for times. Their parts come in any order."""

from mishu.text.times import dates
from mishu.text.times.dates import clock, daypart
from mishu.text.times.holidays import ENGLISH_NAMES, english_holiday
from mishu.text.times.parts import TimePart, between, leaning, weak
from mishu.text.times.rules import (
    CARDINAL,
    MERIDIEM,
    NO_AMOUNT,
    ORDINAL,
    YEAR,
    Rule,
    after,
    amount,
    not_after,
    nothing,
    number,
)


def rules() -> list[Rule]:
    return [*_calendar_rules(), *_relative_rules(), *_hour_rules()]


_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_SEASONS = {"spring": 0, "summer": 1, "autumn": 2, "fall": 2, "winter": 3}
_UNITS = {"mi": "minute", "ho": "hour", "hr": "hour", "da": "day", "ni": "day", "bu": "workday", "wo": "workday"}
_UNITS |= {"we": "week", "fo": "fortnight", "mo": "month", "qu": "quarter", "ye": "year", "yr": "year"}
_UNITS |= {"de": "decade", "ce": "century"}

# What may follow a date, as opposed to the noun in "the 5th floor" or the verb in "may help".
STOP = (
    r"(?=~(?:$|[^\sa-z])| (?:at|in|on|of|to|and|or|for|from|until|till|through|by|with|when|but|so|if|around|is|was"
    r"|i|we|he|she|they|this|next|last|today|tomorrow|tonight|please|then|because|morning|afternoon|evening|night)\b)"
)
THE = "(?:the )?"
SURE_MONTH = "january|february|april|june|july|august|september|october|november|december"
SHORT_MONTH = r"(?:jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec)(?![a-z])"
MONTH = rf"((?:{SURE_MONTH}|march|may(?! (?:be|not|have|also|well)\b))(?![a-z])|{SHORT_MONTH})"
SURE_WEEKDAY = r"(?:(?:mon|tues|wednes|thurs|fri|satur|sun)day|tues?|thu(?:rs?)?|fri)\b"
WEEKDAY = rf"({SURE_WEEKDAY}|(?:mon|weds?|sat|sun|weekend)\b)"
SEASON = r"(spring|summer|autumn|fall|winter)\b"
NTH = rf"(?:\d\d?(?:st|nd|rd|th)\b|{ORDINAL})"
DAY = rf"({NTH}|\d\d?(?![\da-z]))"
UNIT = (
    r"(min(?:ute)?s?|hours?|hrs?|(?:business|work(?:ing)?)~days?|days?|weeks?|fortnights?|months?|quarters?|years?|yrs?"
    r"|decades?|century|centuries)\b"
)
COUNT = rf"(\d{{1,3}}\.\d|\d{{1,4}}|{CARDINAL}|half an?|a half|(?:a )?(?:couple(?: of)?|few)|several|an?\b)"


def unit(word: str) -> str:
    return _UNITS[word[:2]]


def month(word: str) -> TimePart:
    return dates.month(_MONTHS.index(word[:3]) + 1)


def season(word: str) -> TimePart:
    return dates.season(_SEASONS[word])


def weekday(word: str) -> TimePart:
    return dates.weekend() if word == "weekend" else dates.weekday(_WEEKDAYS.index(word[:3]))


def day(word: str) -> TimePart:
    return dates.day(number(word))


_TO = "~(?:-|to|through|thru|until|till|and)~"
_OF = rf"(?: of\b| in(?= (?:{SURE_MONTH}|march|may|{YEAR}|q[1-4]|(?:this|next|last) (?:month|year))))"
_IN = after("in of since during until till by before after for from through around")
_NO_CLOCK = r"(?!:\d|~[ap]\.?m\b)"
_ANNUAL = "sales|revenues?|budget|profits?|results|report|figures|annual|season|vs"


def _year(figures: str) -> TimePart:
    return dates.year(int(figures))


def _days(name: str, first: str, last: str) -> list[TimePart]:
    return [month(name), between(day(first), day(last))] if number(first) < number(last) else [month(name), day(first)]


def _third(word: str) -> TimePart:
    return dates.third(0 if word.startswith(("early", "begin", "start")) else 1 if word.startswith("mid") else 2)


def _calendar_rules() -> list[Rule]:
    return [*_years(), *_months(), *_dates(), *_days_alone(), *_pieces()]


def _years() -> list[Rule]:
    return [
        (rf"(?=[12]){_IN}({YEAR})(?![\da-z]|[-/]\d){NO_AMOUNT}", lambda y: [_year(y)]),
        (rf"({YEAR})(?='s\b| (?:{_ANNUAL})\b(?<!2000\ssales))", lambda y: [_year(y)]),
        (rf"(?:{THE}(?:calendar |fiscal )?year (?:of )?|[fc]y~)([12]\d{{3}}|(?<=y)\d\d)\b", lambda y: [_year(y)]),
        (r"'(\d\d)\b(?!')", lambda y: [weak(_year(y))]),
        (
            rf"(nineteen|twenty) (?:oh |hundred (?:and )?)?({CARDINAL})",
            lambda century, y: [weak(dates.year(100 * number(century) + number(y)))],
        ),
        (rf"two thousand (?:and )?({CARDINAL}){NO_AMOUNT}", lambda y: [weak(dates.year(2000 + number(y)))]),
        (r"(?:the '?|(?=\d{4}))((?:1\d|20)?\d0)'?s\b", lambda y: [dates.year(int(y), "decade")]),
        (rf"{THE}({NTH}) century\b", lambda n: [dates.century(number(n))]),
    ]


def _months() -> list[Rule]:
    return [
        (rf"({SURE_MONTH}|(?=march){not_after('the a to will we they i protest')}march)\b", lambda m: [month(m)]),
        (rf"(?=[adfjmnos]){_IN}{MONTH}", lambda m: [month(m)]),
        (rf"(march\b|{SHORT_MONTH}|may\b{STOP})", lambda m: [weak(month(m))]),
        (rf"{MONTH}[-/.]?~({YEAR})\b{NO_AMOUNT}", lambda m, y: [_year(y), month(m)]),
        (
            rf"(?=[tsafw]){after('in during over since until by')}{THE}{SEASON}(?! of (?!\d|last|this|next))",
            lambda s: [season(s)],
        ),
        (rf"(?!fall\b(?! (?:of )?\d{{4}})){SEASON}", lambda s: [weak(season(s))]),
        (rf"{THE}(first|second|third|fourth|1st|2nd|3rd|4th) quarter\b", lambda n: [dates.quarter(number(n))]),
    ]


def _dates() -> list[Rule]:
    return [
        (
            rf"{MONTH}\.?~[-/]?~{THE}{DAY}(?<!may\sfirst)(?<!may\ssecond){_NO_CLOCK}(?:(?=,{YEAR})|{NO_AMOUNT})",
            lambda m, d: [month(m), day(d)],
        ),
        (rf"{MONTH} ({CARDINAL}|first|second){STOP}", lambda m, d: [month(m), day(d)]),
        (
            rf"(?<![$#]){THE}{DAY}(?: (?:day )?of |~[-/.]?~(?!may\b(?!{STOP}))){MONTH}",
            lambda d, m: [month(m), day(d)],
        ),
        (rf"(?=\d){after('on since until by')}{DAY} (may)\b", lambda d, m: [month(m), day(d)]),
        (rf"(\d\d?)[-/]?{MONTH}[-/]?({YEAR}|\d\d)\b(?!:)", lambda d, m, y: [_year(y), month(m), day(d)]),
        (rf"({YEAR})[-/]{MONTH}[-/]{DAY}", lambda y, m, d: [_year(y), month(m), day(d)]),
        (rf"{MONTH}[-/](\d\d?)[-/]({YEAR}|\d\d)\b", lambda m, d, y: [_year(y), month(m), day(d)]),
        (
            rf"{MONTH}\.? {DAY}{_TO}{THE}{DAY}{_NO_CLOCK}(?!~(?:of )?{MONTH}){NO_AMOUNT}",
            lambda m, first, last, _: _days(m, first, last),
        ),
        (rf"{THE}{DAY}{_TO}{THE}{DAY} (?:of )?{MONTH}", lambda first, last, m: _days(m, first, last)),
        (
            rf"{THE}{DAY}{_TO}{THE}{DAY}(?= (?:of )?(?:this|next|last) month)",
            lambda first, last: [between(day(first), day(last))],
        ),
    ]


def _days_alone() -> list[Rule]:
    return [
        (rf"(?:every|each) {WEEKDAY}", nothing),
        (
            rf"(?:the (?=\d)|(?<=\bon\s)(?:the |(?=\d)))({NTH}){STOP}(?! of (?!(?:this|next|last|the) month))",
            lambda d: [day(d)],
        ),
        (rf"(?<=\bon\s)the (\d\d?)\b{STOP}(?![-/]){NO_AMOUNT}", lambda d: [day(d)]),
        (rf"{THE}({NTH}){STOP}", lambda d: [weak(day(d))]),
        (rf"(?<=day\s){THE}(\d\d?)\b{STOP}(?![:/-]|~to\b){NO_AMOUNT}", lambda d: [weak(day(d))]),
        (rf"({SURE_WEEKDAY}|(?<=the\s)weekend\b)", lambda d: [weekday(d)]),
        (rf"(?=[mws]){after('on by until')}{WEEKDAY}", lambda d: [weekday(d)]),
        (rf"(?!s(?:at|un) (?:at|in|on)\b){WEEKDAY}", lambda d: [weak(weekday(d))]),
        (rf"({ENGLISH_NAMES})\b", lambda name: [english_holiday(name)]),
    ]


def _pieces() -> list[Rule]:
    return [
        (rf"{THE}(first|1st|second|2nd|last|latter) half{_OF}", lambda n: [dates.half_of(n not in ("first", "1st"))]),
        (rf"week (?:number |#)?(\d\d?)\b{NO_AMOUNT}", lambda n: [dates.week_number(int(n))]),
        (rf"(?!last \w{{1,7}} in\b){THE}({NTH}|last|final) {UNIT}{_OF}", lambda n, u: [dates.nth(number(n), unit(u))]),
        (rf"{THE}({NTH}|last|final) {WEEKDAY}{_OF}", lambda n, d: [dates.nth_weekday(number(n), weekday(d).weekday)]),
        (
            rf"{THE}(first|last|final) {COUNT} {UNIT}{_OF}",
            lambda w, n, u: [dates.outermost(number(w) * int(amount(n)), unit(u))],
        ),
        (rf"{THE}(beginning|start|middle|end) of\b", lambda w: [_third(w)]),
        (r"(early|mid|late)\b(?: in\b)?", lambda w: [_third(w)]),
        (r"(early|mid|late)[-\s](may|fall)\b", lambda w, name: [(month if name == "may" else season)(name), _third(w)]),
    ]


_HOUR = rf"(\d\d?|{CARDINAL})"
_DAYPART = r"(?:morning|afternoon|evening|night)\b"


def _daypart(word: str | None) -> TimePart:
    return daypart("evening" if word in ("night", None) else str(word))


def _clock(hour: str, minute: str | None, meridiem: str | None = None) -> TimePart:
    return clock(number(hour), number(minute) if minute else None, meridiem=meridiem)


def _around_the_hour(minutes: str, side: str, hour: str, meridiem: str | None) -> list[TimePart]:
    count = {"half": 30, "quarter": 15}.get(minutes) or number(minutes)
    return [clock(number(hour), -count if side == "to" else count, meridiem=meridiem)]


def _hour_rules() -> list[Rule]:
    return [
        (rf"this ({_DAYPART})|tonight\b", lambda w: [dates.calendar_unit(0, "day"), _daypart(w)]),
        (r"last (night|evening)\b", lambda w: [dates.calendar_unit(-1, "day"), _daypart(w)]),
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


_BACK = ("last", "past", "previous", "prior", "preceding", "before", "ago", "earlier", "back")
_LEAN = r"(this past|this coming|last|past|previous|this|current|next|following|coming|upcoming)"
_CALENDAR_UNIT = r"(week|fortnight|month|quarter|year|decade|century)\b"
_LENGTH = rf"(?<![.,]){COUNT}( and a half)?~{UNIT}( and a half)?"
_LENGTHS = _LENGTH + rf"(?:,? (?:and )?{_LENGTH})?" * 2


def _sign(word: str) -> int:
    return 0 if word in ("this", "current") else -1 if any(back in word for back in _BACK) else 1


def _length(side: str, count: str, half: str | None, word: str, late_half: str | None) -> tuple[float, str]:
    return _sign(side) * (amount(count) + (0.5 if half or late_half else 0)), unit(word)


def _away(side: str, *words: str) -> list[TimePart]:
    return [dates.away(*(_length(side, *words[at : at + 4]) for at in range(0, len(words), 4) if words[at]))]


def _leaning_weekday(word: str, name: str) -> list[TimePart]:
    part = weekday(name)
    if word in ("next", "following"):
        next_week = dates.calendar_unit(1, "week")
        return [leaning(part, 1)._replace(pick=lambda now: part.pick(next_week.pick(now)))]
    return [leaning(part, _sign(word))]


def _leaning_date(word: str, name: str, number: str) -> list[TimePart]:
    date = day(number)._replace(pick=lambda year: day(number).pick(month(name).pick(year)), anchor="year")
    return [leaning(date, _sign(word))]


def _leaning_unit(article: str | None, word: str, name: str) -> list[TimePart]:
    if word.endswith("past") or (article and word == "last" and name != "century") or name == "hour":
        return [dates.window(_sign(word), unit(name))]
    return [dates.calendar_unit(_sign(word), unit(name))]


def _relative_rules() -> list[Rule]:
    return [*_named_times(), *_leaning_times(), *_counted_times(), *_times_beside_others()]


def _named_times() -> list[Rule]:
    days = {"yesterday": -1, "today": 0}
    initials = {"y": "year", "q": "quarter", "m": "month"}
    return [
        (r"(yesterday|today|tomorrow|tmrw?)\b", lambda w: [dates.calendar_unit(days.get(w, 1), "day")]),
        (r"(?:right now|just now|at th(?:e|is) moment)\b", lambda: [dates.present()]),
        (r"now\b", lambda: [weak(dates.present())]),
        (rf"{THE}day (before yesterday|after tomorrow)\b", lambda w: [dates.calendar_unit(2 * _sign(w), "day")]),
        (
            rf"{THE}{_CALENDAR_UNIT} (before last|after next)\b(?! (?:week|month|year|{SURE_WEEKDAY}))",
            lambda u, w: [dates.calendar_unit(2 * _sign(w), u)],
        ),
        (r"(year|quarter|month|week)[-\s]to[-\s]date\b", lambda u: [dates.to_date(u)]),
        (r"([yqm])td\b", lambda initial: [dates.to_date(initials[initial])]),
        (rf"(?:earlier|so far) this {_CALENDAR_UNIT}", lambda u: [dates.to_date(u)]),
        (rf"later this {_CALENDAR_UNIT}", lambda u: [dates.rest_of(u)]),
        (
            rf"{THE}(?:rest|remainder) of (?:the |this |my |to)(day|week|month|quarter|year)\b",
            lambda u: [dates.rest_of(u)],
        ),
        (r"(year|quarter|month)[-\s]end\b", lambda u: [dates.calendar_unit(0, u), dates.third(2)]),
        (
            rf"(?=the\b){after('in for during')}the {_CALENDAR_UNIT}{STOP}(?! (?:of|to|when)\b|~[-\d])",
            lambda u: [dates.calendar_unit(0, u)],
        ),
        (r"eod\b", lambda: [dates.calendar_unit(0, "day")]),
        (
            rf"(?<=of\s){THE}(day|week|month|quarter|year)\b(?! of| \d)",
            lambda u: [weak(dates.calendar_unit(0, u))],
        ),
    ]


def _leaning_times() -> list[Rule]:
    return [
        (
            rf"(the )?{_LEAN} (?:calendar |fiscal )?"
            r"(week|fortnight|month|quarter|year|decade|century|hour|(?:business|working) day)\b",
            _leaning_unit,
        ),
        (rf"{THE}(previous|next|following) day\b", lambda w: [dates.calendar_unit(_sign(w), "day")]),
        (rf"{_LEAN} {WEEKDAY}", _leaning_weekday),
        (rf"(?!this may\b(?!{STOP})){_LEAN} {MONTH}(?!\.?~\d{{4}})", lambda w, m: [leaning(month(m), _sign(w))]),
        (rf"{_LEAN} {MONTH}\.? {DAY}{NO_AMOUNT}", _leaning_date),
        (rf"{_LEAN} {SEASON}", lambda w, s: [leaning(season(s), _sign(w))]),
        (rf"{_LEAN} ({ENGLISH_NAMES})\b", lambda w, name: [leaning(english_holiday(name), _sign(w))]),
        (rf"(?:this time|{THE}same day) (last|next) {_CALENDAR_UNIT}", lambda w, u: [dates.away((_sign(w), u))]),
    ]


def _counted_times() -> list[Rule]:
    return [
        (
            rf"within {_LENGTH}(?! (?:of|after|before|from)\b)",
            lambda *words: [dates.window(*_length("next", *words))],
        ),
        (rf"{_LENGTHS} (ago|earlier|back|later|hence|from now|from today)\b", lambda *g: _away(g[-1], *g[:-1])),
        (
            rf"in (?:about |around )?{_LENGTHS}(?! (?:ago|of|before|after|from)\b)(?:'? time\b)?",
            lambda *words: _away("later", *words),
        ),
        (
            rf"{THE}(last|past|previous|prior|preceding|next|coming|upcoming|following) {_LENGTH}",
            lambda w, *words: [dates.window(*_length(w, *words), today=False)],
        ),
    ]


def _times_beside_others() -> list[Rule]:
    return [
        (
            rf"(?<!\bfor\s){_LENGTH} (before|prior to|after|from)\b",
            lambda *g: [dates.moved(*_length(g[-1], *g[:-1]))],
        ),
        (
            r"the (day|night|week|month|quarter|year) (before|prior to|after|following)\b",
            lambda u, w: [dates.adjoining(_sign(w), unit(u))],
        ),
        (rf"the {WEEKDAY} (before|after)\b", lambda d, w: [dates.nearest(weekday(d), _sign(w))]),
        (rf"{THE}(week|month) (?:of|commencing|beginning|starting)\b", lambda u: [dates.surrounding(u)]),
    ]
