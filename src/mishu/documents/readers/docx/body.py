"""Paragraphs and tables. Unknown elements are read through, so that no wrapper hides text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from xml.etree.ElementTree import Element

from mishu.documents.blocks import Block, linked, paragraph
from mishu.documents.faq import answers_in_grid
from mishu.documents.pictures import EmbeddedPicture
from mishu.documents.readers.docx.fields import Field, settle_control
from mishu.documents.readers.docx.numbering import ListNumbering
from mishu.documents.readers.docx.styles import CellStyle, RunStyle, Styles, integer, is_set, value
from mishu.documents.readers.drawings import chart_blocks, diagram_block, is_unread, picture
from mishu.documents.readers.equations import linear
from mishu.documents.readers.office import Package, PartRelations, is_on
from mishu.documents.readers.plain import chapter_level
from mishu.documents.revisions import STRUCK, closed_up, comment, deleted, is_comment
from mishu.documents.symbols import in_unicode
from mishu.documents.tables import Cell, count_distinct_header_rows, spread, table

# `Fallback` repeats a text box for older readers, and `rt` is the pronunciation above a character.
_NOT_TEXT = frozenset({"del", "moveFrom", "Fallback", "pPr", "rPr", "sdtPr", "sdtEndPr", "rt"})
_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# The parts of a table that its style can set apart, with the bit that turns each on in older files.
_TABLE_PARTS = {"firstCol": 0x80, "lastCol": 0x100, "firstRow": 0x20, "lastRow": 0x40}
_OUTSIDE_TABLES = CellStyle()
_MAX_QUOTED_PIECES = 100
_MAX_OPEN_FIELDS = 20  # as in Word


@dataclass
class _Line:
    """A paragraph while it is read. Its boxes, notes and pictures are `attached`, so as not to break a sentence."""

    relations: PartRelations
    cell: CellStyle
    style: str | None = None
    pieces: list[str] = field(default_factory=list)
    attached: list[Block] = field(default_factory=list)
    fields: list[Field] = field(default_factory=list)
    commented: dict[str | None, int] = field(default_factory=dict)
    """The piece at which the text that each comment is about starts."""

    def close(self, done: Field) -> None:
        self.pieces[done.start :] = [done.shown("".join(self.pieces[done.start :]))]


class Body:
    def __init__(self, package: Package, main: str) -> None:
        self._styles = Styles(package.part(package.related(main, "styles")))
        self._numbering = ListNumbering(package.part(package.related(main, "numbering")))
        self._relations = PartRelations(package, main)
        self._notes: dict[tuple[str, str | None], tuple[Element, PartRelations]] = {}
        for kind in ("footnote", "endnote", "comment"):
            relations = PartRelations(package, path := package.related(main, f"{kind}s"))
            self._notes |= {(f"{kind}Reference", note.get("id")): (note, relations) for note in package.part(path)}

    def blocks(
        self, parent: Element, relations: PartRelations | None = None, cell: CellStyle = _OUTSIDE_TABLES
    ) -> Iterator[Block]:
        relations = relations or self._relations
        line = _Line(relations, cell)
        elements = list(_find(parent, "p", "tbl"))
        for element, following in zip(elements, [*elements[1:], None], strict=False):
            if element.tag == "tbl":
                yield from self._table(element, relations)
                continue
            line.style = value(element, "pPr/pStyle")
            self._read(element, line)
            while line.fields:  # one that runs on, as a table of contents does
                line.close(line.fields.pop())
            if _is_mark_deleted(element) and following is not None and following.tag == "p":
                line.pieces.append(STRUCK)
            else:
                yield from self._paragraph(element, line)
                line = _Line(relations, cell)

    def _paragraph(self, element: Element, line: _Line) -> Iterator[Block]:
        text = closed_up("".join(line.pieces)).strip()
        mark = self._styles.of_run(element.find("pPr/rPr"), line.style, line.cell)
        if text or not (mark.hidden or _is_mark_deleted(element)):
            list_id, depth = (self._styles.inherited(element, f"numPr/{name}") for name in ("numId", "ilvl"))
            label = self._numbering.next_label(list_id, integer(depth))
            if text and element.find("oMathPara") is not None:
                yield Block(type="formula", text=text)
            elif text:
                text = f"{label} {text}".strip()
                yield paragraph(text, self._styles.level(element) or chapter_level(text))
        yield from line.attached

    def _read(self, parent: Element, line: _Line) -> None:
        for element in parent:
            match element.tag:
                case "r":
                    self._run(element, line)
                case "del" | "moveFrom":
                    line.pieces.append(deleted(_written(element)))
                case "oMath":
                    line.pieces.append(linear(element))
                case "hyperlink":
                    start = len(line.pieces)
                    self._read(element, line)
                    line.pieces[start:] = [linked("".join(line.pieces[start:]), line.relations.address(element))]
                case "fldSimple":
                    simple = Field(len(line.pieces), element.get("instr", ""), element.find("ffData"))
                    self._read(element, line)
                    line.close(simple)
                case "commentRangeStart":
                    line.commented[element.get("id")] = len(line.pieces)
                case tag if tag not in _NOT_TEXT:
                    if tag == "sdt":
                        settle_control(element)
                    self._read(element, line)

    def _run(self, run: Element, line: _Line) -> None:
        style = self._styles.of_run(run.find("rPr"), line.style, line.cell)
        start = len(line.pieces)
        self._content(run, style, line)
        if style.raised and (text := "".join(line.pieces[start:])).isdigit():
            line.pieces[start:] = [f"^{text}"]  # 10^6 must not become 106

    def _content(self, parent: Element, style: RunStyle, line: _Line) -> None:
        for element in parent:
            if element.tag in _NOT_TEXT:
                continue
            if element.tag == "fldChar":
                _mark_field(element, style, line)
            elif element.tag == "commentReference":
                self._note(element, line)
            elif style.hidden or style.struck:
                line.pieces.append(deleted(element.text or "") if style.hidden else STRUCK)
            elif element.tag == "instrText":
                if line.fields:
                    line.fields[-1].code += element.text or ""
            elif element.tag == "t":
                line.pieces.append(_drawn(element.text or "", style))
            elif element.tag in ("sym", "symEx"):
                line.pieces.append(_symbol(element))
            elif element.tag in _CHARACTERS:
                line.pieces.append(_CHARACTERS[element.tag])
            elif element.tag in ("footnoteReference", "endnoteReference"):
                self._note(element, line)
            elif element.tag in ("drawing", "pict", "object"):
                line.attached += self._floating(element, line.relations)
            elif element.tag == "ruby":
                self._read(element, line)
            elif element.tag == "txbxContent":
                line.attached += self.blocks(element, line.relations)
            else:
                self._content(element, style, line)

    def _note(self, reference: Element, line: _Line) -> None:
        if not (found := self._notes.pop((reference.tag, reference.get("id")), None)):
            return
        blocks = list(self.blocks(*found))
        if reference.tag == "commentReference":
            start = line.commented.get(reference.get("id"), 0)
            about = closed_up("".join(line.pieces[start : start + _MAX_QUOTED_PIECES]))
            blocks = [comment("\n".join(block.text for block in blocks), found[0].get("author", ""), about)]
        line.attached += blocks

    def _floating(self, parent: Element, relations: PartRelations) -> Iterator[Block]:
        for element in parent:
            if element.tag in _NOT_TEXT or (element.tag in ("shape", "rect") and _is_unread_legacy(element)):
                continue
            if (properties := element.find("docPr")) is not None:
                shape = next(element.iterfind("graphic/graphicData/*"), element)
                if is_unread(properties, shape):
                    continue
                yield picture(properties, shape, relations)
                if shape.tag == "pic":
                    continue
            if element.tag == "txbxContent":
                yield from self.blocks(element, relations)
            elif element.tag == "chart":
                yield from chart_blocks(relations.take(element.get("id")), figures=True)
            elif element.tag == "relIds":
                yield diagram_block(element, relations)
            elif element.tag == "pic":
                yield from (picture(own, element, relations) for own in element.iterfind("*/cNvPr"))
            elif element.tag == "imagedata":
                yield EmbeddedPicture(type="image", text="", data=relations.binary(element.get("id")))
            else:
                yield from self._floating(element, relations)

    def _table(self, element: Element, relations: PartRelations) -> Iterator[Block]:
        rows = [row for row in _find(element, "tr") if row.find("trPr/del") is None and not is_set(row, "trPr/hidden")]
        name, looks = value(element, "tblPr/tblStyle"), _looks(element)
        read: list[list[tuple[Element, list[Block]]]] = []
        for row in rows:
            cells = list(_find(row, "tc"))
            read.append([])
            for cell in cells:
                within = (cell is cells[0], cell is cells[-1], row is rows[0], row is rows[-1])
                parts = tuple(part for part, is_in in zip(_TABLE_PARTS, within, strict=True) if is_in and part in looks)
                is_kept = cell.find("tcPr/cellDel") is None
                read[-1].append((cell, list(self.blocks(cell, relations, CellStyle(name, parts))) if is_kept else []))
        blocks = [block for row_cells in read for _, content in row_cells for block in content]
        if all(len(row_cells) < 2 for row_cells in read):  # a frame around ordinary text
            yield from blocks
            return
        grid = spread(list(_laid_out(rows, read)))
        marked = [is_set(row, "trPr/tblHeader") for row in rows]
        header_rows = 0 if all(marked) else marked.index(False)
        is_styled = "firstRow" in looks and self._styles.sets_apart(name, "firstRow")
        starts_plain = not is_styled and len({_emphasis(cell) for cells in read[:2] for cell, _ in cells[-1:]}) == 1
        yield from answers_in_grid(grid) or [table(grid, header_rows or count_distinct_header_rows(grid, starts_plain))]
        for block in blocks:
            if isinstance(block, EmbeddedPicture):
                yield block.model_copy(update={"text": ""})  # its description is in its cell
            elif is_comment(block):
                yield block


def _laid_out(rows: list[Element], read: list[list[tuple[Element, list[Block]]]]) -> Iterator[list[Cell]]:
    above: dict[int, str] = {}
    for row, cells in zip(rows, read, strict=True):
        column = integer(value(row, "trPr/gridBefore"))
        laid = [Cell("", column)]
        for cell, content in cells:
            text = "\n".join(block.text for block in content if block.text and not is_comment(block))
            if value(cell, "tcPr/vMerge") in ("", "continue"):
                text = text or above.get(column, "")
            elif value(cell, "tcPr/hMerge") in ("", "continue"):
                text = text or laid[-1].text
            above[column] = text
            laid.append(Cell(text, max(1, integer(value(cell, "tcPr/gridSpan"), 1))))
            column += laid[-1].columns
        yield laid


def _emphasis(cell: Element) -> tuple[object, ...]:
    """What can make a header's cell look unlike the one below it."""
    fills = (shading.get("fill") for shading in cell.iterfind("tcPr/shd"))
    paths = ("p/pPr/pStyle", "p/pPr/jc", "p/r/rPr/rStyle", "p/r/rPr/color", "p/r/rPr/sz")
    return is_set(cell, "p/r/rPr/b"), *fills, *(value(cell, path) for path in paths)


