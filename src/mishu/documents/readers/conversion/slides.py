"""Writes a .pptx file, a shape at a time."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple
from xml.etree.ElementTree import Element

from mishu.documents.blocks import Block, Box
from mishu.documents.readers import pptx
from mishu.documents.readers.conversion.package import PackageWriter, SourcePicture, TextRun, add
from mishu.documents.readers.conversion.word import CellMerge

_EMU_PER_POINT = 12_700


class SlideLine(NamedTuple):
    runs: list[TextRun]
    depth: int = 0
    first_number: int | None = None
    """For an item of a numbered list, the number that the list starts at."""
    bullet: str = ""
    bullet_font: str = ""


class SlideCell(NamedTuple):
    lines: Sequence[SlideLine] = ()
    merge: CellMerge = ""


class SlideWriter:
    """All that is added goes on the slide that was started last."""

    def __init__(self) -> None:
        self._package = PackageWriter()
        self._main, presentation = self._package.add_part("", "officeDocument", "presentation")
        self._list = add(presentation, "sldIdLst")
        self._authors = self._package.add_part(self._main, "commentAuthors", "cmAuthorLst")[1]

    def start_slide(self, is_hidden: bool) -> None:
        self._package.count(10)
        self._slide, root = self._package.add_part(self._main, "slide", "sld")
        root.set("show", str(int(not is_hidden)))
        add(self._list, "sldId", id=self._slide)
        self._shapes = add(root, "cSld/spTree")
        self._notes, notes = self._package.add_part(self._slide, "notesSlide", "notes")
        self._note_shapes = add(notes, "cSld/spTree")
        self._comments = self._package.add_part(self._slide, "comments", "cmLst")[1]

    def add_text(self, lines: Iterable[SlideLine], box: Box | None, is_title: bool = False, degrees: float = 0) -> None:
        shape = _placed(add(self._shapes, "sp"), box, degrees)
        properties = add(shape, "nvSpPr")
        add(properties, "cNvPr")
        if is_title:
            add(properties, "nvPr/ph", type="title")
        self._write(shape, lines, self._slide)

    def add_table(self, rows: Iterable[Iterable[SlideCell]], box: Box | None) -> None:
        table = add(_placed(add(self._shapes, "graphicFrame"), box), "graphic/graphicData/tbl")
        for cells in rows:
            row = add(table, "tr")
            for cell in cells:
                element = add(row, "tc")
                element.attrib = {cell.merge: "1"} if cell.merge else {}
                self._write(element, cell.lines, self._slide)

    def add_picture(self, picture: SourcePicture, box: Box | None) -> None:
        self._shapes.append(_placed(self._package.picture(self._slide, picture), box))

    def add_note(self, lines: Iterable[SlideLine]) -> None:
        self._write(add(self._note_shapes, "sp"), lines, self._notes)

    def add_comment(self, text: str, author: str) -> None:
        add(self._authors, "cmAuthor", id=len(self._authors) + 1, name=author)
        add(add(self._comments, "cm", authorId=len(self._authors)), "text", text)

    def read(self) -> list[Block]:
        return pptx.read(self._package.data())

    def _write(self, parent: Element, lines: Iterable[SlideLine], part: str) -> None:
        self._package.count()
        body = add(parent, "txBody")
        for line in lines:
            self._package.count(1 + len(line.runs), sum(len(run.text) + len(run.address) for run in line.runs))
            paragraph = add(body, "p")
            properties = add(paragraph, "pPr", lvl=line.depth)
            if line.first_number is not None:
                add(properties, "buAutoNum", startAt=line.first_number)
            elif line.bullet:
                add(properties, "buFont", typeface=line.bullet_font)
                add(properties, "buChar", char=line.bullet)
            for text, look, address in line.runs:
                run = add(paragraph, "r")
                strike = "sngStrike" if look.struck or look.deleted or look.hidden else "noStrike"
                properties = add(run, "rPr", strike=strike, baseline=30_000 * look.raised, sz=100 * look.points)
                add(properties, "latin", typeface=look.font)
                if address:
                    add(properties, "hlinkClick", id=self._package.relate(part, "hyperlink", address))
                add(run, "t", text)


def _placed(shape: Element, box: Box | None, degrees: float = 0) -> Element:
    if box:
        left, top, right, bottom = (round(edge * _EMU_PER_POINT) for edge in box)
        transform = add(shape, "spPr/xfrm", rot=degrees * 60_000)
        add(transform, "off", x=left, y=top)
        add(transform, "ext", cx=right - left, cy=bottom - top)
    return shape
