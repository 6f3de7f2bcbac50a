"""What a page draws: characters, shapes and pictures, measured from its top left corner."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import NamedTuple

from pdfminer.utils import Point

from mishu.documents.readers.pdf.lines import Placed, Text
from mishu.documents.readers.pdf.tables import TOLERANCE

Colour = tuple[float, float, float]
BLACK: Colour = (0, 0, 0)
_MAX_RINGS = 6


class Style(NamedTuple):
    turn: int | None
    """Quarter turns anticlockwise, or None for text at a slant."""
    colour: Colour = BLACK
    opacity: float = 1
    is_outline: bool = False
    role: str = ""
    """`Watermark`, or `Artifact` for other text that the file marks as no part of its content."""


@dataclass(slots=True, unsafe_hash=True)
class Shape(Placed):
    sides: tuple[Placed, ...]
    """The level and upright lines in its outline, if that is stroked."""
    is_rectangle: bool
    is_round: bool
    stroke: Colour | None
    fill: Colour | None
    covers: int = 0
    """How many of the page's characters were drawn before it, if it is solid enough to hide them."""


def rules_of(shapes: list[Shape]) -> list[Placed]:
    """The straight rules that shapes draw. Word draws them as thin filled boxes; a wide one is only shading."""
    rules: list[Placed] = []
    shaded = {side for shape in shapes if shape.width > TOLERANCE for side in _filled_sides(shape)}
    for shape in shapes:
        if shape.height <= TOLERANCE and shape.width > shape.height:
            rules.append(Placed(shape.left, shape.middle, shape.right, shape.middle))
        elif shape.width > TOLERANCE:
            rules += shape.sides
        elif shaded.isdisjoint(_filled_sides(shape)):  # A spacer column is shaded like the cell beside it.
            rules.append(Placed(shape.centre, shape.top, shape.centre, shape.bottom))
    return rules


def _filled_sides(shape: Shape) -> list[tuple[Colour, int, int, int]]:
    if shape.stroke or not shape.fill or min(shape.fill) < 0.5:
        return []
    return [(shape.fill, round(x), round(shape.top), round(shape.bottom)) for x in (shape.left, shape.right)]


def shape_through(points: Sequence[Point], is_curved: bool, stroke: Colour | None, fill: Colour | None) -> Shape:
    xs, ys = zip(*points, strict=True)
    box = Placed(min(xs), min(ys), max(xs), max(ys))
    straight = [(a, b) for a, b in pairwise(points) if abs(a[0] - b[0]) < 0.5 or abs(a[1] - b[1]) < 0.5]
    sides = tuple(
        Placed(min(a[0], b[0]), min(a[1], b[1]), max(a[0], b[0]), max(a[1], b[1])) for a, b in straight if stroke
    )
    is_closed = len(points) > 3 and abs(xs[0] - xs[-1]) + abs(ys[0] - ys[-1]) < 0.5
    # A stroke that was turned into an outline has several points at each corner.
    is_rectangle = (
        not is_curved
        and (is_closed or bool(fill))
        and all(min(x - box.left, box.right - x) < 1 and min(y - box.top, box.bottom - y) < 1 for x, y in points)
        and all(abs(a[0] - b[0]) < 1 or abs(a[1] - b[1]) < 1 for a, b in pairwise([*points, points[0]]))
    )
    return Shape(box.left, box.top, box.right, box.bottom, sides, is_rectangle, is_curved and is_closed, stroke, fill)


def with_holes(path: list[Shape]) -> list[Shape]:
    """Where the parts of one filled path lie within each other, as in a ring, every other one is left unpainted."""

    def is_hole(part: Shape) -> bool:
        around = (other.holds(part) and other.width > part.width and other.height > part.height for other in path)
        return part.fill is not None and sum(around) % 2 == 1

    if not 1 < len(path) <= _MAX_RINGS:
        return path
    return [replace(part, fill=(1, 1, 1)) if is_hole(part) else part for part in path]


@dataclass
class Drawing:
    page: Placed
    characters: list[Text] = field(default_factory=list)
    styles: list[Style] = field(default_factory=list)
    """One for each of `characters`."""
    shapes: list[Shape] = field(default_factory=list)
    images: list[Placed] = field(default_factory=list)
    under_image: list[int] = field(default_factory=list)
    """For each of `images`, how many glyphs were drawn before it."""
    pixels: int = 0
    """The size of the largest image."""
    glyphs: int = 0
    """How many were drawn, including those that stand for no known character."""
    unknown: int = 0
    invisible: int = 0


def is_white(colour: Colour | None) -> bool:
    return colour is not None and min(colour) > 0.95


def is_black(colour: Colour | None) -> bool:
    return colour is not None and max(colour) < 0.15
