"""Ways to cover a text with pieces of at most `size` characters. Pieces are positions, so each is an exact quote."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise

from mishu.text import Span, sentence_ends, trimmed

_VISIBLE = re.compile(r"\S")
_REST_OF_WORD = re.compile(r"(?<=[A-Za-z0-9])(?:[.,']?[A-Za-z0-9])+[.,]?|(?<=\d[.,])\d[\d.,]*")


def recursive(text: str, size: int, overlap: int = 0) -> list[Span]:
    """Each piece ends at the strongest break in reach: a paragraph, a line, a sentence, a clause, then a word."""
    levels = [
        _starts(r"\n[^\S\n]*\n", text),
        _starts(r"\n", text),
        list(sentence_ends(text)),
        _starts(r"(?<=[;；，、：])|(?<=[,:])\s", text),
        _starts(r"(?<=\S)\s", text),
    ]
    found: list[Span] = []
    start = 0
    last = len(text.rstrip())
    while visible := _VISIBLE.search(text, found[-1][1] if found else 0):
        fresh = visible.start()
        if start + size <= fresh:
            start = fresh
        start = trimmed(text, (start, fresh + 1))[0]
        end = min(start + size, last)
        if end < last:
            reached = (level[at - 1] for level in levels if (at := bisect_right(level, start + size)))
            end = next((place for place in reached if place > fresh), end)
        found.append(trimmed(text, (start, end)))
        start = _overlap_start(text, found[-1], overlap)
    return found


def fixed(text: str, size: int, overlap: int = 0) -> list[Span]:
    starts = range(0, max(1, len(text) - overlap), size - overlap)
    return [(start, min(start + size, len(text))) for start in starts if text[start : start + size].strip()]


def separated(text: str, separator: str, size: int, overlap: int = 0) -> list[Span]:
    """One piece between each two separators. A separator that closes a sentence stays with it."""
    kept = len(separator) if re.fullmatch(r"[。！？；.!?;]\s*", separator) else 0
    between, start = [], 0
    for at in _starts(re.escape(separator), text):
        between.append((start, at + kept))
        start = at + len(separator)
    return within(text, [*between, (start, len(text))], lambda part: recursive(part, size, overlap))


def within(text: str, outer: Iterable[Span], cut: Callable[[str], list[Span]]) -> list[Span]:
    return [(start + low, start + high) for start, end in outer for low, high in cut(text[start:end])]


def _overlap_start(text: str, span: Span, overlap: int) -> int:
    start, end = span
    if end - start <= overlap:
        return end
    # The tail of a word or a figure would read as another one.
    broken = _REST_OF_WORD.match(text, end - overlap, end)
    return broken.end() if broken else end - overlap


def _starts(pattern: str, text: str) -> list[int]:
    return [found.start() for found in re.finditer(pattern, text)]


_LINE = re.compile(r"^([ \t]*)(\S.*)", re.MULTILINE)
_CONTINUES = re.compile(r"[)\]}{]|(?:end|fi|done|esac|else|elif|elsif|except|finally|catch|rescue|where)\b")
_INTRODUCES = re.compile(r"@|#|//|/\*|\*|--|\[\w|template\b")
_MAX_DEPTH = 6


def units(text: str, depth: int = 0) -> list[Span]:
    """A unit keeps the comments and decorators above it. Each `depth` also cuts one level of indentation further in."""
    lines = list(_outside_strings(text))
    indents = sorted({len(line[1]) for line in lines if not line[2].startswith("*")}) or [0]
    deepest = indents[min(depth, len(indents) - 1)]
    cuts = [0]
    for above, line in pairwise(lines):
        if len(line[1]) > deepest or _CONTINUES.match(line[2]):
            continue
        spaced = not text[line.start() - 2 : line.start()].strip() and line.start() > above.end() + 1
        closed = len(above[1]) > len(line[1]) or above[2].rstrip(";") in ("}", "end")
        if spaced or (closed and not _INTRODUCES.match(above[2])):
            cuts.append(line.start())
    ends = [start + len(text[start:end].rstrip()) for start, end in pairwise([*cuts, len(text)])]
    return [(start, end) for start, end in zip(cuts, ends, strict=True) if end > start]


def fitting_units(
    text: str, fits: Callable[[str], bool], cut: Callable[[str], list[Span]], depth: int = 0
) -> list[Span]:
    """The largest units that fit: a class whole, else its methods, else their paragraphs, else lines."""

    def inside(unit: str) -> list[Span]:
        if fits(unit):
            return [(0, len(unit))]
        if depth < _MAX_DEPTH:
            return fitting_units(unit, fits, cut, depth + 1)
        lines = (line.span() for line in _LINE.finditer(unit))
        return within(unit, lines, lambda line: [(0, len(line))] if fits(line) else cut(line))

    return within(text, units(text, depth), inside)


def packed(found: list[Span], size: int) -> list[Span]:
    """Neighbouring units share a piece while they fit."""
    joined: list[Span] = []
    for start, end in found:
        if joined and end - joined[-1][0] <= size:
            start = joined.pop()[0]
        joined.append((start, end))
    return joined


def _outside_strings(text: str) -> Iterator[re.Match[str]]:
    """The lines that do not start inside a string, where indentation means nothing."""
    quoted = False
    for line in _LINE.finditer(text):
        if not quoted:
            yield line
        quoted ^= line[2].count('"""') % 2 == 1
