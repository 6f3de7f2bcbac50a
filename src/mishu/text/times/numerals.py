"""The small numbers in a time: 二十三, 半, "twenty-first", "a couple of"."""

from mishu.text.numbers import NUMBER_WORDS, chinese_value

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
