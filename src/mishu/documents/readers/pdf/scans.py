"""From what OCR found to a page like any other."""

from dataclasses import replace

from mishu.core import storable
from mishu.documents.ocr import Scan
from mishu.documents.readers.pdf.lines import Placed, Text, fragments, usual_size
from mishu.documents.readers.pdf.pages import Page
from mishu.documents.readers.pdf.tables import find_tables


def scanned_page(number: int, scan: Scan, side: float) -> Page:
    """`side` is the longer side of the page, in points."""
    scale = side / max(scan.width, scan.height)
    texts, doubts = [], []
    for line in scan.lines:
        left, top, right, bottom = (edge * scale for edge in line.box)
        text = Text(left, top, right, bottom, storable(line.text), max(1, round(line.size * scale * 2) / 2), line.bold)
        texts.append(text)
        doubts += [replace(text, text=figure) for figure in line.doubts]
    rules = [_lengthened(Placed(*(edge * scale for edge in rule))) for rule in scan.rules]
    tables, outside = find_tables(rules, _evened(texts, usual_size(texts)))
    return Page(
        number, scan.width * scale, scan.height * scale, fragments(outside), tables, doubts=doubts, layer="recognised"
    )


def even_sizes(pages: list[Page]) -> None:
    """Sizes measured from ink vary a little, which would make headings of ordinary lines."""
    usual = usual_size(line for page in pages for line in page.lines)
    for page in pages:
        if page.layer == "recognised":
            page.lines = _evened(page.lines, usual)


def _evened(lines: list[Text], usual: float) -> list[Text]:
    sizes = [usual]
    evened: list[Text] = []
    for at, line in enumerate(lines):
        size = next((size for size in sizes if 0.84 < line.size / size < 1.19), None)
        # Two lines of one title can measure just either side of a bound.
        if at and usual not in (size, evened[-1].size) and 0.92 < line.size / lines[at - 1].size < 1.09:
            size = evened[-1].size
        if size is None:
            sizes.append(size := line.size)
        evened.append(replace(line, size=size, top=line.middle - size / 2, bottom=line.middle + size / 2))
    return evened


def _lengthened(rule: Placed) -> Placed:
    """Scanned rules fade before they meet."""
    return (
        replace(rule, left=rule.left - 1, right=rule.right + 1)
        if rule.width
        else replace(rule, top=rule.top - 1, bottom=rule.bottom + 1)
    )
