"""Chinese words that count from now or from another time: 昨天, 上个月, 三天后, 最近30天, 春节前一周."""

from mishu.text.times import dates, offsets
from mishu.text.times.chinese.words import DAYPARTS, FRESH, TO, UNITS, WEEK, WEEKDAY, weekday
from mishu.text.times.clock import daypart
from mishu.text.times.numerals import HAN_NUMBER, amount
from mishu.text.times.parts import RANK_OF, Part, Rank, above, between, weak
from mishu.text.times.periods import Period, shift
from mishu.text.times.rules import Rule, nothing

_STEPS = {"前": -2, "昨": -1, "去": -1, "今": 0, "明": 1, "后": 2}
_THIS = "(上{1,3}|下{1,3}|这|本|当前)"
_LENGTH = (
    rf"(\d{{1,3}}\.\d|\d{{1,4}}|{HAN_NUMBER}|半|几)~多?(个半|个多?)?~"
    r"(分钟|小时|钟头|工作日|天|日|周(?![年岁])|星期|礼拜|月|季度|年(?!级))(半)?"
)
# 2020年前 and 3月前 name a year and a month, and give no length.
_NO_DATE = rf"(?![12]\d{{3}}~年|(?:\d\d?|{HAN_NUMBER})~(?:月|日(?![之以]?后)))"
# 入职后三天 counts from an event, which is not now.
_UNATTACHED = r"(?:(?<![\u4e00-\u9fff])|(?<=[我你他她们在是的了看查询下计示比和与]))"
# Words whose last character would otherwise start a time: 马上周五, 以后天天, 目前年收入.
_OVERLAPS = (
    "马上|一下(?!午)|(?<![可所])以[上下前后](?=[天年日周月])|[之然最今]后(?=[天年])|[目之当提]前(?=[天年日])|过去(?=年)"
    "|(?<![比例假])如今|(?<!完)成本|[基根版]本"
)


def _length(count: str, measure: str | None, unit: str, half: str | None) -> tuple[float, str]:
    return amount(count) + (0.5 if half or measure == "个半" else 0), UNITS[unit]


def _named(word: str, unit: str, further: str = "") -> Part:
    step = _STEPS[word]
    return offsets.calendar_unit(step + len(further) * int(step / 2), unit)


def _adjacent(word: str, unit: str) -> Part:
    return offsets.calendar_unit(word.count("下") - word.count("上"), unit)


def _sign(side: str) -> int:
    return -1 if side == "前" else 1


def _away(*groups: str) -> list[Part]:
    *words, side = groups
    lengths = [_length(*words[index : index + 4]) for index in (0, 4) if words[index]]
    return [offsets.away(*((_sign(side) * size, unit) for size, unit in lengths))]


def _beside(side: str, *length: str) -> list[Part]:
    """今年前三个月 lies inside the year, 春节前三天 before the day, and 前三天 alone before today."""
    size, unit = _length(*length)
    sign, short = _sign(side), RANK_OF[unit] == Rank.CLOCK

    def pick(outer: Period) -> Period:
        if outer.start == outer.end:
            if unit == "quarter" and sign < 0:  # in reports, 前三季度 is January to September
                return dates.outermost(int(size), unit).pick(offsets.calendar_unit(0, "year").pick(outer))
            return offsets.window(sign * size, unit, today=False).pick(outer)
        if size % 1 or short:
            return offsets.moved(sign * size, unit).pick(outer)
        if shift(outer.start, int(size), unit) < outer.end:
            return dates.outermost(-sign * int(size), unit).pick(outer)
        return offsets.adjoining(sign * int(size), unit).pick(outer)

    rank = Rank.CLOCK_SHIFT if short else Rank.SHIFT
    return [Part(rank, pick, "now", above(rank))]


def _window(sign: int, today: bool, *length: str) -> list[Part]:
    size, unit = _length(*length)
    return [offsets.window(sign * size, unit, today=today)]


