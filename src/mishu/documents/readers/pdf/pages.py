"""A page as the later steps see it, whether its text was drawn or recognised."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Literal

from mishu.documents.blocks import unwrap
from mishu.documents.readers.pdf.lines import Placed, Text, bounds, box_of, ends_sentence, joined, rows_of
from mishu.documents.readers.pdf.tables import PageTable

Layer = Literal["drawn", "recognised", "junk", "none"]


@dataclass(slots=True, unsafe_hash=True)
class Picture(Placed):
    text: str = ""
    doubts: tuple[str, ...] = ()


@dataclass(slots=True)
class Page:
    number: int
    width: float
    height: float
    lines: list[Text]
    tables: list[PageTable]
    asides: list[Text] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)
    doubts: list[Text] = field(default_factory=list)
    """Each doubtful figure, with the box of its line."""
    layer: Layer = "drawn"
    """Where the text comes from. A scan may carry text that another program recognised."""
    turns: int = 0
    """Quarter turns clockwise that made the text upright."""
    pixels: int = 0
    """The size of the largest picture, which rendering the page would unpack."""
    characters: int = 0
    notes: list[Text] = field(default_factory=list)
    """Comments and stamps."""
    entries: list[Text] = field(default_factory=list)
    """What was filled in or typed onto a scan."""

    def texts(self) -> list[str]:
        return [line.text for line in self.lines] + [
            cell for table in self.tables for row in table.rows for cell in row
        ]


_LEAST_SIDE = 36
_MAX_IMAGES = 2000
_MAX_LABELS = 200  # More characters than this over an image make it a background.
_CAPTION = re.compile(
    r"(?:fig(?:ure|\.)?|chart|exhibit|photo|diagram|附?[图圖]表?) ?(?:[A-Z]?[-.]?\d|[一二三四五六七八九十：:])",
    re.IGNORECASE,
)


def pictures_among(images: list[Placed], page: Page) -> list[Picture]:
    wholes: list[Placed] = []
    for image in images[:_MAX_IMAGES]:
        # Some programs cut a picture into strips.
        if wholes and _adjoins(wholes[-1], image):
            image = box_of([wholes.pop(), image])
        wholes.append(image)
    found: list[Picture] = []
    for whole in sorted(wholes, key=lambda whole: -whole.width):
        box = Picture(
            max(0, whole.left), max(0, whole.top), min(page.width, whole.right), min(page.height, whole.bottom)
        )
        if min(box.width, box.height) < _LEAST_SIDE or any(other.holds(box) for other in found):
            continue
        written_over = sum(len(line.text) for line in page.lines if box.holds(line))
        is_backdrop = written_over and box.width * box.height > 0.7 * page.width * page.height
        if written_over <= _MAX_LABELS and not is_backdrop and not any(box.holds(table) for table in page.tables):
            found.append(box)
    return found


def remove_logos(pages: list[Page]) -> None:
    """A small picture in the same place on several pages is part of the stationery."""
    seen = Counter(_place(picture) for page in pages for picture in page.pictures)
    for page in pages:
        page.pictures = [
            picture
            for picture in page.pictures
            if seen[_place(picture)] < min(3, max(2, len(pages))) or picture.height > 0.12 * page.height
        ]


def attach_captions(page: Page) -> None:
    """Moves each picture's caption, and the labels written over it, from the page's lines into its text."""
    for index, picture in enumerate(page.pictures):
        caption = _caption(picture, page.lines)
        labels = [line for line in page.lines if picture.holds(line) and line not in caption]
        page.lines = [line for line in page.lines if line not in caption and line not in labels]
        written = [joined(row).text for row in rows_of(labels) if not all(line.text in picture.text for line in row)]
        title = unwrap((joined(row).text for row in rows_of(caption)), hyphenated=True)
        page.pictures[index] = replace(picture, text="\n".join(filter(None, [title, picture.text, *written])))


def _caption(picture: Picture, lines: list[Text]) -> list[Text]:
    def distance(line: Text) -> float:
        # Captions more often stand below, which settles a line between two pictures.
        return max(line.top - picture.bottom, picture.top - line.bottom + line.size) / line.size

    near = [line for line in lines if line.shares_width(picture) and distance(line) < 4]
    first = min((line for line in near if _CAPTION.match(line.text)), key=distance, default=None)
    if first is None:
        return []
    beside = [
        line for line in near if abs(line.middle - first.middle) < 2 and 0 <= line.left - first.right < 4 * line.size
    ]
    caption = [first, *(line for line in beside if not _CAPTION.match(line.text))]
    for line in sorted(lines, key=lambda line: line.top):
        last = caption[-1]
        alike = (line.size, line.bold) == (last.size, last.bold) and line.shares_width(last) and not picture.holds(line)
        wraps = last.width > max(line.width, 15 * last.size) and not ends_sentence(last) and len(caption) < 4
        if alike and wraps and last.middle < line.top < last.bottom + 0.5 * line.size:
            caption.append(line)
    return caption


def _adjoins(one: Placed, other: Placed) -> bool:
    gap = min(abs(other.top - one.bottom), abs(one.top - other.bottom))
    return gap < 1 and abs(one.left - other.left) < 1 and abs(one.right - other.right) < 1


def _place(picture: Picture) -> tuple[int, ...]:
    return tuple(map(round, bounds([picture])))
