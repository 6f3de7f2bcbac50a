"""The Chinese words for times. Their parts run from large to small."""

from mishu.text.times import dates, offsets
from mishu.text.times.clock import clock, daypart
from mishu.text.times.holidays import CHINESE_NAMES, holiday
from mishu.text.times.numerals import HAN_DIGIT, HAN_NUMBER, amount, number
from mishu.text.times.parts import RANK_OF, Part, Rank, above, between, weak
from mishu.text.times.periods import Period, shift
from mishu.text.times.rules import Rule, nothing

_UNITS = {"分钟": "minute", "小时": "hour", "钟头": "hour", "工作日": "workday", "天": "day", "日": "day", "周": "week"}
_UNITS |= {"星期": "week", "礼拜": "week", "月": "month", "季度": "quarter", "季": "quarter", "年": "year"}
_UNITS |= {"世纪": "century"}
_STEPS = {"前": -2, "昨": -1, "去": -1, "今": 0, "明": 1, "后": 2}
_DAYPARTS = {"凌晨": "dawn", "中午": "midday", "正午": "midday", "下午": "afternoon", "午后": "afternoon"}
_DAYPARTS |= dict.fromkeys(("早上", "早晨", "清晨", "一早", "上午", "早", "晨"), "morning")
_DAYPARTS |= dict.fromkeys(
    ("晚上", "傍晚", "晚间", "夜里", "夜间", "夜晚", "深夜", "半夜", "午夜", "晚", "夜"), "evening"
)
_THIRDS = {"初": 0, "上旬": 0, "中": 1, "中旬": 1, "底": 2, "末": 2, "下旬": 2, "终": 2}

_FRESH = r"(?<![\d.零〇一二两三四五六七八九十百千万第])"
_N = rf"(\d{{1,4}}|{HAN_NUMBER})"
_SMALL = rf"(\d\d?|{HAN_NUMBER})"
_WEEK = "(?:周|星期|礼拜)"
# In 这周一共 and 下周三天 the numeral belongs to the next word.
_WEEKDAY = r"(一(?![共起直定般些样次下]|天(?!气))|[二三四五六](?![个次]|天(?!气))|[1-7](?![\d个次天点:月号])|日(?![程报均志])|天(?![气天]))"
_TO = "~(?:到|至|-)~"
_LENGTH = rf"(\d{{1,3}}\.\d|\d{{1,4}}|{HAN_NUMBER}|半|几)~多?(个半|个多?)?~(分钟|小时|钟头|工作日|天|日|周|星期|礼拜|月|季度|年)(半)?"
_DAY = "(?:日(?![元本语均内游])|号(?![线楼门房馆厅床位店车桌窗机码院文令选球电仓会]|文件))"
_MINUTES = rf"(?:(半)|([一三])刻|~{_SMALL}~分(?!钟)(?:\d\d?秒)?|([0-5]\d|[二三四五]?十[一二三四五六七八九]?|零[一二三四五六七八九])(?![\d个人名位]))"
_POINTS = (
    "(?![点儿]|意见|建议|要求|原因|内容|看法|注意|体会|问题|理由|说明|[零一二三四五六七八九\\d]{1,2}[倍亿万米元%个])"
)
# Words whose last character would otherwise start a time: 马上周五, 以后天天, 目前年收入.
_OVERLAPS = "[马线网以加楼路会身]上|[以线楼一私剩]下|[以之然最此随今落]后(?=[天年])|[目以之当提此从]前(?=[天年日])|[说证聪表发文]明|[如至]今|[成基根版日样资]本"


def _length(count: str, measure: str | None, unit: str, half: str | None) -> tuple[float, str]:
    return amount(count) + (0.5 if half or measure == "个半" else 0), _UNITS[unit]


def _direction(word: str) -> int:
    return word.count("下") - word.count("上")


def _weekday(word: str) -> Part:
    return dates.weekend() if word == "末" else dates.weekday(6 if word in "日天" else number(word) - 1)


