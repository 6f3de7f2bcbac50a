"""What Word, Excel and PowerPoint files share: the zip of XML parts, shapes, charts and equations."""

import posixpath
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO
from typing import NamedTuple
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

from mishu.core import TooLarge, UnreadableFile, storable
from mishu.documents.blocks import (
    MAX_UNPACKED_BYTES,
    MAX_XML_DEPTH,
    MAX_XML_ELEMENTS,
    Block,
    Box,
    megabytes,
    paragraph,
    rounded,
)
from mishu.documents.readers.number_formats import displayed
from mishu.documents.tables import Cell, count_distinct_header_rows, spread, table

COMPOUND_FILE = b"\xd0\xcf\x11\xe0"
_FILE_NAME = re.compile(r"\.(?:png|jpe?g|gif|bmp|tiff?|webp|emf|wmf|svg)$|^[\da-f_-]{16,}$|^[\d_ -]+$", re.IGNORECASE)


class Package:
    def __init__(self, data: bytes) -> None:
        if data.startswith(COMPOUND_FILE):
            if is_encrypted(data):
                raise UnreadableFile("it is encrypted; remove the password and save it again")
            raise UnreadableFile("it is encrypted or in the old Office format; save it anew, without a password")
        self._zip = ZipFile(BytesIO(data))
        members = self._zip.infolist()
        if sum(member.file_size for member in members) > len(data) + MAX_UNPACKED_BYTES:
            raise TooLarge(f"it grows by over {megabytes(MAX_UNPACKED_BYTES)} when unpacked; split it into parts")
        if any(member.flag_bits & 1 for member in members):
            raise UnreadableFile("it is encrypted; remove the password and save it again")
        # Only these can be unpacked a little at a time, whatever size they claim.
        usable = (member for member in members if member.compress_type in (ZIP_STORED, ZIP_DEFLATED))
        self._members = {member.filename.replace("\\", "/").lower(): member for member in usable}

    def related(self, source: str, kind: str) -> str:
        """The path of the part of a kind (`styles`) that a part refers to, or "". The package itself is ""."""
        found = (path for relation, path in self._relations(source) if relation.get("Type", "").endswith(f"/{kind}"))
        return next(found, "")

    def targets(self, source: str) -> dict[str, str]:
        """The paths of the parts that a part refers to, by the ids that it knows them by."""
        return {relation.get("Id", ""): path for relation, path in self._relations(source)}

    def _relations(self, source: str) -> Iterator[tuple[Element, str]]:
        folder, name = posixpath.split(source)
        for relation in self.part(posixpath.join(folder, "_rels", f"{name}.rels")):
            yield relation, posixpath.normpath(posixpath.join(folder, relation.get("Target", ""))).lstrip("/")

    def part(self, path: str) -> Element:
        """A part's tree, empty if it is missing. Names lose their prefixes, which differ between writers."""
        if path.lower() not in self._members:
            return Element("missing")
        tree = _Tree()
        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler, parser.EndElementHandler = tree.start, tree.end
        parser.CharacterDataHandler = tree.builder.data
        parser.StartDoctypeDeclHandler = _refuse_entities
        with self._zip.open(self._members[path.lower()]) as file:
            while piece := file.read(2**20):
                parser.Parse(piece)
        parser.Parse(b"", True)
        return tree.builder.close()


def is_encrypted(data: bytes) -> bool:
    return "EncryptedPackage".encode("utf-16-le") in data


def picture(properties: Element) -> Block:
    """A picture's block, with its description unless that is only the name of the file it came from."""
    text = " ".join((properties.get("descr") or properties.get("title") or "").split())
    return Block(type="image", text="" if _FILE_NAME.search(text[-200:]) else text)


class _Tree:
    """Builds a tree that is small enough to hold and shallow enough to read recursively."""

    def __init__(self) -> None:
        self.builder = TreeBuilder()
        self._depth = self._count = 0

    def start(self, name: str, attributes: dict[str, str]) -> None:
        self._depth += 1
        self._count += 1
        if self._depth > MAX_XML_DEPTH:
            raise TooLarge(f"its content is nested more than {MAX_XML_DEPTH} deep; flatten its tables and boxes")
        if self._count > MAX_XML_ELEMENTS:
            raise TooLarge(f"it has more than {MAX_XML_ELEMENTS:,} XML elements; split it into smaller files")
        if any(":" in key for key in attributes):
            # Where `id` and `r:id` meet, the second is the one that leads somewhere.
            attributes = attributes | {_local(key): value for key, value in attributes.items() if ":" in key}
        self.builder.start(_local(name), attributes)

    def end(self, name: str) -> None:
        self._depth -= 1
        self.builder.end(_local(name))


def _local(name: str) -> str:
    return name.rpartition(":")[2]


def _refuse_entities(*_: object) -> None:
    raise UnreadableFile("it declares XML entities, which Office never writes; open it and save it again")


_EMU_PER_POINT = 12_700


class DrawingShape(NamedTuple):
    blocks: list[Block]
    box: Box | None
    placeholder: Element | None


class _Frame(NamedTuple):
    """Takes a group's own coordinates to points on the page."""

    x: float = 0
    y: float = 0
    across: float = 1 / _EMU_PER_POINT
    down: float = 1 / _EMU_PER_POINT


