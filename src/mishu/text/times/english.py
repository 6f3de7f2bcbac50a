"""The English words for times. Their parts come in any order."""

from mishu.text.times import dates, offsets
from mishu.text.times.clock import clock, daypart
from mishu.text.times.figures import MERIDIEM
from mishu.text.times.holidays import ENGLISH_NAMES, english_holiday
from mishu.text.times.numerals import CARDINAL, ORDINAL, amount, number
from mishu.text.times.parts import Part, between, leaning, weak
from mishu.text.times.rules import NO_AMOUNT, YEAR, Rule, after, not_after, nothing

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_SEASONS = {"spring": 0, "summer": 1, "autumn": 2, "fall": 2, "winter": 3}
_UNITS = {"min": "minute", "hou": "hour", "hr": "hour", "hrs": "hour", "day": "day", "bus": "workday", "wor": "workday"}
_UNITS |= {"wee": "week", "for": "fortnight", "mon": "month", "qua": "quarter", "yea": "year", "dec": "decade"}
_UNITS |= {"cen": "century", "nig": "day", "yr": "year", "yrs": "year"}
_BACK = ("last", "past", "previous", "prior", "preceding", "before", "ago", "earlier", "back")

# What may follow a date, as opposed to the noun in "the 5th floor" or the verb in "may help".
_STOP = (
    r"(?=~(?:$|[^\sa-z])| (?:at|in|on|of|to|and|or|for|from|until|till|through|by|with|when|but|so|if|around|is|was"
    r"|i|we|he|she|they|this|next|last|please|then|because|morning|afternoon|evening|night)\b)"
)
_SURE_MONTH = "january|february|april|june|july|august|september|october|november|december"
_SHORT_MONTH = r"(?:jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec)(?![a-z])"
_MONTH = rf"((?:{_SURE_MONTH}|march|may(?! (?:be|not|have|also|well)\b))(?![a-z])|{_SHORT_MONTH})"
_WEEKDAY = r"(?:mon|tues|wednes|thurs|fri|satur|sun)day\b"
_SHORT_WEEKDAY = r"(?:mon|tues?|weds?|thu(?:rs?)?|fri|sat|sun)\b"
_ANY_WEEKDAY = rf"({_WEEKDAY}|{_SHORT_WEEKDAY}|weekend\b)"
_SEASON = r"(spring|summer|autumn|fall|winter)\b"
_NTH = rf"(?:\d\d?(?:st|nd|rd|th)\b|{ORDINAL})"
_DAY = rf"({_NTH}|\d\d?(?![\da-z]))"
_UNIT = (
    r"(min(?:ute)?s?|hours?|hrs?|(?:business|work(?:ing)?)~days?|days?|weeks?|fortnights?|months?|quarters?|years?|yrs?"
    r"|decades?|century|centuries)\b"
)
_CALENDAR_UNIT = r"(week|fortnight|month|quarter|year|decade|century)\b"
_COUNT = rf"(\d{{1,3}}\.\d|\d{{1,4}}|{CARDINAL}|half an?|(?:a )?(?:couple(?: of)?|few)|several|an?\b)"
_LENGTH = rf"(?<![.,]){_COUNT}( and a half)?~{_UNIT}( and a half)?"
_THE = "(?:the )?"
_LEAN = r"(this past|this coming|last|past|previous|this|current|next|following|coming|upcoming)"
_TO = "~(?:-|to|through|thru|until|till|and)~"
_OF = rf"(?: of\b| in(?= (?:{_SURE_MONTH}|march|may|{YEAR}|q[1-4]|(?:this|next|last) (?:month|year))))"
_IN = after("in of since during until till by before after for from through around")
_HOUR = rf"(\d\d?|{CARDINAL})"
_DAYPART = r"(morning|afternoon|evening|night)\b"


def _unit(word: str) -> str:
    return _UNITS[word[:3]]


def _sign(word: str) -> int:
    return 0 if word in ("this", "current", "of") else -1 if any(back in word for back in _BACK) else 1


def _month(word: str) -> Part:
    return dates.month(_MONTHS.index(word[:3]) + 1)


def _weekday(word: str) -> Part:
    return dates.weekend() if word == "weekend" else dates.weekday(_WEEKDAYS.index(word[:3]))


def _day(word: str) -> Part:
    return dates.day(number(word))


def _daypart(word: str) -> Part:
    return daypart("evening" if word == "night" else word)


def _length(sign: int, count: str, half: str | None, unit: str, late_half: str | None) -> tuple[float, str]:
    return sign * (amount(count) + (0.5 if half or late_half else 0)), _unit(unit)


