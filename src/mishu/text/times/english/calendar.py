"""English words for places in the calendar: "7 May", "Friday", "the third quarter", "the end of", "Easter"."""

from mishu.text.times import dates
from mishu.text.times.english.words import (
    COUNT,
    DAY,
    MONTH,
    NTH,
    SEASON,
    SHORT_MONTH,
    STOP,
    SURE_MONTH,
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
from mishu.text.times.numerals import CARDINAL, amount, number
from mishu.text.times.parts import Part, between, weak
from mishu.text.times.rules import NO_AMOUNT, YEAR, Rule, after, not_after, nothing

_TO = "~(?:-|to|through|thru|until|till|and)~"
_OF = rf"(?: of\b| in(?= (?:{SURE_MONTH}|march|may|{YEAR}|q[1-4]|(?:this|next|last) (?:month|year))))"
_IN = after("in of since during until till by before after for from through around")
_NO_CLOCK = r"(?!:\d|~[ap]\.?m\b)"
_ANNUAL = "sales|revenues?|budget|profits?|results|report|figures|annual|season|vs"


def _year(figures: str) -> Part:
    return dates.year(int(figures))


def _days(name: str, first: str, last: str) -> list[Part]:
    return [month(name), between(day(first), day(last))] if number(first) < number(last) else [month(name), day(first)]


def _third(word: str) -> Part:
    return dates.third(0 if word.startswith(("early", "begin", "start")) else 1 if word.startswith("mid") else 2)


def rules() -> list[Rule]:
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
