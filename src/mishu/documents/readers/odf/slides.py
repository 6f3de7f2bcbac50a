"""OpenDocument slides."""

import math
import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from mishu.documents.blocks import Block, Box
from mishu.documents.readers.conversion.package import TextLook, TextRun, cell_text
from mishu.documents.readers.conversion.slides import SlideCell, SlideLine, SlideWriter
from mishu.documents.readers.odf.document import SHAPES, OdfDocument, grid_of
from mishu.documents.revisions import closed_up

_RUNNING = ("page-number", "date-time", "footer", "header")
_POINTS = {"cm": 72 / 2.54, "mm": 72 / 25.4, "in": 72, "pt": 1, "pc": 12, "px": 0.75}
_LENGTH = re.compile(rf"(-?\d{{0,9}}\.?\d{{1,20}})({'|'.join(_POINTS)})")


def read_slides(document: OdfDocument) -> list[Block]:
    writer = SlideWriter()
    for page in document.body.iterfind("page"):
        style = document.properties("drawing-page", page.get("style-name"), "drawing-page-properties")
        writer.start_slide(style.get("visibility") == "hidden")
        for shape in shapes_in(page):
            _add_shape(document, writer, shape)
        for shape in (shape for notes in page.iterfind("notes") for shape in shapes_in(notes)):
            writer.add_note(_lines(document, shape, _look(document, shape)))
        for comment in page.iterfind("annotation"):
            writer.add_comment(closed_up(cell_text(document.runs(comment))), comment.findtext("creator") or "")
    return writer.read()


def shapes_in(parent: Element) -> Iterator[Element]:
    for shape in parent:
        if shape.get("display") == "none" or shape.get("class") in _RUNNING or shape.get("placeholder") == "true":
            continue
        if shape.tag in ("g", "a"):
            yield from shapes_in(shape)
        elif shape.tag in SHAPES:
            yield shape


def _add_shape(document: OdfDocument, writer: SlideWriter, shape: Element) -> None:
    box, embedded = _box(shape), document.embedded(shape)
    for title in embedded.iterfind("body/chart/chart/title"):
        writer.add_text(_lines(document, title, TextLook()), box)
    if tables := shape.findall("table") or embedded.findall(".//table"):
        rows = (
            [
                SlideCell(list(_lines(document, cell.element, _look(document, cell.element))), cell.merge)
                for cell in cells
            ]
            for cells, _ in grid_of(tables[0])
        )
        writer.add_table(rows, box)
    elif shape.tag == "control":
        writer.add_text([SlideLine([TextRun(document.value_of(shape))])], box)
    elif picture := document.picture(shape):
        writer.add_picture(picture, box)
    else:
        turn = re.search(r"rotate ?\((-?\d\.\d+)\)", shape.get("transform", ""))
        lines, is_title = _lines(document, shape, _look(document, shape)), shape.get("class") == "title"
        if address := next((click.get("href") for click in shape.iterfind("event-listeners/*[@href]")), None):
            lines = (
                line._replace(runs=[run._replace(address=run.address or address) for run in line.runs])
                for line in lines
            )
        writer.add_text(lines, box, is_title, math.degrees(float(turn[1])) if turn else 0)


def _look(document: OdfDocument, shape: Element) -> TextLook:
    family = "table-cell" if shape.tag == "table-cell" else "presentation" if shape.get("class") else "graphic"
    return document.look(family, shape.get("style-name"))


def _lines(
    document: OdfDocument, parent: Element, look: TextLook, style: Element | None = None, depth: int = -1
) -> Iterator[SlideLine]:
    """`style` and `depth` are those of the list that `parent` is in."""
    levels = style if style is not None and parent.tag == "list-item" else ()
    level = next((level for level in levels if level.get("level") == str(depth + 1)), Element("none"))
    for child in parent:
        if child.tag in ("p", "h"):
            runs = [run for run in document.inline(child, look) if isinstance(run, TextRun)]
            first = int(parent.get("start-value") or level.get("start-value", "1")) if level.get("num-format") else None
            font = "".join(document.font(own.attrib) for own in level.iterfind("text-properties"))
            yield SlideLine(runs, max(0, depth), first, level.get("bullet-char", ""), font)
        elif child.tag == "list":
            own = document.list_style(child.get("style-name"))
            yield from _lines(document, child, look, style if own is None else own, depth + 1)
        elif child.tag in ("text-box", "list-item", "list-header"):
            yield from _lines(document, child, look, style, depth)


def _box(shape: Element) -> Box | None:
    # A shape that is turned has its place in its transformation.
    place = f"{shape.get('x', '')} {shape.get('y', '')} {shape.get('transform', '')}"
    found = _LENGTH.findall(f"{shape.get('width', '')} {shape.get('height', '')} {place}")
    if len(found) < 4:
        return None
    width, height, left, top = (float(length) * _POINTS[unit] for length, unit in found[:4])
    return left, top, left + width, top + height
