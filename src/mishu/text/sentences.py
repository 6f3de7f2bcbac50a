"""Sentences and pieces of bounded size. All results are positions in the original text, so quotes stay exact."""

import itertools
import math
import re
from collections.abc import Iterator

Span = tuple[int, int]

_CLOSERS = "”’\"')）】」』"
_END = re.compile(
    rf"[。！？]+[{_CLOSERS}]*|(?<![.!?])[.!?]++[{_CLOSERS}]*+(?=\s|$)|(?<![!?])[!?]++(?=[\u3400-\u9fff])|\n"
)
_NOT_AN_END = re.compile(
    r"(?:\b(?:mr|mrs|ms|dr|prof|st|vs|fig|approx|e\.g|i\.e|a\.m|p\.m|u\.s|(?-i:No|[A-Z]))|(?:^|\n)[ \t]*\d{1,2})\.\Z",
    re.IGNORECASE,
)
_CLAUSE_END = re.compile(r"[;；]\s*|[，、：]|[,:]\s+")
_SPACE = re.compile(r"\s+")


def sentence_ends(text: str) -> Iterator[int]:
    """The position just after each sentence's closing mark or line break."""
    for end in _END.finditer(text):
        if end[0] != "." or not _NOT_AN_END.search(text, max(0, end.end() - 10), end.end()):
            yield end.end()


def sentence_spans(text: str) -> list[Span]:
    return _between(text, [0, *sentence_ends(text), len(text)])


def sentences(text: str) -> list[str]:
    return [text[start:end] for start, end in sentence_spans(text)]


def pieces(text: str, max_tokens: int) -> list[Span]:
    """Cover the text with runs of whole sentences, each within `max_tokens`.

    A sentence that is too long is cut at clauses, then at spaces, then anywhere.
    """
    packed: list[Span] = []
    used = 0
    for sentence in sentence_spans(text):
        for start, end in _fitting(text, sentence, max_tokens, (_CLAUSE_END, _SPACE)):
            added = estimate_tokens(text[packed[-1][1] : end]) if packed else 0
            if packed and used + added <= max_tokens:
                packed[-1] = (packed[-1][0], end)
                used += added
            else:
                packed.append((start, end))
                used = estimate_tokens(text[start:end])
    return packed


def _fitting(text: str, span: Span, max_tokens: int, separators: tuple[re.Pattern[str], ...]) -> Iterator[Span]:
    start, end = span
    if end - start <= 1 or estimate_tokens(text[start:end]) <= max_tokens:
        yield span
        return
    if separators:
        cuts = [found.end() for found in separators[0].finditer(text, start, end)]
    else:
        cuts = [(start + end) // 2]
    for part in _between(text, [start, *cuts, end]):
        yield from _fitting(text, part, max_tokens, separators[1:])


def trimmed(text: str, span: Span) -> Span:
    """Without the white space at its ends."""
    part = text[span[0] : span[1]]
    start = span[1] - len(part.lstrip())
    return start, start + len(part.strip())


def _between(text: str, cuts: list[int]) -> list[Span]:
    spans = (trimmed(text, span) for span in itertools.pairwise(cuts))
    return [(start, end) for start, end in spans if start < end]


def estimate_tokens(text: str) -> int:
    """A count that errs high for today's chat models: 1.25 a Chinese character, 1 for 3.3 ASCII characters."""
    ascii_length = len(text.encode("ascii", "ignore"))
    return math.ceil(ascii_length / 3.3 + (len(text) - ascii_length) * 1.25)
