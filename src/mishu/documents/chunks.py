"""Cuts blocks into chunks. A chunk stays on one page and in one section, so that a citation of it is exact."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from mishu.documents.blocks import Block, Chunk
from mishu.documents.headers import count_header_rows
from mishu.documents.tables import row_lines
from mishu.text import estimate_tokens, pieces


class _Part(NamedTuple):
    """Text that is not cut any further."""

    text: str
    page: int | None
    joint: str = "\n\n"


def split(blocks: Iterable[Block], max_tokens: int = 450) -> list[Chunk]:
    chunks = []
    for headings, body in _sections(blocks):
        parts = (part for block in body for part in _parts(block, max_tokens))
        for page, on_page in groupby(parts, key=lambda part: part.page):
            chunks += [Chunk(text=text, page=page, headings=headings) for text in _pack(on_page, max_tokens)]
    return chunks


def _sections(blocks: Iterable[Block]) -> Iterator[tuple[tuple[str, ...], list[Block]]]:
    path: list[Block] = []
    body: list[Block] = []
    for block in blocks:
        if block.type != "heading":
            body += [block] if block.text.strip() or block.rows else []
            continue
        above = [heading for heading in path if (heading.level or 1) < (block.level or 1)]
        # A heading with nothing under it would be in no chunk's path, so it becomes its own text.
        if body or len(above) < len(path):
            yield tuple(heading.text for heading in path), body or path[-1:]
        path, body = [*above, block], []
    yield tuple(heading.text for heading in path), body or path[-1:]


def _parts(block: Block, max_tokens: int) -> Iterator[_Part]:
    if not block.rows:
        yield from _cut(_Part(block.text, block.page), max_tokens)
        return
    header_rows = count_header_rows(block.rows) if block.header_rows is None else block.header_rows
    for count, (index, line) in enumerate(row_lines(block.rows, header_rows)):
        page = block.row_pages[index] if block.row_pages else block.page
        yield from _cut(_Part(line, page, "\n" if count else "\n\n"), max_tokens)


def _cut(part: _Part, max_tokens: int) -> Iterator[_Part]:
    """A part that is too long, in pieces that keep the original spacing if they are packed together again."""
    if estimate_tokens(part.text) <= max_tokens:
        yield part
        return
    previous = 0
    for start, end in pieces(part.text, max_tokens):
        yield _Part(part.text[start:end], part.page, part.text[previous:start] if previous else part.joint)
        previous = end


def _pack(parts: Iterable[_Part], max_tokens: int) -> Iterator[str]:
    text = ""
    for part in parts:
        if text and estimate_tokens(joined := text + part.joint + part.text) <= max_tokens:
            text = joined
            continue
        if text:
            yield text
        text = part.text
    if text:
        yield text