def _looks(table: Element) -> set[str]:
    """The parts of the table that take the look which its style has for them."""
    if (look := table.find("tblPr/tblLook")) is None:
        return {"firstRow", "firstCol"}
    bits = _hexadecimal(look.get("val", ""))
    return {part for part, bit in _TABLE_PARTS.items() if bits & bit or is_on(look.get(part.replace("Col", "Column")))}


def _mark_field(mark: Element, style: RunStyle, line: _Line) -> None:
    match mark.get("fldCharType"):
        case "begin" if len(line.fields) < _MAX_OPEN_FIELDS:
            form = None if style.hidden or style.struck else mark.find("ffData")
            line.fields.append(Field(len(line.pieces), form=form))
        case "end" if line.fields:
            line.close(line.fields.pop())


def _drawn(text: str, style: RunStyle) -> str:
    if text.isascii():
        return in_unicode(text, style.ascii_font)
    pieces = re.split("([^\x00-\x7f]+)", text)
    return "".join(in_unicode(piece, style.ascii_font if piece.isascii() else style.other_font) for piece in pieces)


def _symbol(element: Element) -> str:
    code = _hexadecimal(element.get("char", ""))
    return in_unicode(chr(code), element.get("font")) if 32 <= code < 0x110000 else ""


def _hexadecimal(text: str) -> int:
    return int(text, 16) if re.fullmatch("[0-9A-Fa-f]{1,8}", text) else 0


def _is_unread_legacy(shape: Element) -> bool:
    return is_unread(shape, shape) or "visibility:hidden" in shape.get("style", "")


def _is_mark_deleted(paragraph: Element) -> bool:
    return any(change.tag in ("del", "moveFrom") for change in paragraph.iterfind("pPr/rPr/*"))


def _written(element: Element) -> str:
    return "".join(part.text or "" for part in element.iter() if part.tag in ("t", "delText"))


def _find(parent: Element, *tags: str) -> Iterator[Element]:
    """The outermost elements with these tags."""
    for child in parent:
        if child.tag in tags:
            yield child
        elif child.tag not in _NOT_TEXT:
            if child.tag == "sdt":
                settle_control(child)
            yield from _find(child, *tags)