def _clock(hour: str, half: str | None, quarters: str | None, minutes: str | None, bare: str | None) -> Part:
    written = minutes or bare
    minute = 30 if half else 15 * number(quarters) if quarters else number(written) if written else None
    return clock(number(hour), minute, exact=hour.startswith("0"))


def _spoken_clock(hour: str, mark: str, *minutes: str | None) -> list[Part]:
    part = _clock(hour, *minutes)
    # 一点 is "a bit", 两点 may be two points, 三点一四 is a decimal, and 8时 may be "when it is 8".
    doubtful = not any(minutes[:3]) and (mark == "时" or (mark == "点" and hour in ("一", "两", "二")))
    return [weak(part) if doubtful else part]


def _away(count: str, measure: str | None, unit: str, half: str | None, side: str) -> list[Part]:
    size, name = _length(count, measure, unit, half)
    return [offsets.away(-size if side == "前" else size, name)]


def _beside(side: str, count: str, measure: str | None, unit: str, half: str | None) -> list[Part]:
    """今年前三个月 lies inside the year, 春节前三天 before the day, and 前三天 alone before today."""
    size, name = _length(count, measure, unit, half)
    sign = -1 if side == "前" else 1

    def pick(outer: Period) -> Period:
        if outer.start == outer.end:
            if name == "quarter" and sign < 0:
                return dates.outermost(int(size), name).pick(offsets.calendar_unit(0, "year").pick(outer))
            return offsets.window(sign * size, name, today=False).pick(outer)
        if size % 1 or RANK_OF[name] == Rank.CLOCK:
            return offsets.moved(sign * size, name).pick(outer)
        if shift(outer.start, int(size), name) < outer.end:
            return dates.outermost(-sign * int(size), name).pick(outer)
        return offsets.adjoining(sign * int(size), name).pick(outer)

    rank = Rank.CLOCK_SHIFT if RANK_OF[name] == Rank.CLOCK else Rank.SHIFT
    return [Part(rank, pick, "now", above(rank))]


def _window(sign: int, *length: str) -> list[Part]:
    size, unit = _length(*length)
    return [offsets.window(sign * size, unit, today=sign < 0)]


def _ordinal(word: str | None) -> int:
    return number(word) if word else -1


def _of_this(part: Part, cycle: str) -> Part:
    return part._replace(anchor=cycle)


