"""How a cell is shown, in either of Excel's formats."""

from collections.abc import Iterable
from typing import NamedTuple

from mishu.documents.blocks import TICKED, UNTICKED, linked
from mishu.documents.revisions import STRUCK
from mishu.documents.sheet import Place, Sheet
from mishu.documents.symbols import in_unicode


class CellFont(NamedTuple):
    name: str = ""
    struck: bool = False
    raised: bool = False


Runs = Iterable[tuple[str, CellFont | None]]
"""The pieces of a cell's text. One with no font has that of its cell."""


def shown(runs: Runs, cell_font: CellFont, number_format: str = "") -> str:
    if number_format == ";;;":  # the usual way to hide one cell
        return ""
    pieces = []
    for text, own in runs:
        font = own or cell_font
        if font.struck:
            pieces.append(STRUCK if text else "")
        else:
            pieces.append(f"^{text}" if font.raised and text.isdigit() else in_unicode(text, font.name))
    return "".join(pieces)


def put_link(sheet: Sheet, place: Place, address: str) -> None:
    if text := sheet.cells.get(place):
        sheet.put(place, linked(text, address))


def put_tick_box(sheet: Sheet, column: int, top: float, bottom: float, is_ticked: bool, label: str) -> None:
    """A box floats over the cells, and often starts in the row above the one that it is meant for."""
    place = int((top + bottom) / 2), column
    under = sheet.cells.get(place, "")
    box = f"{TICKED if is_ticked else UNTICKED} {' '.join(label.split())}".strip()
    if under in ("TRUE", "FALSE"):  # the cell in which the box keeps its state
        under = ""
    sheet.put(place, f"{under} {box}" if label.strip() else f"{box} {under}")