def _several(word: str, count: str, unit: str) -> list[Part]:
    """上两个月 is the two whole months before this one."""
    current = offsets.calendar_unit(0, UNITS[unit])
    beside = offsets.adjoining(int(amount(count)) * (1 if word == "下" else -1), UNITS[unit])
    return [current, beside]


def rules() -> list[Rule]:
    return [(_OVERLAPS, nothing), *_named_times(), *_counted_times()]


def _named_times() -> list[Rule]:
    return [
        (r"(大{0,2})([前去今明后])年度?", lambda further, w: [_named(w, "year", further)]),
        (r"(大{0,2})([前昨今明后])(?:天|日(?!本)|儿个?)", lambda further, w: [_named(w, "day", further)]),
        (r"([昨今明前])(早|晨|晚|夜)上?", lambda w, part: [_named(w, "day"), daypart(DAYPARTS[part])]),
        (r"([今去])([春夏秋冬])", lambda y, w: [_named(y, "year"), dates.season("春夏秋冬".index(w))]),
        (r"([前去明后])年的?(?:今[天日]|这个?时候)", lambda w: [offsets.away((_STEPS[w], "year"))]),
        (r"本日", lambda: [offsets.calendar_unit(0, "day")]),
        (r"此刻", lambda: [offsets.present()]),
        (r"现在|目前", lambda: [weak(offsets.present())]),
        (
            rf"{_THIS}(?:~[一1]~)?个?(周(?![年围边期])|星期|礼拜|月(?![饼亮球])|季度|年(?![级纪龄轻头])|世纪|工作日)[份度]?",
            lambda w, unit: [_adjacent(w, UNITS[unit])],
        ),
        (r"当(月|周(?![一二三四五六日末])|季度?)", lambda unit: [offsets.calendar_unit(0, UNITS[unit])]),
        (rf"{_THIS}一?个?{WEEK}{WEEKDAY}", lambda w, d: [_adjacent(w, "week"), weekday(d)]),
        (r"(?:今|本|这个?)(年|月|周|天)的?(?:晚些时候|剩[余下]的?时间)", lambda unit: [offsets.rest_of(UNITS[unit])]),
        (
            rf"{_THIS}个?{WEEK}([一二三四五]){TO}([二三四五六日])(?![点月号十])",
            lambda w, first, last: [_adjacent(w, "week"), between(weekday(first), weekday(last))],
        ),
        (r"[本今]?(年|月|季度?)初(?:至今|以来|到现在)", lambda unit: [offsets.to_date(UNITS[unit])]),
        (rf"(?:那|所在的?)一?个?({WEEK}|月)", lambda unit: [offsets.surrounding(UNITS[unit])]),
        (rf"[之以]?([前后])的那?一?个?{WEEK}{WEEKDAY}", lambda w, d: [offsets.nearest(weekday(d), _sign(w))]),
    ]


def _counted_times() -> list[Rule]:
    length = _NO_DATE + _LENGTH
    return [
        (rf"{FRESH}{length}(?:[零又]?{length})?~[之以]?([前后])", _away),
        (rf"{_UNATTACHED}([前后])的?~{length}", _beside),
        (rf"(?<![提推延])[之以]?([前后])的?~{length}", lambda *words: [weak(part) for part in _beside(*words)]),
        (
            rf"(最近|过去|近)的?这?~{_LENGTH}(?<!\d{{4}}年)(?:[以之]?[内来])?",
            lambda w, *words: _window(-1, w != "过去", *words),
        ),
        (rf"{FRESH}{length}(?:以来|来(?=[,的我]))", lambda *words: _window(-1, True, *words)),
        (rf"这(?!一){length}", lambda *words: _window(-1, True, *words)),
        (rf"(?:未来|今后|接下来)的?~{length}(?:[以之]?内)?", lambda *words: _window(1, False, *words)),
        (rf"{FRESH}(?<![后起前每]){length}[以之]?内", lambda *words: _window(1, True, *words)),
        (rf"再过~{length}", lambda *words: [offsets.away(_length(*words))]),
        (r"([上下])([两三2-6])个?(周|星期|月(?<=个月)|季度)(?![的]?[班课学雨])", _several),
    ]
