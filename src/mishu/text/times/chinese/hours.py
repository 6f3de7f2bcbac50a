"""Chinese words for times of day: 下午, 三点半, 9到11点."""

from mishu.text.times.chinese.words import DAYPART, DAYPARTS, FRESH, SMALL, TO
from mishu.text.times.clock import clock, daypart
from mishu.text.times.numerals import number
from mishu.text.times.parts import Part, between, weak
from mishu.text.times.rules import Rule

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


def _clock(hour: str, half: str | None, quarters: str | None, minutes: str | None, bare: str | None) -> Part:
    written = minutes or bare
    minute = 30 if half else 15 * number(quarters) if quarters else number(written) if written else None
    return clock(number(hour), minute, exact=hour.startswith("0"))


def _spoken(hour: str, mark: str, *minutes: str | None) -> list[Part]:
    part = _clock(hour, *minutes)
    # 两点 may be two points, and 8时 may be "when it is 8".
    doubtful = not any(minutes[:3]) and (mark == "时" or (mark == "点" and hour in ("一", "两", "二")))
    return [weak(part) if doubtful else part]


def rules() -> list[Rule]:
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
