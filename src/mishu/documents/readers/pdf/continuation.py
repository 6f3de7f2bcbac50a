"""Joins a table that runs over several pages."""

import re
from dataclasses import dataclass

from mishu.documents.blocks import Block
from mishu.documents.headers import Grid, count_header_rows, is_figure
from mishu.documents.readers.pdf.grids import Ruled
from mishu.documents.readers.pdf.lines import bounds, rounded
from mishu.documents.readers.pdf.pages import Page
from mishu.documents.tables import table


@dataclass
class RunningTable:
    first: Ruled
    rows: Grid
    row_pages: list[int]
    filled_page: bool

    @classmethod
    def start(cls, part: Ruled, page: Page) -> "RunningTable":
        return cls(part, list(part.rows), [page.number] * len(part.rows), _reaches_foot(part, page))

    def extend(self, part: Ruled, page: Page) -> bool:
        """Take in the table at the top of the next page, if it is more of this one."""
        if page.number != self.row_pages[-1] + 1 or len(part.column_edges) != len(self.first.column_edges):
            return False
        header = self.rows[: max(1, count_header_rows(self.rows[:50]))]
        repeated = next((count for count in range(len(header), 0, -1) if part.rows[:count] == header[:count]), 0)
        if not repeated and not (_same_widths(self.first, part) and self._starts_with_values(part, len(header))):
            return False
        self.rows += part.rows[repeated:]
        self.row_pages += [page.number] * (len(part.rows) - repeated)
        self.filled_page = _reaches_foot(part, page)
        return True

    def block(self) -> Block:
        row_pages = self.row_pages if self.row_pages[0] != self.row_pages[-1] else None
        return table(self.rows, page=self.row_pages[0], bbox=rounded(bounds([self.first])), row_pages=row_pages)

    def _starts_with_values(self, part: Ruled, header_rows: int) -> bool:
        row, body = part.rows[0], self.rows[header_rows:][-20:]
        if any(map(is_figure, row)):
            return True
        is_whole = len(set(row)) > 1 and all(row)  # unlike a subheading, or the tail of a row cut by the page's end
        if is_whole and (part.starts_bold or _heads_figures(row, body) or _heads_figures(row, part.rows[1:])):
            return False
        seen_before = any(cell and cell == other[column] for other in body for column, cell in enumerate(row))
        return seen_before or self.filled_page or self.first.starts_bold or bool(re.search(r"\d", "".join(row)))


def _heads_figures(row: list[str], body: Grid) -> bool:
    """Whether the row has a word where the body has figures."""
    return any(
        cell.strip("-–—/") not in ("", "不适用", "N/A") and 2 * sum(is_figure(other[at]) for other in body) > len(body)
        for at, cell in enumerate(row)
    )


def _same_widths(one: Ruled, other: Ruled) -> bool:
    shift = other.left - one.left  # facing pages have different margins
    return all(abs(b - a - shift) < 0.05 * one.width for a, b in zip(one.column_edges, other.column_edges, strict=True))


def _reaches_foot(part: Ruled, page: Page) -> bool:
    return part.bottom > 0.75 * page.height
