"""Finds the units of source code (functions, classes, statements) by indentation, which all languages share."""

import re
from collections.abc import Callable, Iterator
from itertools import pairwise

from mishu.documents.splitting.spans import within
from mishu.text import Span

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


def fitting(text: str, fits: Callable[[str], bool], cut: Callable[[str], list[Span]], depth: int = 0) -> list[Span]:
    """The largest units that fit: a class whole, else its methods, else their paragraphs, else lines."""

    def inside(unit: str) -> list[Span]:
        if fits(unit):
            return [(0, len(unit))]
        if depth < _MAX_DEPTH:
            return fitting(unit, fits, cut, depth + 1)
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