def shapes(package: Package, path: str, charts: bool = True) -> Iterator[DrawingShape]:
    """Without `charts`, a chart gives only its title, as suits one that stands beside its own figures."""
    targets = package.targets(path)
    for element, frame in _drawn(package.part(path), _Frame()):
        if (grid := element.find("graphic/graphicData/tbl")) is not None:
            blocks = [_table(grid)]
        elif (chart := element.find("graphic/graphicData/chart")) is not None:
            blocks = chart_blocks(package.part(targets.pop(chart.get("id", ""), "")), charts)
        elif (diagram := element.find("graphic/graphicData/relIds")) is not None:
            points = package.part(targets.pop(diagram.get("dm", ""), "")).iterfind("ptLst/pt/t")
            blocks = [paragraph("\n".join(filter(None, map(_text, points))))]
        elif text := "\n".join(map(_text, element.iterfind("txBody"))):
            blocks = [paragraph(text)]
        else:
            blocks = [picture(properties) for properties in element.iterfind("*/cNvPr")]
        yield DrawingShape([b for b in blocks if b.text], _box(element, frame), element.find("*/nvPr/ph"))


def _drawn(parent: Element, frame: _Frame) -> Iterator[tuple[Element, _Frame]]:
    for element in parent:
        properties = element.find("*/cNvPr") if element.tag in ("sp", "pic", "graphicFrame", "grpSp") else None
        if element.tag == "Fallback" or (properties is not None and properties.get("hidden") in ("1", "true")):
            continue
        if element.tag in ("sp", "pic", "graphicFrame"):
            yield element, frame
        else:
            yield from _drawn(element, _inside(element, frame) if element.tag == "grpSp" else frame)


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


def _text(body: Element) -> str:
    lines = []
    counts: Counter[int] = Counter()
    for element in body.iterfind("p"):
        if not (line := "".join(map(_run, element)).strip()):
            continue
        depth = next((int(properties.get("lvl", 0)) for properties in element.iterfind("pPr")), 0)
        numbering = element.find("pPr/buAutoNum")
        counts = Counter({level: n for level, n in counts.items() if level < depth + (numbering is not None)})
        if numbering is not None:
            line = f"{int(numbering.get('startAt', 1)) + counts[depth]}. {line}"
            counts[depth] += 1
        lines.append("  " * min(depth, 8) + line)
    return "\n".join(lines).strip()


def _run(run: Element) -> str:
    if equations := list(run.iter("oMath")):
        return f" {' '.join(map(linear, equations))} "
    text = "\n" if run.tag == "br" else "".join(part.text or "" for part in run.iter("t"))
    raised = any(style.get("baseline", "0")[:1] not in "0-" for style in run.iterfind("rPr"))
    return f"^{text}" if raised and text.isdigit() else text


def _table(element: Element) -> Block:
    grid: list[list[str]] = []
    for row in element.iterfind("tr"):
        texts: list[str] = []
        for cell in row.iterfind("tc"):
            if cell.get("hMerge") in ("1", "true") and texts:
                texts.append(texts[-1])
            elif cell.get("vMerge") in ("1", "true") and grid and len(texts) < len(grid[-1]):
                texts.append(grid[-1][len(texts)])
            else:
                texts.append(" ".join(map(_text, cell.iterfind("txBody"))))
        grid.append(texts)
    grid = spread([[Cell(text) for text in row] for row in grid])
    return table(grid, count_distinct_header_rows(grid))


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


# Office equations on one line. What is raised or stacked is marked, so that 10^6 and 1/2 do not become 106 and 12.

_PREFIXES = {"sup": "^", "sub": "_", "den": "/", "num": "", "lim": "_"}


def linear(element: Element) -> str:
    if element.tag == "t":
        # Letters are stored in their italic forms, which nobody types in a search.
        return "".join(unicodedata.normalize("NFKC", c) if c >= "\U0001d400" else c for c in element.text or "")
    parts = [linear(child) for child in element if not child.tag.endswith("Pr") and child.tag != "del"]
    text = "".join(parts)
    match element.tag:
        case "nary":
            return _option(element, "chr", "∫") + "".join(parts[:-1]) + " " + "".join(parts[-1:])
        case "d":
            return _option(element, "begChr", "(") + ", ".join(parts) + _option(element, "endChr", ")")
        case "f" if _option(element, "type", "") == "noBar":
            return ", ".join(part.removeprefix("/") for part in parts)
        case "rad":
            return "".join(f"[{degree}]" for degree in parts[:-1] if degree) + "√" + _grouped("".join(parts[-1:]))
        case "den" if len(text.strip()) > 1 and not text.strip().isdigit():
            return f"/({text.strip()})"
        case "func" | "mr":
            return " ".join(parts)
        case "m" | "eqArr":
            return "; ".join(parts)
        case "sSup" | "sSub" | "sSubSup" | "f":
            return f"{text} "
        case "oMath":
            return " ".join(text.split()).replace(" )", ")")
    return _PREFIXES[element.tag] + _grouped(text) if text and element.tag in _PREFIXES else text


def _grouped(text: str) -> str:
    return text.strip() if text.strip().isalnum() else f"({text.strip()})"


def _option(element: Element, name: str, default: str) -> str:
    found = element.find(f"{element.tag}Pr/{name}")
    return default if found is None else found.get("val", default)
