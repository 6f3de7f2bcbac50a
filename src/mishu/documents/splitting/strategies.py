"""Applies the chosen strategy to prose. Under all of them, tables are cut between rows and answers stay whole."""

import asyncio
import logging
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, groupby
from typing import TYPE_CHECKING, NamedTuple

from mishu.core import ModelUnavailable
from mishu.documents.blocks import Block, Chunk
from mishu.documents.settings import SplitSettings
from mishu.documents.splitting import code, semantic, spans, structure
from mishu.documents.splitting.sections import Headings, chunk_of, sections
from mishu.text import Span

if TYPE_CHECKING:
    from mishu.models import Embedder

logger = logging.getLogger(__name__)

_JOINT = "\n\n"
_CHILDREN = 5


class _Run(NamedTuple):
    headings: Headings
    blocks: list[Block]
    prose: str
    """Empty for tables and curated answers."""


async def split_with(blocks: Sequence[Block], settings: SplitSettings, embedder: "Embedder | None") -> list[Chunk]:
    if settings.strategy == "structure" or (settings.strategy == "semantic" and not embedder):
        return await asyncio.to_thread(_by_structure, blocks, settings)
    runs = await asyncio.to_thread(lambda: list(_runs(blocks)))
    topics = {}
    if settings.strategy == "semantic" and embedder:
        try:
            topics = await semantic.topics([run.prose for run in runs], embedder)
        except ModelUnavailable as error:
            logger.warning("Splitting by structure, because the embedder is unavailable: %s", error)
            return await asyncio.to_thread(_by_structure, blocks, settings)
    return await asyncio.to_thread(lambda: [chunk for run in runs for chunk in _chunks(run, settings, topics)])


def _by_structure(blocks: Sequence[Block], settings: SplitSettings) -> list[Chunk]:
    if settings.size:
        return structure.split_within(blocks, structure.characters(settings.size))
    return structure.split(blocks)


def _runs(blocks: Sequence[Block]) -> Iterator[_Run]:
    for headings, body in sections(blocks):
        for (is_prose, _), group in groupby(body, lambda block: (not (block.rows or block.questions), block.page)):
            run = list(group)
            yield _Run(headings, run, _JOINT.join(block.text for block in run) if is_prose else "")


def _chunks(run: _Run, settings: SplitSettings, topics: Mapping[str, list[Span]]) -> Iterator[Chunk]:
    if not run.prose:
        yield from structure.pack(run.blocks, run.headings, structure.characters(settings.characters))
        return
    starts = [0, *accumulate(len(block.text) + len(_JOINT) for block in run.blocks)]
    for (start, end), parent in _pieces(run.prose, settings, topics):
        sources = run.blocks[bisect_right(starts, start) - 1 : bisect_left(starts, end)]
        yield chunk_of(run.prose[start:end], sources, sources[0].page, run.headings, parent)


def _pieces(text: str, settings: SplitSettings, topics: Mapping[str, list[Span]]) -> list[tuple[Span, str | None]]:
    size, overlap = settings.characters, settings.overlap

    def recursive(part: str) -> list[Span]:
        return spans.recursive(part, size, overlap)

    match settings.strategy:
        case "parent_child":
            parents = [(span, text[span[0] : span[1]]) for span in spans.recursive(text, _CHILDREN * size)]
            return [(child, parent) for span, parent in parents for child in spans.within(text, [span], recursive)]
        case "fixed":
            found = spans.fixed(text, size, overlap)
        case "separator":
            found = spans.separated(text, settings.separator, size, overlap)
        case "semantic":
            found = spans.within(text, topics[text], recursive)
        case "code":
            budget = structure.characters(size)
            found = spans.within(text, code.units(text), lambda unit: code.packed(code.fitting(unit, *budget), size))
        case _:
            found = recursive(text)
    return [(span, None) for span in found]
