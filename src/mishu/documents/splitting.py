"""Cuts blocks into chunks. A chunk stays on one page and in one section, so that a citation of it is exact."""

import asyncio
import logging
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, groupby, takewhile
from statistics import fmean, pstdev
from typing import TYPE_CHECKING, NamedTuple

from mishu.core import ModelUnavailable
from mishu.documents import spans
from mishu.documents.blocks import Block, Chunk, around
from mishu.documents.settings import SplitSettings
from mishu.documents.tables import count_header_rows, row_lines
from mishu.text import Span, estimate_tokens, pieces, sentence_spans

if TYPE_CHECKING:
    from mishu.models import Embedder


Headings = tuple[str, ...]

_TITLE_LINES = 3
_TITLE_LENGTH = 100
_NUMBERED = re.compile(
    r"(?i:item|part|note|section|article|chapter) \w|[第(（]?[\d一二三四五六七八九十]+[.、)）章节条 ]"
)


def sections(blocks: Iterable[Block]) -> Iterator[tuple[Headings, list[Block]]]:
    path: list[Block] = []
    body: list[Block] = []
    for block in blocks:
        if block.type != "heading":
            body += [block] if block.text.strip() or block.rows else []
            continue
        above = [heading for heading in path if (heading.level or 1) < (block.level or 1)]
        if not body and len(above) < len(path) and _continues(path, block):
            above = path
        # A heading with nothing under it would be in no chunk's path, so it becomes its own text.
        if body or len(above) < len(path):
            yield tuple(heading.text for heading in path), body or path[-1:]
        path, body = [*above, block], []
    yield tuple(heading.text for heading in path), body or path[-1:]


def _continues(path: Sequence[Block], heading: Block) -> bool:
    """On a printed page, a title of several lines, such as a table's name and then its unit, is several headings."""
    is_next_line = heading.bbox and (path[-1].page, path[-1].level) == (heading.page, heading.level)
    lines = sum(one.level == heading.level for one in path)
    return bool(is_next_line) and lines < _TITLE_LINES and not _NUMBERED.match(heading.text)


def chunk_of(
    text: str, sources: Sequence[Block], page: int | None, headings: Headings, parent: str | None = None
) -> Chunk:
    # A table that runs over pages has a box only on its first.
    boxes = [block.bbox for block in sources if block.bbox and block.page == page]
    return Chunk(
        text=text,
        page=page,
        headings=headings,
        bbox=around(boxes) if boxes else None,
        doubts=list(dict.fromkeys(doubt for block in sources for doubt in block.doubts if doubt in text)),
        questions=sources[0].questions,
        parent=parent,
    )


# Applies the chosen strategy to prose. Under all of them, tables are cut between rows and answers stay whole.

logger = logging.getLogger(__name__)

_JOINT = "\n\n"
_CHILDREN = 5


class _Run(NamedTuple):
    headings: Headings
    blocks: list[Block]
    prose: str
    """Empty for tables and curated answers."""


def split_by(blocks: Sequence[Block], settings: SplitSettings) -> list[Chunk]:
    """With no embedder to find its topics, `semantic` cuts by structure."""
    if settings.strategy in ("structure", "semantic"):
        return _by_structure(blocks, settings)
    return [chunk for run in _runs(blocks) for chunk in _chunks(run, settings, {})]


async def split_with(blocks: Sequence[Block], settings: SplitSettings, embedder: "Embedder | None") -> list[Chunk]:
    if settings.strategy == "semantic" and embedder:
        runs = await asyncio.to_thread(lambda: list(_runs(blocks)))
        try:
            topics = await find_topics([run.prose for run in runs], embedder)
        except ModelUnavailable as error:
            logger.warning("Splitting by structure, because the embedder is unavailable: %s", error)
        else:
            return await asyncio.to_thread(lambda: [chunk for run in runs for chunk in _chunks(run, settings, topics)])
    return await asyncio.to_thread(split_by, blocks, settings)


def _by_structure(blocks: Sequence[Block], settings: SplitSettings) -> list[Chunk]:
    if settings.size:
        return split_within(blocks, characters(settings.size))
    return split(blocks)


def _runs(blocks: Sequence[Block]) -> Iterator[_Run]:
    for headings, body in sections(blocks):
        for (is_prose, _), group in groupby(body, lambda block: (not (block.rows or block.questions), block.page)):
            run = list(group)
            yield _Run(headings, run, _JOINT.join(block.text for block in run) if is_prose else "")


