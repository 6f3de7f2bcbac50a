"""The numbers in a text, however they are written, so that 五千元, 5,000 and five thousand compare equal."""

import re
from collections.abc import Iterator
from decimal import Decimal

from mishu.text.sentences import Span
from mishu.text.terms import normalise

_DIGITS = {char: value for value, char in enumerate("零一二三四五六七八九")} | {"〇": 0, "两": 2}
_UNITS = {"十": 10, "百": 100, "千": 1000}
_SCALES = {"百": 100, "千": 1000, "万": 10**4, "百万": 10**6, "千万": 10**7, "亿": 10**8, "万亿": 10**12}
_SCALES |= {"hundred": 100, "thousand": 1000, "k": 1000, "million": 10**6, "billion": 10**9}
_SMALL = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
NUMBER_WORDS = {word: value for value, word in enumerate(f"{_SMALL} seventeen eighteen nineteen".split())}
NUMBER_WORDS |= {
    word: 20 + 10 * place
    for place, word in enumerate(("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"))
}

_FIGURE = re.compile(
    r"(\d+(?:,\d{3}(?!\d))*(?:\.\d+)?)(?:\s?(万亿|[百千]万|[百千万亿]|(?:hundred|thousand|million|billion|k)\b))?",
    re.ASCII,
)
_CHINESE = re.compile(r"(?<![\d百千万])(?:[零〇一二两三四五六七八九十][零〇一二两三四五六七八九十百千万亿]*)")
_MEASURE = re.compile("[个天日号月年周元块岁人次名位件份张台倍成折点时晚级%]|分钟|小时|公[里斤]|美元|工作日")
_ANY_WORD = "|".join(sorted(NUMBER_WORDS, key=len, reverse=True))
_ENGLISH = re.compile(
    rf"\b(?:{_ANY_WORD})\b(?:[ -](?:hundred|thousand|million|billion)\b(?: and(?= (?:{_ANY_WORD})\b))?"
    rf"|(?:(?<=ty)|(?<=red)|(?<=and)|(?<=ion))[ -](?:{_ANY_WORD})\b)*"
)
_ONE = re.compile(
    r"(?<![第每同任那这哪某另上下零一二三四五六七八九十百千万周期])一(?:[天周年元倍]|个(?:月|小时|工作日)|小时|分钟)"
    r"|\bone (?:working |business )?(?:hour|day|week|month|year)\b"
)
_HALF = re.compile(r"半(?:[天年]|个?(?:月|小时))|\bhalf an? (?:hour|day|month|year)\b")
_A_SCALE = re.compile(r"\ba (?=(?:hundred|thousand|million|billion)\b)")
_CHEQUE = re.compile("[壹贰叁肆伍陆柒捌玖][拾佰仟万][零壹贰叁肆伍陆柒捌玖拾佰仟万亿]*")
_FROM_CHEQUE = str.maketrans("壹贰叁肆伍陆柒捌玖拾佰仟", "一二三四五六七八九十百千")
_LIST_NUMBER = re.compile(r"^[\s#*]*\(?\d{1,2}(?:\.(?!\d)|[)、])", re.MULTILINE)


def stated_numbers(text: str) -> set[Decimal]:
    """The quantities that a text asserts. List numbering and idioms (十分重要, "one of") are left out."""
    text = _LIST_NUMBER.sub("", plain_numerals(normalise(text))).replace(":00", "").replace("a dozen", "12")
    found = set(map(_value, _FIGURE.finditer(text)))
    for numeral in _CHINESE.finditer(text):
        measured = _MEASURE.match(text, numeral.end()) or text.endswith("分之", 0, numeral.start())
        if numeral[0] != "一" and (measured or re.search("[百千万亿].?$", numeral[0])):
            found.add(chinese_value(numeral[0]))
    found |= {value for pattern, value in ((_ONE, Decimal(1)), (_HALF, Decimal("0.5"))) if pattern.search(text)}
    return found | {value for value in _english(text) if value != 1}


def find_amounts(text: str) -> list[tuple[Span, Decimal]]:
    """Each number of a normalised text, with its place: 1.5万, 两千五, twenty-one."""
    found = [(figure.span(), _value(figure)) for figure in _FIGURE.finditer(text)]
    found += [(numeral.span(), chinese_value(numeral[0])) for numeral in _CHINESE.finditer(text)]
    return sorted(found + [(words.span(), next(_english(words[0]))) for words in _ENGLISH.finditer(text)])


def plain_numerals(text: str) -> str:
    """With the numerals of cheques, such as 伍佰, as ordinary ones. Alone, 陆 and 伍 are parts of words."""
    return _CHEQUE.sub(lambda found: found[0].translate(_FROM_CHEQUE), text)


def chinese_value(numeral: str) -> Decimal:
    if all(char in _DIGITS for char in numeral):  # 二〇二六 is read digit by digit
        return Decimal("".join(str(_DIGITS[char]) for char in numeral))
    total = section = digit = 0
    place = 1
    for char in numeral:
        if char in _DIGITS:
            digit = _DIGITS[char]
            place = place if digit else 1
        elif char in _UNITS:
            section += (digit or 1) * _UNITS[char]
            digit, place = 0, _UNITS[char] // 10
        else:
            scale = _SCALES[char]
            total = (total + section + digit) * scale if total < scale else total + (section + digit) * scale
            section, digit, place = 0, 0, scale // 10
    return Decimal(total + section + digit * place)  # the last digit of 两千五 stands one place below 千


def _value(figure: re.Match[str]) -> Decimal:
    return Decimal(figure[1].replace(",", "")) * _SCALES.get(figure[2], 1)


def _english(text: str) -> Iterator[Decimal]:
    for phrase in _ENGLISH.findall(_A_SCALE.sub("one ", text)):
        total = group = 0
        for word in re.split("[ -]", phrase):
            if word == "hundred":
                group *= 100
            elif word in _SCALES:
                total, group = total + group * _SCALES[word], 0
            else:
                group += NUMBER_WORDS.get(word, 0)
        yield Decimal(total + group)
