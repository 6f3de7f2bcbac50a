"""What is drawn on a slide or a sheet, or floats in a Word file: shapes, pictures, tables and charts."""

import re
from collections import Counter
from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import groupby
from typing import NamedTuple
from xml.etree.ElementTree import Element

from mishu.core import storable
from mishu.documents.blocks import TICKED, UNTICKED, Block, Box, linked, paragraph, rounded
from mishu.documents.pictures import EmbeddedPicture
from mishu.documents.readers.equations import linear
from mishu.documents.readers.number_formats import displayed
from mishu.documents.readers.office import Package, PartRelations, is_on
from mishu.documents.revisions import STRUCK, closed_up
from mishu.documents.symbols import in_unicode
from mishu.documents.tables import Cell, count_distinct_header_rows, spread, table

_FILE_NAME = re.compile(
    r"\.(?:png|jpe?g|gif|bmp|tiff?|webp|emf|wmf|svg)$|^[\da-f_-]{16,}$|^(?:picture|image|img|图片)?[\d_ -]*$",
    re.IGNORECASE,
)
_EMU_PER_POINT = 12_700
_WHOLE = 100_000  # Shares are given in thousandths of a percent.


class DrawingShape(NamedTuple):
    blocks: list[Block]
    box: Box | None
    placeholder: Element | None
    list_style: Element | None
    row: int | None
    """The row of a sheet that the shape starts in."""


class _Frame(NamedTuple):
    """Takes a group's own coordinates to points on the page."""

    x: float = 0
    y: float = 0
    across: float = 1 / _EMU_PER_POINT
    down: float = 1 / _EMU_PER_POINT


def shapes(
    package: Package,
    path: str,
    charts: bool = True,
    inherited: Mapping[str, Sequence[Element]] = {},
    without: Container[str | None] = (),
) -> Iterator[DrawingShape]:
    """Without `charts`, a chart gives only its title, as suits one that stands beside its own figures.

    `inherited` has the list styles that a placeholder takes from its layout, nearest first. `without` has the ids of
    shapes to pass over.
    """
    relations = PartRelations(package, path)
    for anchor in package.part(path):
        row = int(start) if (start := anchor.findtext("from/row")) else None
        for element, frame in _drawn(anchor, _Frame()):
            if any(properties.get("id") in without for properties in element.iterfind("*/cNvPr")):
                continue
            placeholder, own = element.find("*/nvPr/ph"), element.find("txBody/lstStyle")
            styles = next((inherited[key] for key in placeholder_keys(placeholder) if key in inherited), ())
            yield DrawingShape(_blocks(element, relations, charts, styles), _box(element, frame), placeholder, own, row)


def placeholder_keys(placeholder: Element | None) -> list[str]:
    """What a placeholder is matched by: its number, then its kind."""
    return [] if placeholder is None else list(filter(None, (placeholder.get("idx"), placeholder.get("type", "body"))))


def _blocks(shape: Element, relations: PartRelations, charts: bool, styles: Sequence[Element]) -> list[Block]:
    address = relations.address(shape.find("*/cNvPr/hlinkClick"))
    if (grid := shape.find("graphic/graphicData/tbl")) is not None:
        blocks = [_table(grid, relations)]
    elif (chart := shape.find("graphic/graphicData/chart")) is not None:
        blocks = chart_blocks(relations.take(chart.get("id")), charts)
    elif (diagram := shape.find("graphic/graphicData/relIds")) is not None:
        blocks = [diagram_block(diagram, relations)]
    elif text := "\n".join(body_text(body, relations, styles) for body in shape.iterfind("txBody")):
        blocks = [paragraph(linked(text, address))]
    else:
        blocks = [picture(properties, shape, relations) for properties in shape.iterfind("*/cNvPr")]
    return [block for block in blocks if block.text or (isinstance(block, EmbeddedPicture) and block.data)]


def picture(properties: Element, shape: Element | None, relations: PartRelations) -> EmbeddedPicture:
    """A picture, with its description unless that is only the name of the file it came from."""
    text = " ".join((properties.get("descr") or properties.get("title") or "").split())
    text = "" if _FILE_NAME.search(text[-200:]) else linked(text, relations.address(properties.find("hlinkClick")))
    if shape is None or (source := shape.find("blipFill/blip")) is None or _is_washed_out(source):
        return EmbeddedPicture(type="image", text=text)
    cuts = next((cuts.attrib for cuts in shape.iterfind("blipFill/srcRect")), {})
    left, top, right, bottom = (_share(cuts.get(edge, "0")) for edge in "ltrb")
    data = relations.binary(source.get("embed"))
    return EmbeddedPicture(type="image", text=text, data=data, crop=(left, top, right, bottom))


