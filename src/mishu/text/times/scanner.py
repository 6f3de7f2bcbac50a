"""Finds the words for times, keeping the longest reading at each place."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

from mishu.text.times.parts import Part

# Each Traditional character that the rules need, followed by its Simplified form.
_VARIANTS = (
    "樹树復复軍军陽阳餘余課课學学歲岁"
    "後后週周禮礼個个點点時时鐘钟號号兩两這这現现來来過过從从間间頭头紀纪節节慶庆聖圣誕诞農农曆历陰阴歷历當当"
    "終终內内兒儿與与於于幾几為为線线樓楼門门見见議议會会馬马氣气親亲婦妇勞劳動动師师雙双萬万億亿級级報报誌志"
    "裡里裏里銷销營营潤润業业績绩預预漲涨發发"
)
# Figures and Latin letters start a word only where none precedes them.
_BOUNDARY = r"(?<![a-z\d])"


class Token(NamedTuple):
    start: int
    end: int
    parts: list[Part]
    chinese: bool


class _Scanner(NamedTuple):
    anywhere: re.Pattern[str]
    rules: list[tuple[re.Pattern[str], Callable[..., list[Part]], bool]]


@cache
def _folding() -> dict[int, int]:
    table = str.maketrans(_VARIANTS[::2] + "○\t\u3000\xa0\u202f–—−~～〜’", _VARIANTS[1::2] + "〇    ------'")
    narrow = {code + 0xFEE0: ord(chr(code).lower()) for code in range(0x21, 0x7E)}
    return {code: code + 32 for code in range(ord("A"), ord("Z") + 1)} | narrow | table


def fold(text: str) -> str:
    """Like `normalise`, but character for character, so that offsets hold, and with no dictionary to load."""
    return text.translate(_folding())


def _compile(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern.replace(" ", " {1,3}").replace("~", " {0,3}"), re.ASCII)


@cache
def _scanner(language: str) -> _Scanner:
    from mishu.text.times import chinese, english, figures

    rules = {"chinese": chinese, "english": english, "figures": figures}[language].rules()
    # A backreference means nothing once patterns are joined, and this one need only find where to look.
    joined = "|".join(pattern for pattern, _ in rules).replace(r"\2", ".")
    anywhere = joined if language == "chinese" else f"{_BOUNDARY}(?=[a-z\\d'])(?:{joined})"
    return _Scanner(_compile(anywhere), [(_compile(pattern), read, language == "chinese") for pattern, read in rules])


def scan(folded: str) -> Iterator[Token]:
    present = {"english": re.search("[a-z]{3}", folded), "figures": re.search("[0-9]", folded)}
    scanners = [_scanner(name) for name, found in (present | {"chinese": not folded.isascii()}).items() if found]
    upcoming = [(scanner, scanner.anywhere.search(folded)) for scanner in scanners]
    while starts := [match.start() for _, match in upcoming if match]:
        start = min(starts)
        readings = [
            (match, read, chinese)
            for scanner, found in upcoming
            if found and found.start() == start
            for pattern, read, chinese in scanner.rules
            if (match := pattern.match(folded, start))
        ]
        end = start + 1
        if readings:
            # Of equal lengths the earliest rule wins, so a sure reading is listed before a weak one.
            match, read, chinese = max(readings, key=lambda reading: reading[0].end())
            end = match.end()
            if parts := read(*match.groups()):
                yield Token(start, end, parts, chinese)
        upcoming = [
            (scanner, found if found.start() >= end else scanner.anywhere.search(folded, end))
            for scanner, found in upcoming
            if found
        ]