def _chunks(run: _Run, settings: SplitSettings, topics: Mapping[str, list[Span]]) -> Iterator[Chunk]:
    if not run.prose:
        yield from pack(run.blocks, run.headings, characters(settings.characters))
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
            budget = characters(size)
            found = spans.within(
                text, spans.units(text), lambda unit: spans.packed(spans.fitting_units(unit, *budget), size)
            )
        case _:
            found = recursive(text)
    return [(span, None) for span in found]


_PARENT_TOKENS = 1200


class ChunkBudget(NamedTuple):
    fits: Callable[[str], bool]
    cut: Callable[[str], list[Span]]


class _Part(NamedTuple):
    """Text that is not cut any further."""

    text: str
    block: Block
    page: int | None
    joint: str = "\n\n"


def tokens(most: int) -> ChunkBudget:
    return ChunkBudget(lambda text: estimate_tokens(text) <= most, lambda text: pieces(text, most))


def characters(most: int) -> ChunkBudget:
    return ChunkBudget(lambda text: len(text) <= most, lambda text: spans.recursive(text, most))


def split(blocks: Iterable[Block], max_tokens: int = 450) -> list[Chunk]:
    return split_within(blocks, tokens(max_tokens))


def split_within(blocks: Iterable[Block], budget: ChunkBudget) -> list[Chunk]:
    return [chunk for headings, body in sections(blocks) for chunk in pack(body, headings, budget)]


def pack(body: list[Block], headings: Headings, budget: ChunkBudget) -> Iterator[Chunk]:
    parts = [part for block in body for part in _parts(block, budget)]
    captions = {
        id(block): _caption(body[max(0, at - _TITLE_LINES) : at]) for at, block in enumerate(body) if block.rows
    }
    start = 0
    while start < len(parts):
        first, end = parts[start], start + 1
        text = first.text
        while end < len(parts) and _may_join(first, parts[end]):
            if not budget.fits(joined := text + parts[end].joint + parts[end].text):
                break
            text, end = joined, end + 1
        sources = list({id(part.block): part.block for part in parts[start:end]}.values())
        chunk = chunk_of(text, sources, first.page, headings, _rest_of_table(parts, start, end))
        yield chunk.model_copy(update={"caption": caption}) if (caption := captions.get(id(first.block))) else chunk
        start = end


def _caption(before: Sequence[Block]) -> str:
    """The short lines right above a table."""
    lines = takewhile(lambda block: not block.rows and len(block.text) <= _TITLE_LENGTH, reversed(before))
    return " ".join(word for block in reversed(list(lines)) for word in block.text.split())


def _may_join(first: _Part, other: _Part) -> bool:
    return first.page == other.page and not first.block.questions and not other.block.questions


def _parts(block: Block, budget: ChunkBudget) -> Iterator[_Part]:
    if block.questions:
        yield _Part(block.text, block, block.page)
    elif not block.rows:
        yield from _cut(_Part(block.text, block, block.page), budget)
    else:
        header_rows = count_header_rows(block.rows) if block.header_rows is None else block.header_rows
        for count, (index, line) in enumerate(row_lines(block.rows, header_rows)):
            page = block.row_pages[index] if block.row_pages else block.page
            yield from _cut(_Part(line, block, page, "\n" if count else "\n\n"), budget) if line else ()


def _cut(part: _Part, budget: ChunkBudget) -> Iterator[_Part]:
    """A part that is too long, in pieces that keep the original spacing if they are packed together again."""
    if budget.fits(part.text):
        yield part
        return
    previous = 0
    for start, end in spans.fitting_units(part.text, *budget) if part.block.code else budget.cut(part.text):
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


_BATCH = 64
_DEVIATIONS = 0.75
_LEAST_DISTANCE = 0.1


async def find_topics(texts: Sequence[str], embedder: "Embedder") -> dict[str, list[Span]]:
    """For each text, its runs of sentences on one subject."""
    found = {}
    for text in dict.fromkeys(texts):
        sentences = await asyncio.to_thread(sentence_spans, text)
        distances: list[float] = []
        for at in range(0, len(sentences) - 1, _BATCH):
            vectors = await embedder.passages([text[start:end] for start, end in sentences[at : at + _BATCH + 1]])
            cosines = (vectors[:-1] * vectors[1:]).sum(axis=1)
            distances += (1 - embedder.calibration.among(vectors).similarity(cosines)).tolist()
        found[text] = _topic_spans(sentences, distances)
    return found


def _topic_spans(sentences: list[Span], distances: list[float]) -> list[Span]:
    if not distances:
        return sentences
    usual = max(fmean(distances) + _DEVIATIONS * pstdev(distances) + 1e-6, _LEAST_DISTANCE)
    runs = sentences[:1]
    for (start, end), distance in zip(sentences[1:], distances, strict=True):
        runs.append((start if distance > usual else runs.pop()[0], end))
    return runs
