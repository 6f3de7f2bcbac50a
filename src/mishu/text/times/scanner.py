"""Finds the words for times, keeping the longest reading at each place."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

from mishu.text.times.parts import Part

_TRADITIONAL = "後週禮個點時鐘號兩這現來過從間頭紀節慶聖誕農曆陰歷當終內兒與於幾為線樓門見議說證聰會馬網氣兒親嬰婦勞動師雙萬億歲級數報誌陽"
_SIMPLIFIED = "后周礼个点时钟号两这现来过从间头纪节庆圣诞农历阴历当终内儿与于几为线楼门见议说证聪会马网气儿亲婴妇劳动师双万亿岁级数报志阳"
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
    table = str.maketrans(_TRADITIONAL + "裡裏○\t\u3000\xa0\u202f–—−~～〜’", _SIMPLIFIED + "里里〇    ------'")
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
    present = {"figures": re.search("[0-9]", folded), "english": re.search("[a-z]{2}", folded)}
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
            match, read, chinese = max(readings, key=lambda reading: reading[0].end())
            end = match.end()
            if parts := read(*match.groups()):
                yield Token(start, end, parts, chinese)
        upcoming = [
            (scanner, found if found.start() >= end else scanner.anywhere.search(folded, end))
            for scanner, found in upcoming
            if found
        ]
