"""What every strategy shares: the sections that chunks stay within, and the marks that blocks leave on chunks."""

from collections.abc import Iterable, Iterator, Sequence

from mishu.documents.blocks import Block, Chunk, around

Headings = tuple[str, ...]


def sections(blocks: Iterable[Block]) -> Iterator[tuple[Headings, list[Block]]]:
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