def _leaning_weekday(word: str, name: str) -> list[Part]:
    if word in ("next", "following"):
        following = offsets.calendar_unit(1, "week").pick
        part = _weekday(name)
        return [leaning(part, 1)._replace(pick=lambda now: part.pick(following(now)))]
    return [leaning(_weekday(name), _sign(word))]


def _leaning_unit(article: str | None, word: str, unit: str) -> list[Part]:
    if word.endswith("past") or (article and word == "last" and unit != "century") or unit == "hour":
        return [offsets.window(_sign(word), _unit(unit))]
    return [offsets.calendar_unit(_sign(word), _unit(unit))]


def _nth(word: str, unit: str) -> list[Part]:
    return [dates.nth(number(word), _unit(unit))]


def _nth_weekday(word: str, name: str) -> list[Part]:
    index = _weekday(name).weekday
    return [dates.nth_weekend(number(word)) if index is None else dates.nth_weekday(number(word), index)]


def _past_the_hour(minutes: str, side: str, hour: str, meridiem: str | None) -> list[Part]:
    count = {"half": 30, "quarter": 15}.get(minutes) or number(minutes)
    return [clock(number(hour), -count if side == "to" else count, meridiem=meridiem)]


def _third(word: str) -> Part:
    return dates.third(0 if word.startswith(("early", "begin", "start")) else 1 if word.startswith("mid") else 2)


def rules() -> list[Rule]:
    return [*_date_rules(), *_offset_rules(), *_clock_rules()]


