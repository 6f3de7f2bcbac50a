"""What a document is read into, and what it is cut into."""

from collections.abc import Iterable
from typing import Literal

from mishu.core import Value, storable
from mishu.documents.limits import MAX_HEADING_LENGTH

Box = tuple[float, float, float, float]


class Block(Value):
    type: Literal["heading", "text", "table", "image", "formula"]
    text: str
    page: int | None = None
    bbox: Box | None = None
    """Left, top, right and bottom, in points from the top left corner of the page."""
    level: int | None = None
    """A heading's depth, from 1."""
    rows: list[list[str]] | None = None
    """A table's full grid, with a merged cell repeated in every place that it covers."""
    header_rows: int | None = None
    """How many of `rows` name the columns rather than hold values."""
    row_pages: list[int] | None = None
    """The page of each of `rows`, for a table that runs over more than one."""
    headings: tuple[str, ...] = ()
    """The headings above the block, outermost first. `parse` fills them in."""
    doubts: list[str] = []
    """Figures that OCR may have misread."""
    questions: list[str] = []
    """A question and its similar ones, where `text` is their curated answer."""
    code: bool = False
    """Whether `text` is a unit of source code."""


class Chunk(Value):
    text: str
    page: int | None = None
    headings: tuple[str, ...] = ()
    bbox: Box | None = None
    doubts: list[str] = []
    questions: list[str] = []
    parent: str | None = None
    """The larger text that a hit on this chunk brings. It contains `text`."""


def paragraph(text: str, level: int | None = None, page: int | None = None, bbox: Box | None = None) -> Block:
    """A heading if it has a level, unless it is too long to repeat with every chunk below it."""
    text = storable(text)
    if level and len(text) <= MAX_HEADING_LENGTH:
        return Block(type="heading", text=" ".join(text.split()), level=level, page=page, bbox=bbox)
    return Block(type="text", text=text, page=page, bbox=bbox)


def around(boxes: Iterable[Box]) -> Box:
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)


def rounded(edges: Iterable[float]) -> Box:
    left, top, right, bottom = (round(edge, 1) for edge in edges)
    return left, top, right, bottom


def under_headings(blocks: Iterable[Block]) -> list[Block]:
    """The blocks, each with the path of headings above it."""
    placed = []
    path: list[Block] = []
    for block in blocks:
        if block.type == "heading":
            path = [heading for heading in path if (heading.level or 1) < (block.level or 1)]
        placed.append(block.model_copy(update={"headings": tuple(above.text for above in path)}) if path else block)
        if block.type == "heading":
            path.append(block)
    return placed
