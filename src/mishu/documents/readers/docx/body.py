"""Paragraphs and tables. Unknown elements are read through, so no wrapper (a link, a content control) hides text."""

from collections.abc import Callable, Iterator
from xml.etree.ElementTree import Element

from mishu.documents.answers import answers_in_grid
from mishu.documents.blocks import Block, paragraph
from mishu.documents.headers import count_distinct_header_rows
from mishu.documents.readers.charts import chart_blocks
from mishu.documents.readers.docx.numbering import Numbering
from mishu.documents.readers.docx.styles import Styles, integer, value
from mishu.documents.readers.equations import linear
from mishu.documents.readers.office import picture
from mishu.documents.readers.plain import chapter_level
from mishu.documents.tables import Cell, spread, table

# `Fallback` repeats a text box for older readers, and `rt` is the pronunciation above a character.
_NOT_TEXT = frozenset({"del", "moveFrom", "Fallback", "pPr", "rPr", "sdtPr", "rt"})
_CHARACTERS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}


class Body:
    def __init__(
        self,
        styles: Styles,
        numbering: Numbering,
        notes: dict[tuple[str, str | None], Element],
        related: Callable[[str], Element],
    ) -> None:
        self._styles = styles
        self._numbering = numbering
        self._notes = notes
        self._related = related

    def blocks(self, parent: Element) -> Iterator[Block]:
        for element in _find(parent, "p", "tbl"):
            yield from self._paragraph(element) if element.tag == "p" else self._table(element)

    def _paragraph(self, element: Element) -> Iterator[Block]:
        attached: list[Block] = []
        text = "".join(self._runs(element, attached)).strip()
        if text or element.find("pPr/rPr/del") is None:
            list_id, depth = (self._styles.inherited(element, f"numPr/{name}") for name in ("numId", "ilvl"))
            label = self._numbering.next_label(list_id, integer(depth))
            if text and element.find("oMathPara") is not None:
                yield Block(type="formula", text=text)
            elif text:
                text = f"{label} {text}".strip()
                yield paragraph(text, self._styles.level(element) or chapter_level(text))
        yield from attached

    def _runs(self, parent: Element, attached: list[Block]) -> Iterator[str]:
        """A paragraph's own text. Its boxes, notes and pictures go to `attached`, so as not to break a sentence."""
        for element in parent:
            if element.tag in _NOT_TEXT or value(element, "rPr/vanish") in ("", "1", "true"):
                continue
            if element.tag == "t":
                yield element.text or ""
            elif element.tag in _CHARACTERS:
                yield _CHARACTERS[element.tag]
            elif element.tag == "oMath":
                yield linear(element)
            elif element.tag == "txbxContent":
                attached += self.blocks(element)
            elif (note := self._notes.pop((element.tag, element.get("id")), None)) is not None:
                attached += self.blocks(note)
            elif element.tag == "chart":
                attached += chart_blocks(self._related(element.get("id", "")), figures=True)
            elif element.tag == "docPr":
                attached.append(picture(element))
            else:
                text = "".join(self._runs(element, attached))
                is_power = text.isdigit() and value(element, "rPr/vertAlign") == "superscript"
                yield f"^{text}" if is_power else text  # 10^6 must not become 106

    def _table(self, element: Element) -> Iterator[Block]:
        rows = [row for row in _find(element, "tr") if row.find("trPr/del") is None]
        cells = [list(_find(row, "tc")) for row in rows]
        if all(len(row) < 2 for row in cells):  # a frame around ordinary text
            yield from (block for row in cells for cell in row for block in self.blocks(cell))
            return
        laid: list[list[Cell]] = []
        above: dict[int, str] = {}
        for row, row_cells in zip(rows, cells, strict=True):
            column = integer(value(row, "trPr/gridBefore"))
            laid.append([Cell("", column)])
            for cell in row_cells:
                text = "\n".join(block.text for block in self.blocks(cell) if block.text)
                if value(cell, "tcPr/vMerge") in ("", "continue"):
                    text = text or above.get(column, "")
                elif value(cell, "tcPr/hMerge") in ("", "continue"):
                    text = text or laid[-1][-1].text
                above[column] = text
                laid[-1].append(Cell(text, max(1, integer(value(cell, "tcPr/gridSpan"), 1))))
                column += laid[-1][-1].columns
        marked = [value(row, "trPr/tblHeader") in ("", "1", "true") for row in rows]
        grid = spread(laid)
        header_rows = 0 if all(marked) else marked.index(False)
        yield from answers_in_grid(grid) or [table(grid, header_rows or count_distinct_header_rows(grid))]


def _find(parent: Element, *tags: str) -> Iterator[Element]:
    """The outermost elements with these tags."""
    for child in parent:
        if child.tag in tags:
            yield child
        elif child.tag not in _NOT_TEXT:
            yield from _find(child, *tags)
