"""The shapes on a slide or over a sheet: text boxes, tables, pictures, diagrams and charts."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple
from xml.etree.ElementTree import Element

from mishu.documents.blocks import Block, Box, paragraph, rounded
from mishu.documents.headers import count_distinct_header_rows
from mishu.documents.readers.charts import chart_blocks
from mishu.documents.readers.equations import linear
from mishu.documents.readers.office import Package, picture
from mishu.documents.tables import Cell, spread, table

_EMU_PER_POINT = 12_700


class Shape(NamedTuple):
    blocks: list[Block]
    box: Box | None
    placeholder: Element | None


class _Frame(NamedTuple):
    """Takes a group's own coordinates to points on the page."""

    x: float = 0
    y: float = 0
    across: float = 1 / _EMU_PER_POINT
    down: float = 1 / _EMU_PER_POINT


def shapes(package: Package, path: str, charts: bool = True) -> Iterator[Shape]:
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
        yield Shape([b for b in blocks if b.text], _box(element, frame), element.find("*/nvPr/ph"))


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
