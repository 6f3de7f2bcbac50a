"""What the three sets of rules share.

In a pattern, a space stands for a few spaces and `~` for a few or none. Every repeat is bounded, which keeps the scan
linear. A reader takes the pattern's groups and returns no parts for words that only look like a time.
"""

from collections.abc import Callable

from mishu.text.numbers import NUMBER_WORDS, chinese_value
from mishu.text.times.parts import TimePart

Rule = tuple[str, Callable[..., list[TimePart]]]

MERIDIEM = r"([ap])(?:\.m\b\.?|m\b)"
YEAR = r"(?:19|20)\d\d"
# A number before one of these is an amount.
NO_AMOUNT = (
    r"(?![.,:]?\d|~(?:[%$€£元块万亿个件人名台次份米吨条张位倍折岁字]|美元|公[里斤]|(?:k|m|kg|km|percent|dollars?"
    r"|yuan|euros?|usd"
    r"|rmb|people|persons?|users?|items?|units?|words?|points?|pages?|miles?|met(?:er|re)s?|times|cups?|steps"
    r"|(?:second|minute|min|hour|day|night|week|month|year)s)\b))"
)


def after(words: str) -> str:
    """A pattern that holds just after any of these English words."""
    return "(?:" + "|".join(rf"(?<=\b{word}\s)" for word in words.split()) + ")"


def not_after(words: str) -> str:
    return "".join(rf"(?<!\b{word}\s)" for word in words.split())


def nothing(*_: str) -> list[TimePart]:
    return []


_ORDINALS = (
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth fourteenth "
    "fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"
)
_VALUES = NUMBER_WORDS | {word: value for value, word in enumerate(_ORDINALS.split(), 1)} | {"thirtieth": 30}
_VALUES |= {"a": 1, "an": 1, "couple": 2, "few": 3, "several": 3, "last": -1, "final": -1}
_ONES = "|".join(word for word, value in NUMBER_WORDS.items() if 0 < value < 10)
_TEENS = "|".join(word for word, value in NUMBER_WORDS.items() if 10 <= value < 20)
_TENS = "|".join(word for word, value in NUMBER_WORDS.items() if value >= 20)

CARDINAL = rf"(?:(?:{_TENS})(?:[-\s](?:{_ONES}))?|{_TEENS}|{_ONES})\b"
ORDINAL = rf"(?:(?:(?:twenty|thirty)[-\s])?(?:{_ORDINALS.replace(' ', '|')})|thirtieth)\b"
HAN_DIGIT = "[零〇一二三四五六七八九]"
HAN_NUMBER = (
    "(?:[一二两三四五六七八九]百(?:零?[一二三四五六七八九]?十?[一二三四五六七八九]?)"
    "|[一二三四五六七八九]?十[一二三四五六七八九]?|零?[一二两三四五六七八九]|零)"
)


def number(words: str) -> int:
    if words[0].isdigit():
        return int(words.rstrip("stndrh"))
    if not words.isascii():
        return 3 if words == "几" else int(chinese_value(words))
    values = [_VALUES.get(word, 0) for word in words.replace("-", " ").split()]
    return sum(values[1:] if words.startswith("a ") else values)


def amount(words: str) -> float:
    if words.startswith(("半", "half", "a half")):
        return 0.5
    return float(words) if "." in words else number(words)
