"""An Office chart, as its title and a table of the figures that it draws."""

from contextlib import suppress
from xml.etree.ElementTree import Element

from mishu.core import storable
from mishu.documents.blocks import Block
from mishu.documents.readers.display import displayed
from mishu.documents.tables import Cell, spread, table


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
