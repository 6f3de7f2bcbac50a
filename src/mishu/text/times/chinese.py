"""The Chinese words for times. Their parts run from large to small."""

from mishu.text.times import dates
from mishu.text.times.dates import clock, daypart
from mishu.text.times.holidays import CHINESE_NAMES, holiday
from mishu.text.times.parts import RANK_OF, Period, Rank, TimePart, above, between, shift, weak
from mishu.text.times.rules import HAN_DIGIT, HAN_NUMBER, YEAR, Rule, amount, nothing, number


def rules() -> list[Rule]:
    return [*_calendar_rules(), *_relative_rules(), *_hour_rules()]


UNITS = {"分钟": "minute", "小时": "hour", "钟头": "hour", "工作日": "workday", "天": "day", "日": "day", "周": "week"}
UNITS |= {"星期": "week", "礼拜": "week", "月": "month", "季度": "quarter", "季": "quarter", "年": "year"}
UNITS |= {"世纪": "century"}
DAYPARTS = {"凌晨": "dawn", "中午": "midday", "正午": "midday", "下午": "afternoon", "午后": "afternoon"}
DAYPARTS |= dict.fromkeys(("早上", "早晨", "清晨", "一早", "上午", "早", "晨"), "morning")
DAYPARTS |= dict.fromkeys(("晚上", "傍晚", "晚间", "夜里", "夜间", "夜晚", "深夜", "半夜", "晚", "夜"), "evening")

# A number starts here, and is not the tail of a longer one or an ordinal.
FRESH = r"(?<![\d.零〇一二两三四五六七八九十百千万第])"
SMALL = rf"(\d\d?|{HAN_NUMBER})"
TO = "~(?:到|至|-)~"
DAYPART = "|".join(word for word in DAYPARTS if len(word) > 1)
WEEK = "(?:周|星期|礼拜)"
# In 这周一共 and 下周三天 the numeral belongs to the next word.
WEEKDAY = (
    r"((?<=从周)一|一(?![共起直定般些样次]|天(?!气))|[二三四五六](?![个次]|天(?!气))|[1-7](?![\d个次天点:月号])"
    r"|日(?![程报均志])|天(?![气天])|末)"
)


def weekday(word: str) -> TimePart:
    return dates.weekend() if word == "末" else dates.weekday(6 if word in "日天" else number(word) - 1)


_THIRDS = {"初": 0, "上旬": 0, "中": 1, "中旬": 1, "底": 2, "末": 2, "下旬": 2, "终": 2}
_THIRD = "(初(?![中级步次])|底(?![薪价])|末|中(?![旬午秋国心间奖了标文学央层小考]))"
_NTH = rf"(?:第~{SMALL}~|最后一)"
_DAY = "(?:日(?![元本语均内游])|号(?![线楼门房馆厅床位店车桌窗机码院文令选球电仓会]))"
_NO_ADDRESS = "(?<![a-z路街巷道弄楼栋#])"


def _year(words: str) -> TimePart:
    return dates.year(number(words))


def _month(words: str) -> TimePart:
    return dates.month(number(words))


def _quarter(words: str) -> TimePart:
    return dates.quarter(number(words))


def _day(words: str) -> TimePart:
    return dates.day(number(words))


def _ordinal(words: str | None) -> int:
    return number(words) if words else -1


def _third(word: str, cycle: str | None = None) -> list[TimePart]:
    return [dates.third(_THIRDS[word])._replace(anchor=cycle)]


def _calendar_rules() -> list[Rule]:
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


def _month_and_day(month: str, day: str, _: None) -> list[TimePart]:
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


_MINUTES = (
    rf"(?:(半)|([一三])刻|~{SMALL}~分(?!钟)(?:\d\d?秒)?"
    r"|([0-5]\d|[二三四五]?十[一二三四五六七八九]?|零[一二三四五六七八九])(?![\d个人名位]))?"
)
# 点 also counts the points of an argument, and is the decimal point.
_OCLOCK = (
    r"点(?![点儿]|意见|建议|要求|原因|内容|看法|注意|体会|问题|理由|说明|[零一二三四五六七八九\d]{1,2}[倍亿万米元%个])"
)
_NO_COUNT = "(?<![这那哪涨跌])(?<!以下)(?<!以上)"
# 一点 is "a bit", unless a part of the day precedes it or one of these follows.
_ONE_OCLOCK = (
    r"(?:(?!一点)|(?:(?<=[午晨])|(?<=晚上)|(?<=夜里)|(?<=半夜))(?!一点[也都])"
    r"|(?=一点(?:$|[\d半钟整到至见开二三四五十零,。?!]|一刻|左右|出发)))"
)


def _clock(hour: str, half: str | None, quarters: str | None, minutes: str | None, bare: str | None) -> TimePart:
    written = minutes or bare
    minute = 30 if half else 15 * number(quarters) if quarters else number(written) if written else None
    return clock(number(hour), minute, exact=hour.startswith("0"))


def _spoken(hour: str, mark: str, *minutes: str | None) -> list[TimePart]:
    part = _clock(hour, *minutes)
    # 两点 may be two points, and 8时 may be "when it is 8".
    doubtful = not any(minutes[:3]) and (mark == "时" or (mark == "点" and hour in ("一", "两", "二")))
    return [weak(part) if doubtful else part]