def _date_rules() -> list[Rule]:
    return [
        (rf"(?:every|each|good(?! friday)) (?:{_WEEKDAY}|weekend|morning|afternoon|evening|night)", nothing),
        (rf"({_SURE_MONTH}|{not_after('the a to will we they i protest')}march)\b", lambda m: [_month(m)]),
        (rf"(?=[adfjmnos]){_IN}{_MONTH}", lambda m: [_month(m)]),
        (rf"(march\b|{_SHORT_MONTH}|may\b{_STOP})", lambda m: [weak(_month(m))]),
        (
            rf"{_MONTH}\.?~[-/]?~{_THE}{_DAY}(?<!may\sfirst){NO_AMOUNT.replace('[.,:]', '[.:]')}(?!~[ap]m\b)",
            lambda m, d: [_month(m), _day(d)],
        ),
        (rf"{_MONTH} ({CARDINAL}|first){_STOP}", lambda m, d: [_month(m), _day(d)]),
        (rf"{_THE}{_DAY}(?: (?:day )?of |~[-/.]?~(?!may\b(?!{_STOP}))){_MONTH}", lambda d, m: [_month(m), _day(d)]),
        (rf"{after('on since until by')}{_THE}{_DAY} (may)\b", lambda d, m: [_month(m), _day(d)]),
        (
            rf"(\d\d?)(?:[-/]?){_MONTH}[-/]?({YEAR}|\d\d)\b(?!:)",
            lambda d, m, y: [dates.year(int(y)), _month(m), _day(d)],
        ),
        (rf"({YEAR})[-/]{_MONTH}[-/]{_DAY}", lambda y, m, d: [dates.year(int(y)), _month(m), _day(d)]),
        (rf"{_MONTH}[-/](\d\d?)[-/]({YEAR}|\d\d)\b", lambda m, d, y: [dates.year(int(y)), _month(m), _day(d)]),
        (rf"{_MONTH}[-/.]?~({YEAR})\b", lambda m, y: [dates.year(int(y)), _month(m)]),
        (
            rf"{_MONTH}\.? {_DAY}{_TO}{_THE}{_DAY}(?!:|~[ap]m\b|~(?:of )?{_MONTH}){NO_AMOUNT}",
            lambda m, a, b, _: [_month(m), between(_day(a), _day(b))] if number(a) < number(b) else [],
        ),
        (
            rf"{_THE}{_DAY}{_TO}{_THE}{_DAY} (?:of )?{_MONTH}",
            lambda a, b, m: [_month(m), between(_day(a), _day(b))] if number(a) < number(b) else [],
        ),
        (
            rf"{_THE}{_DAY}{_TO}{_THE}{_DAY}(?= (?:of )?(?:this|next|last) month)",
            lambda a, b: [between(_day(a), _day(b))],
        ),
        (
            rf"(?:the (?=\d)|{after('on')}(?:the |(?=\d)))({_NTH}){_STOP}(?! of (?!(?:this|next|last|the) month))",
            lambda d: [_day(d)],
        ),
        (rf"{_THE}({_NTH}){_STOP}", lambda d: [weak(_day(d))]),
        (rf"(?<=day\s){_THE}(\d\d?)\b{_STOP}(?![:/-]|~(?:to|[ap]m)\b){NO_AMOUNT}", lambda d: [weak(_day(d))]),
        (rf"({_WEEKDAY}|(?<=the\s)weekend\b)", lambda d: [_weekday(d)]),
        (rf"{after('on by until')}({_SHORT_WEEKDAY})", lambda d: [_weekday(d)]),
        (
            rf"({_SHORT_WEEKDAY}(?<!sat)(?<!sun)|(?:sat|sun)\b(?! (?:at|in|on)\b)|weekend\b)",
            lambda d: [weak(_weekday(d))],
        ),
        (rf"{_LEAN} {_ANY_WEEKDAY}", _leaning_weekday),
        (rf"{_LEAN} (?!may\b(?<=this\smay)(?!{_STOP})){_MONTH}(?!\.?~\d)", lambda w, m: [leaning(_month(m), _sign(w))]),
        (rf"{_LEAN} {_SEASON}", lambda w, s: [leaning(dates.season(_SEASONS[s]), _sign(w))]),
        (
            rf"{after('in during over since until by')}{_THE}{_SEASON}(?! of (?!\d|last|this|next))",
            lambda s: [dates.season(_SEASONS[s])],
        ),
        (rf"{_SEASON}(?<!fall)|(fall)(?= (?:of )?\d{{4}})", lambda s, fall: [weak(dates.season(_SEASONS[s or fall]))]),
        (rf"(?=[12]){_IN}({YEAR})(?![\da-z]|[-/]\d){NO_AMOUNT}", lambda y: [dates.year(int(y))]),
        (
            rf"(?:{_THE}(?:calendar |fiscal )?year (?:of )?|[fc]y~)([12]\d{{3}}|(?<=y)\d\d)\b",
            lambda y: [dates.year(int(y))],
        ),
        (r"'(\d\d)\b(?!')", lambda y: [weak(dates.year(int(y)))]),
        (r"(?:the '?|(?=\d{4}))((?:1\d|20)?\d0)'?s\b", lambda y: [dates.year(int(y), "decade")]),
        (rf"{_THE}({_NTH}) century\b", lambda n: [dates.year(max(number(n), 2) * 100 - 100, "century")]),
        (rf"{_THE}(first|second|third|fourth|1st|2nd|3rd|4th) quarter\b", lambda n: [dates.quarter(number(n))]),
        (rf"{_THE}(first|1st|second|2nd|last|latter) half{_OF}", lambda n: [dates.half_of(n not in ("first", "1st"))]),
        (rf"week (?:number |#)?(\d\d?)\b{NO_AMOUNT}", lambda n: [dates.week_number(int(n))]),
        (rf"{_THE}({_NTH}|last|final) {_UNIT}{_OF}", _nth),
        (rf"{_THE}({_NTH}|last|final) {_ANY_WEEKDAY}{_OF}", _nth_weekday),
        (
            rf"{_THE}(first|last|final) {_COUNT} {_UNIT}{_OF}",
            lambda w, n, unit: [dates.outermost(number(w) * int(amount(n)), _unit(unit))],
        ),
        (rf"(?:{_THE}(beginning|start|middle|end) of\b|(early|mid|late)\b(?: in\b)?)", lambda a, b: [_third(a or b)]),
        (
            r"(early|mid|late)[-\s](may|fall)\b",
            lambda w, name: [_month(name) if name == "may" else dates.season(2), _third(w)],
        ),
        (r"(year|quarter|month)[-\s]end\b", lambda unit: [offsets.calendar_unit(0, unit), dates.third(2)]),
        (rf"({ENGLISH_NAMES})\b", lambda name: [english_holiday(name)]),
        (rf"{_LEAN} ({ENGLISH_NAMES})\b", lambda w, name: [leaning(english_holiday(name), _sign(w))]),
    ]


