"""A page as the later steps see it, whether its text was drawn or recognised."""

from dataclasses import dataclass, field
from typing import Literal

from mishu.documents.readers.pdf.lines import Placed, Text
from mishu.documents.readers.pdf.tables import Table

Layer = Literal["drawn", "recognised", "junk", "none"]


@dataclass(frozen=True, slots=True)
class Picture(Placed):
    text: str = ""
    doubts: tuple[str, ...] = ()


@dataclass(slots=True)
class Page:
    number: int
    width: float
    height: float
    lines: list[Text]
    tables: list[Table]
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

    def texts(self) -> list[str]:
        return [line.text for line in self.lines] + [
            cell for table in self.tables for row in table.rows for cell in row
        ]
