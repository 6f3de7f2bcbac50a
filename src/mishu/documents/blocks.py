"""What a document is read into, and what it is cut into."""

import re
from collections.abc import Container, Iterable
from typing import Literal

from mishu.core import Value, storable
from mishu.text.language import HAN

READER_VERSION = 2
"""Raise it when a release mends a misreading. Stored documents are then read again in the background."""

MAX_FILE_BYTES = 100 * 2**20
MAX_TEXT_BYTES = 20 * 2**20
MAX_UNPACKED_BYTES = 50 * 2**20
MAX_XML_ELEMENTS = 2_000_000
MAX_XML_DEPTH = 150
MAX_JSON_DEPTH = 100
MAX_PAGES = 1000
MAX_PAGE_BYTES = 10 * 2**20
MAX_PAGE_CHARACTERS = 100_000
MAX_PDF_CHARACTERS = 5_000_000
MAX_TABLE_CELLS = 500_000
MAX_HEADING_LENGTH = 200
_MAX_ADDRESS_LENGTH = 400


def megabytes(size: int) -> str:
    return f"{size // 2**20} MB"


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
    caption: str = ""
    """What stands above the table whose rows the chunk begins with."""
    parent: str | None = None
    """The larger text that a hit on this chunk brings. It contains `text`."""


def paragraph(text: str, level: int | None = None, page: int | None = None, bbox: Box | None = None) -> Block:
    """A heading if it has a level, unless it is too long to repeat with every chunk below it."""
    text = storable(text)
    if level and len(text) <= MAX_HEADING_LENGTH:
        return Block(type="heading", text=" ".join(text.split()), level=level, page=page, bbox=bbox)
    return Block(type="text", text=text, page=page, bbox=bbox)


def lowered(block: Block) -> Block:
    """The block as it is under one more heading."""
    return block.model_copy(update={"level": block.level + 1}) if block.level else block


TICKED, UNTICKED = "☑", "☐"


def linked(label: str, address: str | None) -> str:
    """A link's text with its address, if that leads out of the file and the text does not show it already."""
    address = (address or "").strip()
    shown = re.sub(r"^(?:https?://|mailto:)", "", address, flags=re.IGNORECASE)
    if shown == address or not label.strip() or shown.rstrip("/") in label or len(address) > _MAX_ADDRESS_LENGTH:
        return label
    text = label.rstrip()
    return f"{text} ({address.replace(' ', '%20')}){label[len(text) :]}"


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


# The mark or space after the number tells 图1 流程 from the sentence 图1显示…
_CAPTION = re.compile(
    r"(?:[图圖]片?|(?i:fig(?:ure|\.)?|photo)) ?[\d一二三四五六七八九十]+(?:[-.–]\d+)*(?:[:：.、]| +(?![a-z])|$)"
)
_MAX_CAPTION_LENGTH = 300


def with_captions(blocks: Iterable[Block]) -> list[Block]:
    """Joins each picture to a numbered caption under it."""
    found: list[Block] = []
    for block in blocks:
        is_caption = block.type == "text" and len(block.text) <= _MAX_CAPTION_LENGTH and _CAPTION.match(block.text)
        if is_caption and found and found[-1].type == "image" and not _CAPTION.match(found[-1].text):
            found[-1] = found[-1].model_copy(update={"text": captioned(block.text, found[-1].text)})
        else:
            found.append(block)
    return found


def captioned(caption: str, description: str) -> str:
    description = " ".join(description.split())
    return caption if description in caption else f"{caption}\n{description}".strip()


UNSPACED = re.compile(f"[{HAN}\u3000-\u30ff\uff00-\uffef]")
_COMPOUND = re.compile(r"\b(?=([a-z]+-[a-z]+))")


def compounds_in(text: str) -> list[str]:
    return _COMPOUND.findall(text.lower())


def unwrap(lines: Iterable[str], hyphenated: bool = False, compounds: Container[str] = ()) -> str:
    """Join with a space, except beside Chinese.

    With `hyphenated`, a word broken at a line's end is made whole. It keeps its hyphen if it is among `compounds`.
    """
    parts: list[str] = []
    for line in filter(None, map(str.strip, lines)):
        if parts:
            end = parts[-1][-3:]
            if hyphenated and re.search("[a-z]{2}[-\xad]$", end) and line[0].islower():
                across = compounds_in(parts[-1].split()[-1] + line.split("-")[0].split()[0])
                is_phrase = parts[-1].split()[-1].count("-") > 1  # as in mark-to-market
                if not (is_phrase or (across and across[-1] in compounds)):
                    parts[-1] = parts[-1][:-1]
            elif not (UNSPACED.match(end[-1]) or UNSPACED.match(line) or (hyphenated and re.search(r"\w[-–]$", end))):
                parts.append(" ")
        parts.append(line)
    return "".join(parts)
