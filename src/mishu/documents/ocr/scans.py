"""What OCR finds in a picture. Measures are in pixels, once the picture is upright and straight."""

from typing import NamedTuple

from mishu.documents.blocks import Box

SIDE = 2400
"""The longest side worth reading, in pixels: an A4 page at about 200 to the inch."""


class Line(NamedTuple):
    text: str
    box: Box
    size: float
    bold: bool
    doubts: list[str]


class Scan(NamedTuple):
    width: int
    height: int
    lines: list[Line]
    rules: list[Box]
