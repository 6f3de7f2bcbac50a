"""Removes running headers, footers and page numbers."""

import re
from collections import Counter
from itertools import pairwise

from mishu.documents.readers.pdf.lines import Text, joined, rows_of, usual_size
from mishu.documents.readers.pdf.pages import Page

_PAGE_NUMBER = re.compile(
    r"[-–—·\[(]?(?:page|p\.|第|[A-Z]-)?(?:\d{1,3}|[ivx]{1,5})页?(?:(?:/|of|[,，]?共|/共)\d{1,4}页?)?[-–—·\])]?",
    re.IGNORECASE,
)
_TOP, _BOTTOM, _SIDE = 0.1, 0.86, 0.1


def remove_margins(pages: list[Page]) -> None:
    body_size = usual_size(line for page in pages for line in page.lines)
    candidates = [_in_margins(page, body_size) for page in pages]
    seen: Counter[tuple[int, str]] = Counter()
    for page, lines in zip(pages, candidates, strict=True):
        seen.update({key for line in lines for key in _keys(line, page)})
    # Chapters, and odd and even pages, may each have a header of their own.
    enough = 2 if len(pages) < 6 else 3
    # A running line may hold a second number that changes now and then, such as a time or a chapter's.
    shapes = {
        (round(line.top), _stamp(line))
        for page, lines in zip(pages, candidates, strict=True)
        for line in lines
        if any(seen[key] >= enough for key in _keys(line, page))
    }
    for page, lines in zip(pages, candidates, strict=True):
        running = {line for line in lines if (round(line.top), _stamp(line)) in shapes}
        for row in rows_of(lines):
            if _PAGE_NUMBER.fullmatch(joined(row).text.replace(" ", "")):
                running.update(row)
        page.lines = [line for line in page.lines if line not in running]
    stamps = Counter(stamp for page in pages for stamp in set(map(_stamp, page.asides)))
    for page in pages:
        in_margin = [line for line in page.asides if not _SIDE < line.centre / page.width < 1 - _SIDE]
        page.asides = [line for line in page.asides if line not in in_margin or stamps[_stamp(line)] < enough]


def _stamp(line: Text) -> str:
    return re.sub(r"\d", "0", line.text)


def _in_margins(page: Page, body_size: float) -> list[Text]:
    """The lines at a page's top and bottom that a gap sets apart from the rest."""
    rows = rows_of([*page.lines, *page.tables, *(picture for picture in page.pictures if picture.top > 0)])
    found = []
    for edge in (rows, rows[::-1]):
        waiting: list[Text] = []
        for row, inner in pairwise(edge[:4]):
            lines = [item for item in row if isinstance(item, Text) and item.size <= 1.35 * body_size]
            if len(lines) < len(row) or _TOP < row[0].top / page.height < _BOTTOM:
                break
            waiting += lines
            gap = max(inner[0].top - row[0].bottom, row[0].top - inner[0].bottom)
            if gap > 0.6 * body_size or lines[0].size < body_size:
                found += waiting
                waiting = []
    return list(dict.fromkeys(found))


def _keys(line: Text, page: Page) -> list[tuple[int, str]]:
    """What a running line keeps from page to page: its place and its text, but for a number that counts pages."""
    text = line.text.replace(" ", "")[:300]
    forms = [text]
    for number in re.finditer(r"\d+", text):
        forms.append(f"{text[: number.start()]}<{int(number[0]) - page.number}>{text[number.end() :]}")
    from_edge = line.top if line.top < page.height / 2 else line.top - page.height
    return [(round(from_edge / 8) + slack, form) for form in forms for slack in (0, 1)]