def rules() -> list[Rule]:
    dayparts = "|".join(word for word in _DAYPARTS if len(word) > 1)
    nth = rf"(?:第~{_SMALL}~|最后一)"
    this = "(上{1,3}|下{1,3}|这|本|当前?)"
    return [
        (_OVERLAPS, nothing),
        (rf"(?:农历|阴历)~(?:{_SMALL}|[正腊冬])月(?:初?{_SMALL}[日号]?)?|{_SMALL}月初{HAN_NUMBER}", nothing),
        (rf"每个?(?:{_WEEK}[一二三四五六日天末]|年{_SMALL}月(?:{_SMALL}[日号])?|月{_SMALL}[日号])", nothing),
        (
            rf"{_FRESH}(?:{_N}|[两三四五六七八]{{2}})个?(?:周年|周岁|年级|[周年月](?=[末底初中终]))(?<![\d一二三四五六七八九十][年月])",
            nothing,
        ),
        (
            rf"{_FRESH}([12]\d{{3}}|[一二]{HAN_DIGIT}{{3}}|0\d|[零〇九]{HAN_DIGIT})~(?:年度?|财年)(?![代])",
            lambda y: [dates.year(number(y))],
        ),
        (
            rf"{_FRESH}(\d\d|[一二八]{HAN_DIGIT})年(?=~(?:{_SMALL}~月|[上下]半年|第?[一二三四1-4]季度|[初底末]))",
            lambda y, _: [dates.year(number(y))],
        ),
        (rf"{_FRESH}{_SMALL}世纪", lambda n: [dates.year(max(number(n), 2) * 100 - 100, "century")]),
        (rf"{_FRESH}((?:19|20)?\d0|[二三四五六七八九]十)年代", lambda n: [dates.year(number(n), "decade")]),
        (r"(大{0,2})([前去今明后])年度?", lambda far, w: [_step(far, w, "year")]),
        (r"(大{0,2})([前昨今明后])(?:天|日(?!本)|儿个?)", lambda far, w: [_step(far, w, "day")]),
        (r"([昨今明前])(早|晨|晚|夜)上?", lambda w, part: [_step("", w, "day"), daypart(_DAYPARTS[part])]),
        (r"本日", lambda: [offsets.calendar_unit(0, "day")]),
        (r"现在|此刻|目前", lambda: [weak(offsets.present())]),
        (
            rf"{this}(?:一?个|一)?(周(?![年围边期到])|星期|礼拜|月(?![饼亮球])|季度|年(?![级纪龄轻])|世纪|工作日)(?<!当[年月周])[份度]?",
            lambda w, unit: [offsets.calendar_unit(_direction(w), _UNITS[unit])],
        ),
        (r"当(月|周|季度?)", lambda unit: [offsets.calendar_unit(0, _UNITS[unit])]),
        (
            rf"{this}一?个?{_WEEK}(?:{_WEEKDAY}|(末))",
            lambda w, d, end: [offsets.calendar_unit(_direction(w), "week"), _weekday(d or end)],
        ),
        (
            rf"(?<![\d一两二三四五六七八九十几]){_WEEK}{_WEEKDAY}|{_WEEK}([一二三四五六])(?![个次天共起])",
            lambda a, b: [_weekday(a or b)],
        ),
        (
            rf"{_WEEK}([一二三四五]){_TO}([二三四五六日])(?![点月号十])",
            lambda a, b: [between(_weekday(a), _weekday(b))],
        ),
        (r"周末", lambda: [dates.weekend()]),
        (r"([上下])半年", lambda w: [dates.half(1 + (w == "下"))]),
        (r"([上下])半个?月", lambda w: [_of_this(dates.half_of(w == "下"), "month")]),
        (r"(?<![\d十])第?~([一二三四1-4])~季度", lambda n: [dates.quarter(number(n))]),
        (
            rf"第?([一二三1-3]){_TO}第?([二三四2-4])季度",
            lambda a, b: [between(*(dates.quarter(number(n)) for n in (a, b)))],
        ),
        (r"([春夏秋冬])[天季]", lambda w: [dates.season("春夏秋冬".index(w))]),
        (r"([今去])([春夏秋冬])", lambda y, w: [_step("", y, "year"), dates.season("春夏秋冬".index(w))]),
        (rf"{_FRESH}{_SMALL}~月(?![饼亮球])份?", lambda n: [dates.month(number(n))]),
        (r"元月份?", lambda: [dates.month(1)]),
        (
            rf"{_FRESH}{_SMALL}月{_SMALL}(?=$|[\s,。?!;到至的去-]|{dayparts})",
            lambda m, d: [dates.month(number(m)), dates.day(number(d))],
        ),
        (
            rf"{_FRESH}{_SMALL}{_TO}{_SMALL}~月份?",
            lambda a, b: [between(dates.month(number(a)), dates.month(number(b)))],
        ),
        (
            rf"{_FRESH}(?<![a-z])(\d\d?|[二三]?十[一二三四五六七八九]?(?=号)|[一二三四五六七八九](?=号))~{_DAY}",
            lambda n: [dates.day(number(n))],
        ),
        (rf"{_FRESH}{_SMALL}~[日号](?![元线楼])", lambda n: [weak(dates.day(number(n)))]),
        (rf"(?<=月)~{_SMALL}~[日号]", lambda n: [dates.day(number(n))]),
        (rf"{_FRESH}{_SMALL}{_TO}{_SMALL}~{_DAY}", lambda a, b: [between(dates.day(number(a)), dates.day(number(b)))]),
        (rf"{nth}个?{_WEEK}{_WEEKDAY}", lambda n, d: [dates.nth_weekday(_ordinal(n), _weekday(d).weekday or 0)]),
        (rf"{nth}个?周末", lambda n: [dates.nth_weekend(_ordinal(n))]),
        (rf"{nth}个?(工作日|天|周|星期|礼拜|月|季度|年)", lambda n, unit: [dates.nth(_ordinal(n), _UNITS[unit])]),
        (rf"最后{_N}个?(天|周|星期|月|年)", lambda n, unit: [dates.outermost(-number(n), _UNITS[unit])]),
        (rf"头{_N}个?(天|周|星期|月|年)", lambda n, unit: [dates.outermost(number(n), _UNITS[unit])]),
        (r"(?<=[年月周度纪代])(初|底|末|中(?![旬午秋国心间的奖])|终(?![奖于]))", lambda w: [dates.third(_THIRDS[w])]),
        (r"([上中下]旬)", lambda w: [_of_this(dates.third(_THIRDS[w]), "month")]),
        (r"(年|月|季度?)(初|底|末|中(?![旬午秋国心间的奖]))", _edge),
        (rf"(?:那|当|所在的?)一?个?({_WEEK}|月)(?<!当[月周])", lambda unit: [offsets.surrounding(_UNITS[unit])]),
        (
            rf"[之以]?([前后])的那?一?个?{_WEEK}(?:{_WEEKDAY}|(末))",
            lambda w, d, end: [offsets.nearest(_weekday(d or end), 1 if w == "后" else -1)],
        ),
        (rf"{_FRESH}(?![12]\d{{3}}年|{_SMALL}~[月日]){_LENGTH}~[之以]?([前后])", lambda _, *groups: _away(*groups)),
        (rf"[之以]?([前后])的?~{_LENGTH}(?<![\d一二三四五六七八九十][月日])(?<!\d{{4}}年)", _beside),
        (rf"(?:最近|过去|近)的?这?~{_LENGTH}(?<!\d{{4}}年)(?:[以之]?[内来])?", lambda *length: _window(-1, *length)),
        (rf"{_FRESH}(?![12]\d{{3}}年|{_SMALL}~[月日]){_LENGTH}以?来", lambda _, *length: _window(-1, *length)),
        (rf"这(?!一){_LENGTH}", lambda *length: _window(-1, *length)),
        (rf"(?:未来|今后|接下来)的?~{_LENGTH}(?:[以之]?内)?", lambda *length: _window(1, *length)),
        (r"(?:本|今)?(年|月|季度?)初(?:至今|以来|到现在)", lambda unit: [offsets.to_date(_UNITS[unit])]),
        (rf"({dayparts})(?![好茶])", lambda w: [daypart(_DAYPARTS[w])]),
        (r"(早|晚)(?=(?:\d\d?|[三四五六七八九]|十[一二]?)[点:])", lambda w: [daypart(_DAYPARTS[w])]),
        (rf"{_FRESH}{_SMALL}~(点[钟整]|点{_POINTS}|时(?![间候期代长]))(?:{_MINUTES})?", _spoken_clock),
        (
            rf"{_FRESH}{_SMALL}{_TO}{_SMALL}~点{_POINTS}钟?(?:{_MINUTES})?",
            lambda a, *closing: [between(clock(number(a)), _clock(*closing))],
        ),
        (rf"({'|'.join(CHINESE_NAMES)})节?", lambda name: [holiday(CHINESE_NAMES[name])]),
    ]


def _step(far: str, word: str, unit: str) -> Part:
    step = _STEPS[word]
    return offsets.calendar_unit(step + len(far) * (step // 2 if abs(step) == 2 else 0), unit)


def _edge(unit: str, word: str) -> list[Part]:
    return [_of_this(dates.third(_THIRDS[word]), _UNITS[unit])]