def _is_washed_out(source: Element) -> bool:
    """As a picture is when it serves as a watermark or a background."""
    is_pale = any(_share(light.get("bright", "0")) >= 0.7 for light in source.iterfind("lum"))
    return is_pale or any(_share(alpha.get("amt", "100%")) <= 0.5 for alpha in source.iterfind("alphaModFix"))


def _share(amount: str) -> float:
    return float(amount[:-1]) / 100 if amount.endswith("%") else float(amount) / _WHOLE


def diagram_block(diagram: Element, relations: PartRelations) -> Block:
    points = relations.take(diagram.get("dm")).iterfind("ptLst/pt/t")
    return paragraph("\n".join(filter(None, (body_text(point) for point in points))))


def _drawn(element: Element, frame: _Frame) -> Iterator[tuple[Element, _Frame]]:
    properties = element.find("*/cNvPr") if element.tag in ("sp", "pic", "graphicFrame", "grpSp") else None
    if element.tag == "Fallback" or (properties is not None and is_unread(properties, element)):
        return
    if element.tag in ("sp", "pic", "graphicFrame"):
        yield element, frame
    else:
        frame = _inside(element, frame) if element.tag == "grpSp" else frame
        for child in element:
            yield from _drawn(child, frame)


_WATERMARK_NAME = re.compile(r"WaterMarkObject|PictureWatermark|^(?:watermark|浮?水印)[\W\d_]*$", re.IGNORECASE)
_PALE_GREY = re.compile(r"([9A-E][\dA-F])\1\1", re.IGNORECASE)
_MAX_WATERMARK_LENGTH = 80
_LARGE_POINTS = 36


def is_unread(properties: Element, shape: Element) -> bool:
    """Whether a shape is hidden, or is a watermark."""
    if is_on(properties.get("hidden")) or _WATERMARK_NAME.search(properties.get("name") or properties.get("id", "")):
        return True
    body = next((body for path in ("txBody", "txbx") for body in shape.iterfind(path)), None)
    if body is None or not 0 < len(text := "".join(t.text or "" for t in body.iter("t"))) <= _MAX_WATERMARK_LENGTH:
        return False
    is_slanted = any(15 <= float(turn.get("rot", 0)) / 60_000 % 90 <= 75 for turn in shape.iterfind("spPr/xfrm"))
    sizes = [float(run.get("sz", 0)) / 100 for run in body.iter() if run.tag.endswith("Pr")]
    sizes += [int(half) / 2 for size in body.iter("sz") if (half := size.get("val", "")).isdecimal()]
    is_large = max(sizes, default=0) >= _LARGE_POINTS
    fills = [fill for path in (".//solidFill/*", ".//rPr/color") for fill in body.iterfind(path)]
    is_translucent = any(_share(alpha.get("val", "0")) <= 0.6 for fill in fills for alpha in fill.iterfind("alpha"))
    is_grey = any(
        _PALE_GREY.fullmatch(colour := fill.get("val", "")) or (colour in ("bg1", "bg2") and len(fill))
        for fill in fills
    )
    if is_slanted:
        return is_large or is_translucent or is_grey
    return is_large and is_translucent and shape.find("*/nvPr/ph") is None and not re.search(r"\d", text)


def _inside(group: Element, frame: _Frame) -> _Frame:
    box, inner = _box(group, frame), _corners(group, "chOff", "chExt")
    if not (box and inner and inner[2] and inner[3]):
        return frame
    across, down = (box[2] - box[0]) / inner[2], (box[3] - box[1]) / inner[3]
    return _Frame(box[0] - inner[0] * across, box[1] - inner[1] * down, across, down)


def _box(element: Element, frame: _Frame) -> Box | None:
    if not (found := _corners(element, "off", "ext")):
        return None
    left, top = frame.x + found[0] * frame.across, frame.y + found[1] * frame.down
    return rounded((left, top, left + found[2] * frame.across, top + found[3] * frame.down))


def _corners(element: Element, origin: str, extent: str) -> Box | None:
    for transform in (*element.iterfind("xfrm"), *element.iterfind("*/xfrm")):
        corner, size = transform.find(origin), transform.find(extent)
        if corner is not None and size is not None:
            return (
                float(corner.get("x", 0)),
                float(corner.get("y", 0)),
                float(size.get("cx", 0)),
                float(size.get("cy", 0)),
            )
    return None