def _offset_rules() -> list[Rule]:
    days = {"yesterday": -1, "today": 0}
    return [
        (r"(yesterday|today|tomorrow|tmrw?)\b", lambda w: [offsets.calendar_unit(days.get(w, 1), "day")]),
        (r"(?:right )?now\b", lambda: [weak(offsets.present())]),
        (rf"{_THE}day (before yesterday|after tomorrow)\b", lambda w: [offsets.calendar_unit(2 * _sign(w), "day")]),
        (
            rf"{_THE}{_CALENDAR_UNIT} (before last|after next)\b(?! (?:week|month|year|{_WEEKDAY}))",
            lambda unit, w: [offsets.calendar_unit(2 * _sign(w), _unit(unit))],
        ),
        (
            rf"(the )?{_LEAN} (?:calendar |fiscal )?(week|fortnight|month|quarter|year|decade|century|hour(?<!this\shour)|(?:business|working) day)\b",
            _leaning_unit,
        ),
        (rf"{_THE}(previous|next|following) day\b", lambda w: [offsets.calendar_unit(_sign(w), "day")]),
        (
            r"(?<=of\s)the (day\b|week\b|month\b|quarter\b|year\b)(?! of| \d)",
            lambda unit: [weak(offsets.calendar_unit(0, _unit(unit)))],
        ),
        (
            rf"{_LENGTH} (ago|earlier|back|later|hence|from now|from today)\b",
            lambda *g: [offsets.away(*_length(_sign(g[-1]), *g[:-1]))],
        ),
        (
            rf"in (?:about |around )?{_LENGTH}(?! (?:ago|of|before|after|from)\b)(?:'? time\b)?",
            lambda *g: [offsets.away(*_length(1, *g))],
        ),
        (rf"{_LENGTH} (before|prior to|after|from)\b", lambda *g: [offsets.moved(*_length(_sign(g[-1]), *g[:-1]))]),
        (
            rf"{_THE}(last|past|previous|prior|preceding|next|coming|upcoming|following) {_LENGTH}",
            lambda w, *g: [offsets.window(*_length(_sign(w), *g), today=w in ("last", "past"))],
        ),
        (
            r"the (day\b|night\b|week\b|month\b|quarter\b|year\b) (before|prior to|after|following)\b",
            lambda unit, w: [offsets.adjoining(_sign(w), _unit(unit))],
        ),
        (rf"the {_ANY_WEEKDAY} (before|after)\b", lambda d, w: [offsets.nearest(_weekday(d), _sign(w))]),
        (rf"{_THE}(week|month) (?:of|commencing|beginning|starting)\b", lambda unit: [offsets.surrounding(unit)]),
        (r"(year|quarter|month|week)[-\s]to[-\s]date\b", lambda unit: [offsets.to_date(unit)]),
        (r"([yqm])td\b", lambda w: [offsets.to_date({"y": "year", "q": "quarter", "m": "month"}[w])]),
        (
            rf"{_THE}(?:rest|remainder) of (?:the |this |my |to)(day|week|month|quarter|year)\b",
            lambda unit: [offsets.rest_of(unit)],
        ),
    ]


def _clock_rules() -> list[Rule]:
    return [
        (rf"this {_DAYPART}|tonight\b", lambda w: [offsets.calendar_unit(0, "day"), _daypart(w or "night")]),
        (r"last (night|evening)\b", lambda w: [offsets.calendar_unit(-1, "day"), _daypart(w)]),
        (_DAYPART, lambda w: [weak(_daypart(w))]),
        (r"(?:12~)?(noon|midday|midnight)\b", lambda w: [clock(24 if w == "midnight" else 12, exact=True)]),
        (rf"{_HOUR}~o'?~clock\b(?:~{MERIDIEM})?", lambda h, ap: [clock(number(h), meridiem=ap)]),
        (
            rf"({CARDINAL})(?: ({CARDINAL}))?~{MERIDIEM}",
            lambda h, m, ap: [clock(number(h), m and number(m), meridiem=ap)],
        ),
        (
            rf"(?:a )?(half|quarter|(?:\d\d?|{CARDINAL})(?= past)) (past|to) {_HOUR}\b(?:~{MERIDIEM}|{_STOP})",
            _past_the_hour,
        ),
        (
            rf"(?:{after('at around')}|(?=\w{{1,6}} (?:in the|at|this) {_DAYPART.replace('(', '(?:')})){_HOUR}(?: (fifteen|thirty|forty[-\s]five))?\b{_STOP}(?! of\b|[/-]\d){NO_AMOUNT}",
            lambda h, m: [weak(clock(number(h), m and number(m)))] if number(h) <= 24 else [],
        ),
        (
            rf"(?<=from\s)(\d\d?)~(?:to|-|until|till)~(\d\d?)\b{_STOP}{NO_AMOUNT}",
            lambda a, b: [weak(between(clock(int(a)), clock(int(b))))],
        ),
    ]
