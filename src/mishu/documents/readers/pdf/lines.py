"""From characters with positions to lines of text."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeVar

from mishu.documents.blocks import UNSPACED, Box, around


@dataclass(frozen=True, slots=True)
class Placed:
    """Anything on a page."""

    left: float
    top: float
    right: float
    bottom: float

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def middle(self) -> float:
        return (self.top + self.bottom) / 2

    @property
    def centre(self) -> float:
        return (self.left + self.right) / 2

    def shares_width(self, other: "Placed") -> bool:
        return self.left < other.right and other.left < self.right

    def overlaps(self, other: "Placed") -> bool:
        return self.shares_width(other) and self.top < other.bottom and other.top < self.bottom

    def holds(self, other: "Placed") -> bool:
        return self.left <= other.centre < self.right and self.top <= other.middle < self.bottom


@dataclass(frozen=True, slots=True)
class Text(Placed):
    """A character, or a run of them on one line."""

    text: str
    size: float
    bold: bool


class Sideways(Text):
    """A whole line that runs in another direction than its page, such as a narrow column's header."""


P = TypeVar("P", bound=Placed)

CAPTION = re.compile(r"(?:table|exhibit|figure|fig\.|chart|[表图圖]) ?[A-Z]{0,2}[-.]?\d", re.IGNORECASE)
_SENTENCE_END = re.compile(r"[。！？；：.!?;:][”’\"')）]?$")


def bounds(items: Sequence[Placed]) -> Box:
    return around((item.left, item.top, item.right, item.bottom) for item in items)


def box_of(items: Sequence[Placed]) -> Placed:
    return Placed(*bounds(items))


def usual_size(texts: Iterable[Text]) -> float:
    sizes: Counter[float] = Counter()
    for text in texts:
        sizes[text.size] += len(text.text)
    return max(sizes, key=sizes.__getitem__, default=10.0)


def ends_sentence(line: Text) -> bool:
    return bool(_SENTENCE_END.search(line.text))


def fragments(characters: Iterable[Text]) -> list[Text]:
    """Runs of text that hold no gap wide enough to be the gutter between columns."""
    runs: list[list[Text]] = []
    # The order of drawing is the best evidence: a loose line has gaps as wide as a gutter, but is drawn in one go.
    for character in characters:
        if runs and _follows(runs[-1][-1], character, 1.5):
            runs[-1].append(character)
        elif character.text.strip():
            runs.append([character])
    found: list[Text] = []
    for row in rows_of(map(joined, runs)):
        groups = [[row[0]]]
        for run in row[1:]:
            last = groups[-1][-1]
            if run.text == last.text and abs(run.left - last.left) < 0.1 * run.size:
                continue  # drawn twice to look bold
            if _follows(last, run, 0.6):
                groups[-1].append(run)
            else:
                groups.append([run])
        found += map(joined, groups)
    return found


def rows_of(items: Iterable[P]) -> list[list[P]]:
    """Items that stand side by side, from the top down and from the left."""
    rows: list[list[P]] = []
    for item in sorted(items, key=lambda item: item.middle):
        if rows and _level_with(rows[-1][0], item):
            rows[-1].append(item)
        else:
            rows.append([item])
    return [sorted(row, key=lambda item: item.left) for row in rows]


def joined(parts: Sequence[Text]) -> Text:
    """Parts of one line as a whole. A PDF need not draw its spaces, so gaps stand for them."""
    inked = [part for part in parts if part.text.strip()]
    if len(inked) == 1:
        return inked[0]
    size = usual_size(inked)
    pieces = [parts[0].text]
    for before, part in pairwise(parts):
        spaced_out = UNSPACED.match(before.text[-1]) and UNSPACED.match(part.text)
        if part.left - before.right > (0.45 if spaced_out else 0.15) * size:
            pieces.append(" ")
        elif before.text[-1].isdigit() and part.text[0].isdigit() and _is_raised(part, before):
            pieces.append("^")
        pieces.append(part.text)
    bold = sum(len(part.text) for part in inked if part.bold) > 0.8 * sum(len(part.text) for part in inked)
    return Text(*bounds(inked), " ".join("".join(pieces).split()), size, bold)


def _is_raised(part: Text, before: Text) -> bool:
    return part.size < 0.85 * before.size and part.bottom < before.bottom - 0.2 * before.size


def _follows(before: Text, after: Text, ems: float) -> bool:
    size = max(before.size, after.size)
    return _level_with(before, after) and after.left >= before.left and -size < after.left - before.right < ems * size


def _level_with(one: Placed, other: Placed) -> bool:
    overlap = min(one.bottom, other.bottom) - max(one.top, other.top)
    return overlap >= 0.45 * min(one.height, other.height)
