"""Packs whole paragraphs, table rows and code units into chunks, and cuts only what is too long alone."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from mishu.documents.blocks import Block, Chunk
from mishu.documents.headers import count_header_rows
from mishu.documents.splitting import code, spans
from mishu.documents.splitting.sections import Headings, chunk_of, sections
from mishu.documents.tables import row_lines
from mishu.text import Span, estimate_tokens, pieces

_PARENT_TOKENS = 1200


class Budget(NamedTuple):
    fits: Callable[[str], bool]
    cut: Callable[[str], list[Span]]


class _Part(NamedTuple):
    """Text that is not cut any further."""

    text: str
    block: Block
    page: int | None
    joint: str = "\n\n"


def tokens(most: int) -> Budget:
    return Budget(lambda text: estimate_tokens(text) <= most, lambda text: pieces(text, most))


def characters(most: int) -> Budget:
    return Budget(lambda text: len(text) <= most, lambda text: spans.recursive(text, most))


def split(blocks: Iterable[Block], max_tokens: int = 450) -> list[Chunk]:
    return split_within(blocks, tokens(max_tokens))


def split_within(blocks: Iterable[Block], budget: Budget) -> list[Chunk]:
    return [chunk for headings, body in sections(blocks) for chunk in pack(body, headings, budget)]


def pack(body: list[Block], headings: Headings, budget: Budget) -> Iterator[Chunk]:
    parts = [part for block in body for part in _parts(block, budget)]
    start = 0
    while start < len(parts):
        first, end = parts[start], start + 1
        text = first.text
        while end < len(parts) and _may_join(first, parts[end]):
            if not budget.fits(joined := text + parts[end].joint + parts[end].text):
                break
            text, end = joined, end + 1
        sources = list({id(part.block): part.block for part in parts[start:end]}.values())
        yield chunk_of(text, sources, first.page, headings, _rest_of_table(parts, start, end))
        start = end


def _may_join(first: _Part, other: _Part) -> bool:
    return first.page == other.page and not first.block.questions and not other.block.questions


def _parts(block: Block, budget: Budget) -> Iterator[_Part]:
    if block.questions:
        yield _Part(block.text, block, block.page)
    elif not block.rows:
        yield from _cut(_Part(block.text, block, block.page), budget)
    else:
        header_rows = count_header_rows(block.rows) if block.header_rows is None else block.header_rows
        for count, (index, line) in enumerate(row_lines(block.rows, header_rows)):
            page = block.row_pages[index] if block.row_pages else block.page
            yield from _cut(_Part(line, block, page, "\n" if count else "\n\n"), budget) if line else ()


def _cut(part: _Part, budget: Budget) -> Iterator[_Part]:
    """A part that is too long, in pieces that keep the original spacing if they are packed together again."""
    if budget.fits(part.text):
        yield part
        return
    previous = 0
    for start, end in code.fitting(part.text, *budget) if part.block.code else budget.cut(part.text):
        yield part._replace(text=part.text[start:end], joint=part.text[previous:start] if previous else part.joint)
        previous = end


def _rest_of_table(parts: list[_Part], start: int, end: int) -> str | None:
    """A chunk with as many rows as fit on either side, where it holds only some of a table."""
    room = _PARENT_TOKENS - estimate_tokens(_joined(parts[start:end]))

    def take(outer: int, inner: int) -> bool:
        nonlocal room
        if not (0 <= outer < len(parts) and parts[outer].block is parts[inner].block and parts[inner].block.rows):
            return False
        cost = estimate_tokens(parts[outer].text + parts[max(outer, inner)].joint)
        if taken := cost <= room:
            room -= cost
        return taken

    low, high = start, end
    while True:
        before, after = take(low - 1, low), take(high, high - 1)
        if not (before or after):
            return _joined(parts[low:high]) if (low, high) != (start, end) else None
        low, high = low - before, high + after


def _joined(parts: list[_Part]) -> str:
    return parts[0].text + "".join(part.joint + part.text for part in parts[1:])
