"""Chinese words for places in the calendar: 2025年, 第三季度, 29日, 周五, 月底, 中秋节."""

from mishu.text.times import dates
from mishu.text.times.chinese.words import DAYPART, FRESH, SMALL, TO, UNITS, WEEK, WEEKDAY, weekday
from mishu.text.times.holidays import CHINESE_NAMES, holiday
from mishu.text.times.numerals import HAN_DIGIT, HAN_NUMBER, number
from mishu.text.times.parts import Part, between, weak
from mishu.text.times.rules import YEAR, Rule, nothing

_THIRDS = {"初": 0, "上旬": 0, "中": 1, "中旬": 1, "底": 2, "末": 2, "下旬": 2, "终": 2}
_THIRD = "(初(?![中级步次])|底(?![薪价])|末|中(?![旬午秋国心间奖了标文学央层小考]))"
_NTH = rf"(?:第~{SMALL}~|最后一)"
_DAY = "(?:日(?![元本语均内游])|号(?![线楼门房馆厅床位店车桌窗机码院文令选球电仓会]))"
_NO_ADDRESS = "(?<![a-z路街巷道弄楼栋#])"


def _year(words: str) -> Part:
    return dates.year(number(words))


def _month(words: str) -> Part:
    return dates.month(number(words))


def _quarter(words: str) -> Part:
    return dates.quarter(number(words))


def _day(words: str) -> Part:
    return dates.day(number(words))


def _ordinal(words: str | None) -> int:
    return number(words) if words else -1


def _third(word: str, cycle: str | None = None) -> list[Part]:
    return [dates.third(_THIRDS[word])._replace(anchor=cycle)]


def rules() -> list[Rule]:
    return [*_years_and_months(), *_days(), *_pieces()]


def _years_and_months() -> list[Rule]:
    return [
        (rf"(?:农历|阴历)~{SMALL}月(?:初?{SMALL}[日号]?)?|[正腊]月初?{SMALL}|{SMALL}月初{HAN_NUMBER}", nothing),
        (rf"每个?(?:{WEEK}[一二三四五六日天末]|年的?{SMALL}月(?:{SMALL}[日号])?|月的?{SMALL}[日号])", nothing),
        (rf"{FRESH}([12]\d{{3}}|[一二]{HAN_DIGIT}{{3}}|0\d|[零〇九]{HAN_DIGIT})~财?年度?", lambda y: [_year(y)]),
        (
            rf"{FRESH}(\d\d|[一二八]{HAN_DIGIT})年(?=~(?:{SMALL}~月|[上下]半年|第?[一二三四1-4]季度|q[1-4]|[初底末]))",
            lambda y, _: [_year(y)],
        ),
        (rf"{FRESH}(?<![a-z])({YEAR})(?=的?(?:全年|销|营|收入|利润|业绩|预算))", lambda y: [_year(y)]),
        (rf"{FRESH}({YEAR})~[到至]~({YEAR})~年度?", lambda a, b: [between(_year(a), _year(b))] if a < b else []),
        (rf"{FRESH}([二两]千零{HAN_NUMBER})年", lambda y: [_year(y)]),
        # Nothing lasts 87 years in an office, and 从17年 starts a year, but 17年 alone is a length.
        (rf"{FRESH}([7-9][1-8]|(?<=[从自于])\d\d)年(?![级代内以之前后])", lambda y: [_year(y)]),
        (rf"(?<=[在从自于])({YEAR})(?=[的到至,。]|$)", lambda y: [_year(y)]),
        (rf"{FRESH}{SMALL}世纪", lambda n: [dates.century(number(n))]),
        (rf"{FRESH}((?:1\d|20)?\d0|[二三四五六七八九]十)年代", lambda n: [dates.year(number(n), "decade")]),
        (r"([上下])个?半年", lambda w: [dates.half(1 + (w == "下"))]),
        (r"(?<![\d十每])(?:第~)?([一二三四1-4])~季度", lambda n: [_quarter(n)]),
        (rf"第?([一二三1-3]){TO}第?([二三四2-4])季度", lambda a, b: [between(_quarter(a), _quarter(b))]),
        (r"([春夏秋冬])[天季]", lambda w: [dates.season("春夏秋冬".index(w))]),
        (rf"{FRESH}{SMALL}~月(?![饼亮球])份?", lambda n: [_month(n)]),
        (rf"{FRESH}元月份?", lambda: [dates.month(1)]),
        (rf"{FRESH}{SMALL}{TO}{SMALL}~月份?", lambda a, b: [between(_month(a), _month(b))]),
    ]


def _days() -> list[Rule]:
    return [
        (
            rf"{FRESH}{SMALL}月{SMALL}(?=$|[\s,。?!;到至的去回来是有我在那-]|{DAYPART})(?!~[到至-]~{SMALL}~[日号])",
            _month_and_day,
        ),
        (rf"{FRESH}{_NO_ADDRESS}(\d\d?|{HAN_NUMBER}(?=号)|[二三]?十{HAN_DIGIT}?)~{_DAY}", lambda n: [_day(n)]),
        (rf"(?<=月){SMALL}~[日号]", lambda n: [_day(n)]),
        (rf"{FRESH}{SMALL}~[日号](?![元线楼])", lambda n: [weak(_day(n))]),
        (rf"{FRESH}{SMALL}{TO}{SMALL}~{_DAY}", lambda a, b: [between(_day(a), _day(b))]),
        (rf"(?<![一两几]){WEEK}{WEEKDAY}", lambda d: [weekday(d)]),
        (
            rf"{WEEK}([一二三四五]){TO}([二三四五六日])(?![点月号十])",
            lambda a, b: [between(weekday(a), weekday(b))],
        ),
        (rf"{FRESH}({'|'.join(CHINESE_NAMES)})节?(?![十点])", lambda name: [holiday(CHINESE_NAMES[name])]),
    ]


def _month_and_day(month: str, day: str, _: None) -> list[Part]:
    return [_month(month), _day(day)]


def _pieces() -> list[Rule]:
    return [
        (rf"{_NTH}个?{WEEK}{WEEKDAY}", lambda n, d: [dates.nth_weekday(_ordinal(n), weekday(d).weekday)]),
        (rf"{_NTH}个?(工作日|天|周|星期|礼拜|月|季度|年)", lambda n, unit: [dates.nth(_ordinal(n), UNITS[unit])]),
        (
            rf"(最后|头)~{SMALL}~个?(工作日|天|周|星期|月|季度|年)",
            lambda w, n, unit: [dates.outermost(number(n) * (1 if w == "头" else -1), UNITS[unit])],
        ),
        (r"([上下])半个?月", lambda w: [dates.half_of(w == "下")._replace(anchor="month")]),
        (r"([上中下]旬)", lambda w: _third(w, "month")),
        (rf"(?<=[年月周度纪代]){_THIRD}", _third),
        (rf"{FRESH}(?<![个几半青少])(年|月|季度?){_THIRD}", lambda unit, w: _third(w, UNITS[unit])),
    ]