def body_text(body: Element, relations: PartRelations | None = None, inherited: Sequence[Element] = ()) -> str:
    styles = [*body.iterfind("lstStyle"), *inherited]
    paragraphs = [(element, _bullet(element)) for element in body.iterfind("p")]
    # An empty box is also one of the stock bullets.
    is_checklist = any(bullet in (TICKED, "☒") for _, bullet in paragraphs)
    lines = []
    counts: Counter[int] = Counter()
    for element, bullet in paragraphs:
        depth = next((int(properties.get("lvl", 0)) for properties in element.iterfind("pPr")), 0)
        defaults = element.findall("pPr/defRPr")
        defaults += [found for style in styles for found in style.iterfind(f"lvl{min(depth, 8) + 1}pPr/defRPr")]
        links = groupby(element, lambda run: relations.address(run.find("rPr/hlinkClick")) if relations else "")
        written = "".join(linked("".join(_run(run, defaults) for run in runs), address) for address, runs in links)
        if not written.strip(" \n"):
            continue
        numbering = element.find("pPr/buAutoNum")
        counts = Counter({level: n for level, n in counts.items() if level < depth + (numbering is not None)})
        label = f"{bullet} " if is_checklist and bullet in (TICKED, UNTICKED, "☒") else ""
        if numbering is not None:
            label = f"{int(numbering.get('startAt', 1)) + counts[depth]}. "
            counts[depth] += 1
        if line := closed_up(written).strip():
            lines.append("  " * min(depth, 8) + label + line)
    return "\n".join(lines).strip()


def _bullet(element: Element) -> str:
    font = next((font.get("typeface") for font in element.iterfind("pPr/buFont")), None)
    return "".join(in_unicode(bullet.get("char", ""), font) for bullet in element.iterfind("pPr/buChar"))


def _run(run: Element, defaults: list[Element]) -> str:
    if equations := list(run.iter("oMath")):
        return f" {' '.join(map(linear, equations))} "
    if not (text := "".join(part.text or "" for part in run.iter("t"))):
        return "\n" if run.tag == "br" else ""
    styles = [*run.iterfind("rPr"), *defaults]
    if next(filter(None, (style.get("strike") for style in styles)), "noStrike") != "noStrike":
        return STRUCK
    latin, symbol = (
        next((font.get("typeface") for style in styles for font in style.iterfind(kind)), None)
        for kind in ("latin", "sym")
    )
    # The symbol font draws only the private-use codes. It stays set on the ordinary text that is typed after them.
    pieces = re.split("([\uf020-\uf0ff]+)", text)
    text = "".join(in_unicode(piece, (symbol or latin) if at % 2 else latin) for at, piece in enumerate(pieces))
    raised = any(style.get("baseline", "0")[:1] not in "0-" for style in run.iterfind("rPr"))
    return f"^{text}" if raised and text.isdigit() else text


def _table(element: Element, relations: PartRelations) -> Block:
    grid: list[list[str]] = []
    for row in element.iterfind("tr"):
        texts: list[str] = []
        for cell in row.iterfind("tc"):
            if is_on(cell.get("hMerge")) and texts:
                texts.append(texts[-1])
            elif is_on(cell.get("vMerge")) and grid and len(texts) < len(grid[-1]):
                texts.append(grid[-1][len(texts)])
            else:
                texts.append(" ".join(body_text(body, relations) for body in cell.iterfind("txBody")))
        grid.append(texts)
    grid = spread([[Cell(text) for text in row] for row in grid])
    is_off = any(not is_on(options.get("firstRow")) for options in element.iterfind("tblPr[tableStyleId]"))
    is_bold = any(is_on(run.get("b")) for run in element.iterfind("tr[1]//rPr"))
    return table(grid, count_distinct_header_rows(grid, starts_plain=is_off and not is_bold))


def chart_blocks(chart: Element, figures: bool) -> list[Block]:
    title = "".join(part.text or "" for part in chart.iterfind("chart/title//t"))
    blocks = [Block(type="image", text=storable(title).strip())]
    if not figures or not (series := list(chart.iter("ser"))):
        return blocks
    labels = _points(series[0], "cat") or _points(series[0], "xVal")
    columns = [_points(one, "val") or _points(one, "yVal") for one in series]
    names = ["", *(" ".join(part.text or "" for part in one.iterfind("tx//v")) for one in series)]
    points = sorted({at for column in columns for at in column})
    rows = ([labels.get(at, ""), *(column.get(at, "") for column in columns)] for at in points)
    return [*blocks, table(spread([map(Cell, row) for row in (names, *rows)]), 1)]


def _points(series: Element, kind: str) -> dict[int, str]:
    code = series.findtext(f"{kind}//formatCode")
    points: dict[int, str] = {}
    for point in series.iterfind(f"{kind}//pt"):
        text = point.findtext("v") or ""
        with suppress(ValueError):
            text = displayed(float(text), code) if code else text
        points.setdefault(int(point.get("idx", 0)), text)
    return points