def _hour_rules() -> list[Rule]:
    return [
        (rf"({DAYPART})(?![好茶])", lambda w: [daypart(DAYPARTS[w])]),
        (r"(早|晚)(?=(?:\d\d?|[三四五六七八九]|十[一二]?)[点:])", lambda w: [daypart(DAYPARTS[w])]),
        (r"午夜(?:12点|十二点|零点|0点)?", lambda: [clock(24, exact=True)]),
        (
            rf"(?:{FRESH}|(?<=[周期拜][一二三四五六])){_NO_COUNT}{_ONE_OCLOCK}{SMALL}~"
            rf"(点[钟整]|{_OCLOCK}|时(?![间候期代长])){_MINUTES}",
            _spoken,
        ),
        (
            rf"{FRESH}{SMALL}{TO}{SMALL}~{_OCLOCK}钟?{_MINUTES}",
            lambda opening, *closing: [between(clock(number(opening)), _clock(*closing))],
        ),
    ]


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


def _named(word: str, unit: str, further: str = "") -> TimePart:
    step = _STEPS[word]
    return dates.calendar_unit(step + len(further) * int(step / 2), unit)


def _adjacent(word: str, unit: str) -> TimePart:
    return dates.calendar_unit(word.count("下") - word.count("上"), unit)


def _sign(side: str) -> int:
    return -1 if side == "前" else 1


def _away(*groups: str) -> list[TimePart]:
    *words, side = groups
    lengths = [_length(*words[index : index + 4]) for index in (0, 4) if words[index]]
    return [dates.away(*((_sign(side) * size, unit) for size, unit in lengths))]


def _beside(side: str, *length: str) -> list[TimePart]:
    """今年前三个月 lies inside the year, 春节前三天 before the day, and 前三天 alone before today."""
    size, unit = _length(*length)
    sign, short = _sign(side), RANK_OF[unit] == Rank.CLOCK

    def pick(outer: Period) -> Period:
        if outer.start == outer.end:
            if unit == "quarter" and sign < 0:  # in reports, 前三季度 is January to September
                return dates.outermost(int(size), unit).pick(dates.calendar_unit(0, "year").pick(outer))
            return dates.window(sign * size, unit, today=False).pick(outer)
        if size % 1 or short:
            return dates.moved(sign * size, unit).pick(outer)
        if shift(outer.start, int(size), unit) < outer.end:
            return dates.outermost(-sign * int(size), unit).pick(outer)
        return dates.adjoining(sign * int(size), unit).pick(outer)

    rank = Rank.CLOCK_SHIFT if short else Rank.SHIFT
    return [TimePart(rank, pick, "now", above(rank))]


def _window(sign: int, today: bool, *length: str) -> list[TimePart]:
    size, unit = _length(*length)
    return [dates.window(sign * size, unit, today=today)]


def _several(word: str, count: str, unit: str) -> list[TimePart]:
    """上两个月 is the two whole months before this one."""
    current = dates.calendar_unit(0, UNITS[unit])
    beside = dates.adjoining(int(amount(count)) * (1 if word == "下" else -1), UNITS[unit])
    return [current, beside]


def _relative_rules() -> list[Rule]:
    return [(_OVERLAPS, nothing), *_named_times(), *_counted_times()]


def _named_times() -> list[Rule]:
    return [
        (r"(大{0,2})([前去今明后])年度?", lambda further, w: [_named(w, "year", further)]),
        (r"(大{0,2})([前昨今明后])(?:天|日(?!本)|儿个?)", lambda further, w: [_named(w, "day", further)]),
        (r"([昨今明前])(早|晨|晚|夜)上?", lambda w, part: [_named(w, "day"), daypart(DAYPARTS[part])]),
        (r"([今去])([春夏秋冬])", lambda y, w: [_named(y, "year"), dates.season("春夏秋冬".index(w))]),
        (r"([前去明后])年的?(?:今[天日]|这个?时候)", lambda w: [dates.away((_STEPS[w], "year"))]),
        (r"本日", lambda: [dates.calendar_unit(0, "day")]),
        (r"此刻", lambda: [dates.present()]),
        (r"现在|目前", lambda: [weak(dates.present())]),
        (
            rf"{_THIS}(?:~[一1]~)?个?(周(?![年围边期])|星期|礼拜|月(?![饼亮球])|季度|年(?![级纪龄轻头])|世纪|工作日)[份度]?",
            lambda w, unit: [_adjacent(w, UNITS[unit])],
        ),
        (r"当(月|周(?![一二三四五六日末])|季度?)", lambda unit: [dates.calendar_unit(0, UNITS[unit])]),
        (rf"{_THIS}一?个?{WEEK}{WEEKDAY}", lambda w, d: [_adjacent(w, "week"), weekday(d)]),
        (r"(?:今|本|这个?)(年|月|周|天)的?(?:晚些时候|剩[余下]的?时间)", lambda unit: [dates.rest_of(UNITS[unit])]),
        (
            rf"{_THIS}个?{WEEK}([一二三四五]){TO}([二三四五六日])(?![点月号十])",
            lambda w, first, last: [_adjacent(w, "week"), between(weekday(first), weekday(last))],
        ),
        (r"[本今]?(年|月|季度?)初(?:至今|以来|到现在)", lambda unit: [dates.to_date(UNITS[unit])]),
        (rf"(?:那|所在的?)一?个?({WEEK}|月)", lambda unit: [dates.surrounding(UNITS[unit])]),
        (rf"[之以]?([前后])的那?一?个?{WEEK}{WEEKDAY}", lambda w, d: [dates.nearest(weekday(d), _sign(w))]),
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
        (rf"再过~{length}", lambda *words: [dates.away(_length(*words))]),
        (r"([上下])([两三2-6])个?(周|星期|月(?<=个月)|季度)(?![的]?[班课学雨])", _several),
    ]
