"""A question as it is used up, word by word. What is left over was not understood."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Generic, TypeVar

from mishu.analytics.values import Period
from mishu.core.fields import plain_number
from mishu.text import Span, find_amounts, normalise, parse_times

T = TypeVar("T")

MAX_CHARACTERS = 400
TAKEN = "\x01"
_FILLER = re.compile(
    r"\b(?:a|about|all|altogether|amount|an|and|are|as|at|be|been|break|breakdown|by|can|chart|compared?|could|data|did|do"
    r"|does|down|during|each|every|figures?|find|for|from|get|give|graph|grouped|had|has|have|how|in|instead|is|it|list|look"
    r"|me|much|now|of|on|only|our|overall|per|please|plot|s|see|show|split|tell|that|the|then|there|those|to|up|us|value|was"
    r"|we|were|what|which|who|whose|with|you)\b"
    r"|请问|帮[我忙]|给我|告诉我|我[们行司]|我[想要]|查[询看]|统计|显示|列出|看看|知道|一下|多少|怎么?样|如何|情况|数据|分别|分组|分布|汇总"
    r"|对比|比较|图表?|全[部行]|[全所]有?|[一总]共|只看|改[成为]|换成|期间|地区|金额|[单每]笔|哪[个家位些]?|[各每][个家位]?|以及"
    r"|[请查看按那再的是有为和与及在从到了呢吗吧啊元谁共中内]|\W"
)


@dataclass(frozen=True)
class Mention(Generic[T]):
    """A phrase, and everything that it can mean."""

    span: Span
    meanings: list[T]


class Sentence:
    def __init__(self, text: str) -> None:
        self.original = text[:MAX_CHARACTERS].replace(TAKEN, " ")
        self.whole = self.rest = normalise(self.original)
        self.period_span: Span | None = None
        self._is_cut = len(text) > MAX_CHARACTERS

    def use(self, span: Span) -> None:
        self.rest = self.rest[: span[0]] + TAKEN * (span[1] - span[0]) + self.rest[span[1] :]

    def take(self, pattern: str) -> list[re.Match[str]]:
        found = list(re.finditer(pattern, self.rest, re.ASCII))
        for match in found:
            self.use(match.span())
        return found

    def give_back(self, pattern: str) -> None:
        """Words that were taken, but turn out not to be served."""
        for found in re.finditer(pattern, self.whole, re.ASCII):
            self.rest = self.rest[: found.start()] + found[0] + self.rest[found.end() :]

    def take_phrases(self, meanings: Mapping[str, list[T]]) -> list[Mention[T]]:
        """The longest first. Takes normalised phrases; an English one may stand in the plural."""
        found = []
        for phrase in sorted((one for one in meanings if one[:-1] in self.rest), key=len, reverse=True):
            stem = re.escape(phrase[:-1]) + ("(?:y|ies)" if phrase.endswith("y") else re.escape(phrase[-1]))
            plural = "?" if re.search("[a-z]{3}s$", phrase) else "(?:e?s)?" if re.search("[a-z]{3}$", phrase) else ""
            before, after = "(?<![a-z0-9])" * phrase[0].isascii(), "(?![a-z0-9])" * phrase[-1].isascii()
            found += [Mention(match.span(), meanings[phrase]) for match in self.take(before + stem + plural + after)]
        return sorted(found, key=lambda mention: mention.span)

    def take_period(self, now: datetime) -> Period | None:
        """A second one is left over. Thresholds have been taken, so a bare 2025 is a year."""
        spans = [span for span in parse_times(self.rest, now, prefer="past") if 1000 < span.start.year < 4000]
        if not spans and (year := re.search(r"(?<![\d.,])(19|20)\d\d(?![\d.,]\d|\d)", self.rest)):
            spans = [replace(span, span=year.span()) for span in parse_times(year[0], now)]
        if (
            not spans
            or spans[0].start >= spans[0].end
            or re.search(r"(?:(?:before|after|until|up to|through|as of) |到|截[至止])$", self.rest[: spans[0].span[0]])
        ):
            return None
        self.period_span = spans[0].span
        self.use(spans[0].span)
        return Period(start=spans[0].start.replace(tzinfo=None), end=spans[0].end.replace(tzinfo=None))

    def amounts(self) -> list[tuple[Span, int | float]]:
        return [(span, plain_number(value)) for span, value in find_amounts(self.rest) if value < 10**18]

    def is_year(self, span: Span) -> bool:
        """Whether an amount may as well be a year: it has four digits, and no unit or currency."""
        has_unit = re.search("[$¥]$", self.rest[: span[0]]) or re.match(
            r" ?(?:[元%笔个人天]|yuan|dollars|days)", self.rest[span[1] :]
        )
        return bool(re.fullmatch(r"(?:19|20)\d\d", self.rest[slice(*span)])) and not has_unit

    def left_over(self) -> list[Span]:
        rest = _FILLER.sub(lambda found: TAKEN * len(found[0]), _spaced(self.rest))
        spans = [found.span() for found in re.finditer(f"[^{TAKEN}]+", rest)]
        return spans + [(len(rest) - 10, len(rest))] * self._is_cut

    def as_written(self, span: Span) -> str:
        return (self.original if len(self.original) == len(self.whole) else self.whole)[slice(*span)]

    def candidates(self) -> list[str]:
        """Runs of words or characters around what is left over, any of which may be a value in the database."""
        words = [found.span() for found in re.finditer(r"[a-z0-9\xe0-\xff]+|\w", self.whole)]
        spans = [
            (start, end)
            for at, (start, _) in enumerate(words)
            for _, end in words[at : at + 10]
            if 1 < end - start <= 40 and any(start < last and first < end for first, last in self.left_over())
        ]
        return list(
            dict.fromkeys(text for span in spans for text in (self.whole[slice(*span)], self.as_written(span).lower()))
        )[:300]


def by_phrase(entries: Iterable[tuple[Iterable[object], T]]) -> dict[str, list[T]]:
    """Bare numbers, single letters and words such as "in" would match by chance, so they are left out."""
    meanings: dict[str, list[T]] = {}
    for phrases, meaning in entries:
        for phrase in dict.fromkeys(normalise(str(one)).strip() for one in phrases):
            if not re.fullmatch(r"[\d.]*|[a-z]", phrase) and not (
                len(phrase) < 4 and phrase.isascii() and _FILLER.fullmatch(phrase)
            ):
                meanings.setdefault(phrase, []).append(meaning)
    return meanings


def _spaced(text: str) -> str:
    """Signs that change a question's meaning must not pass for punctuation."""
    return re.sub("[<>≤≥≠%]", "_", text)
