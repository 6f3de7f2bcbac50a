"""A table on one page, and joining one that runs over several."""

import re
from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from itertools import pairwise

from mishu.documents.blocks import Block, rounded, unwrap
from mishu.documents.readers.pdf.lines import LABELLED, Placed, Text, bounds
from mishu.documents.tables import Grid, count_header_rows, count_titles, holds_labels, is_banner, is_figure, table

LEADER = re.compile(r"(?: ?[.·…]){4,}| \.{2,}$")
_GROUPED_NUMBER = re.compile(r"-?\d{1,3}(?:,\d{3})+(?:\.\d+)?|-?\d+\.\d+%")
_VALUE = re.compile(
    r"[-+−–—±<>≤≥~(（\[$¥￥€£#*†‡ ]*(?:\.?\d[-−–—+~\d,.:/%‰*†‡±()（）\]$ ]*[a-zA-Z万亿元天人次个]{0,2})?"
)
_YEAR = re.compile(r"(?:19|20)\d\d(?:[-–/]\d{2,4})?")


@dataclass(slots=True, unsafe_hash=True)
class PageTable(Placed):
    rows: Grid
    column_edges: list[float]
    starts_bold: bool
    is_ruled: bool
    header_rows: int = 0
    """How many rows are known to be its header."""
    has_labels: bool = False
    """Whether every other column is known to hold labels, and the next their values."""


def has_bold_labels(rows: Sequence[Sequence[Sequence[Text]]]) -> bool:
    """Whether every other column is bold from the top down and the rest are not, given the lines in each cell."""
    return (
        all(len(row) % 2 == 0 for row in rows)
        and any(rows[0][1::2])
        and all(line.bold != at % 2 for row in rows for at, cell in enumerate(row) for line in cell)
    )


def is_value(text: str) -> bool:
    """Whether a cell holds a number, a range or a date, or the dash that stands for none."""
    return 0 < len(text) < 40 and bool(_VALUE.fullmatch(text))


def is_quantity(text: str) -> bool:
    """Years do not count, because they so often head columns, nor does the day of a date that wraps."""
    return is_value(text) and any(map(str.isdigit, text)) and not _YEAR.fullmatch(text) and text[-1] != ","


def cell_text(lines: Sequence[Text]) -> str:
    texts = [LEADER.sub("", line.text) for line in lines]
    return "".join(texts) if is_wrapped_number(lines) else unwrap(texts, hyphenated=True)


def is_wrapped_number(lines: Sequence[Text]) -> bool:
    return (
        len(lines) == 2
        and len(lines[1].text) < len(lines[0].text)
        and bool(_GROUPED_NUMBER.fullmatch(lines[0].text + lines[1].text))
    )


_ALIKE = 0.9
_CONTINUED = re.compile(r"\bcont(?:inued|'d|d?\.)|[续續]表|[(（][续續]|接上[页表]", re.IGNORECASE)


@dataclass
class RunningTable:
    first: PageTable
    rows: Grid
    row_pages: list[int]
    filled_page: bool
    page_height: float
    doubts: list[str] = field(default_factory=list)

    @classmethod
    def start(cls, part: PageTable, page: int, height: float) -> "RunningTable":
        return cls(part, list(part.rows), [page] * len(part.rows), _reaches_foot(part, height), height)

    def passes(self, between: list[Block], page: int) -> bool:
        """Whether these blocks, which follow the table, leave it open to go on."""
        titles = [block for block in between if block.page == page]
        if titles:
            return len(titles) < 3 and any(_CONTINUED.search(title.text) for title in titles)
        is_footer = (
            block.type == "text" and block.bbox and block.bbox[1] > 0.88 * self.page_height for block in between
        )
        return not between or (self.filled_page and all(is_footer))

    def extend(self, part: PageTable, page: int, height: float) -> bool:
        """Take in the table at the top of the next page, if it is more of this one."""
        if page != self.row_pages[-1] + 1 or not (rows := self._fitted(part)):
            return False
        header = self.rows[: max(1, count_header_rows(self.rows[:50]))]
        repeated = next((count for count in range(len(header), 0, -1) if _alike(rows[:count], header[:count])), 0)
        lines_up = len(part.column_edges) != len(self.first.column_edges) or _same_widths(self.first, part)
        if not repeated and not (lines_up and self._starts_with_values(part, rows, len(header))):
            return False
        if repeated < len(header) and len(rows) > repeated and _is_header(rows[repeated], rows[repeated + 1 :]):
            return False
        self.rows += self._labelled(rows[repeated:], len(header))
        self.row_pages += [page] * (len(rows) - repeated)
        self.filled_page = _reaches_foot(part, height)
        return True

    def _labelled(self, rows: Grid, header_rows: int) -> Grid:
        """A merged label that the page's end cuts in two is written only in its first half."""
        body = self.rows[header_rows:][-20:]
        if not body or not all(row[0] for row in body):
            return rows
        blank = next((at for at, row in enumerate(rows) if row[0]), len(rows))
        return [[body[-1][0], *row[1:]] for row in rows[:blank]] + rows[blank:]

    def _fitted(self, part: PageTable) -> Grid:
        """The part's rows in this table's columns. Merged cells can hide some of its rules for a whole page."""
        edges = self.first.column_edges
        if len(part.column_edges) == len(edges):
            return part.rows
        shared = all(any(abs(own - edge) < 3 for edge in edges) for own in part.column_edges)
        if not (part.is_ruled and shared and self.filled_page and abs(part.width - self.first.width) < 3):
            return []
        sources = [bisect(part.column_edges[1:-1], (left + right) / 2) for left, right in pairwise(edges)]
        last = self.rows[-1]
        if any((a == b) != (last[at] == last[at + 1]) for at, (a, b) in enumerate(pairwise(sources))):
            return []
        return [[row[source] for source in sources] for row in part.rows]

    def block(self) -> Block:
        row_pages = self.row_pages if self.row_pages[0] != self.row_pages[-1] else None
        rows, header_rows = self.rows, self.first.header_rows or None
        if _is_form(rows):
            rows, header_rows = list(map(_in_pairs, rows)), 0
        elif self.first.has_labels:
            header_rows = 0
            if len(rows[0]) > 2 and not holds_labels(
                rows
            ):  # The colon says in the text what the page said by other means.
                rows = [[f"{cell}:" if cell and not at % 2 else cell for at, cell in enumerate(row)] for row in rows]
        block = table(rows, header_rows, self.row_pages[0], rounded(bounds([self.first])), row_pages)
        return block.model_copy(update={"doubts": list(dict.fromkeys(self.doubts))})

    def _starts_with_values(self, part: PageTable, rows: Grid, header_rows: int) -> bool:
        row, body = rows[0], self.rows[header_rows:][-20:]
        if any(map(is_figure, row)):
            return True
        is_whole = len(set(row)) > 1 and all(row)  # unlike a subheading, or the tail of a row cut by the page's end
        if is_whole and (part.starts_bold or _heads_figures(row, body) or _heads_figures(row, rows[1:])):
            return False
        seen_before = any(cell and cell == other[column] for other in body for column, cell in enumerate(row))
        return seen_before or self.filled_page or self.first.starts_bold or bool(re.search(r"\d", "".join(row)))


def _is_form(rows: Grid) -> bool:
    """Whether each cell holds a label of its own together with its value."""
    body = rows[count_titles(rows) :]
    answered = [[bool((found := LABELLED.match(cell)) and found[2]) for cell in row if cell] for row in body]
    return 2 * sum(answered[0]) >= len(answered[0]) > 0 and 2 * sum(map(sum, answered)) > sum(map(len, answered))


def _in_pairs(row: list[str]) -> list[str]:
    if is_banner(row):
        return row * 2
    pairs: list[str] = []
    for before, cell in pairwise(["", *row]):
        found = LABELLED.match(cell)
        pairs += ("", "") if cell == before else found.groups() if found else ("", cell)
    return pairs


def _alike(rows: Grid, header: Grid) -> bool:
    one, other = (
        "|".join(cell for row in grid for cell in row).replace(" ", "").lower()[:1000] for grid in (rows, header)
    )
    # Rows of values can be as alike as that, and so can the headers of two years' tables.
    same_numbers = re.findall(r"\d{2,}", one) == re.findall(r"\d{2,}", other) and not any(map(is_figure, rows[0]))
    return one == other or (same_numbers and SequenceMatcher(None, one, other, autojunk=False).ratio() >= _ALIKE)


def _is_header(row: list[str], body: Grid) -> bool:
    """Whether a row names each column of figures below it, with or without a name over the labels."""
    return all(row[1:]) and not is_banner(row) and not any(map(is_quantity, row)) and _heads_figures(row, body)


def _heads_figures(row: list[str], body: Grid) -> bool:
    """Whether the row has a word where the body has figures."""
    return any(
        cell.strip("-–—/") not in ("", "不适用", "N/A") and 2 * sum(is_figure(other[at]) for other in body) > len(body)
        for at, cell in enumerate(row)
    )


def _same_widths(one: PageTable, other: PageTable) -> bool:
    shift = other.column_edges[0] - one.column_edges[0]  # facing pages have different margins
    slack = 0.05 if one.is_ruled else 0.12  # without rules, the edges move with the length of the text
    return all(
        abs(b - a - shift) < slack * one.width for a, b in zip(one.column_edges, other.column_edges, strict=True)
    )


def _reaches_foot(part: PageTable, height: float) -> bool:
    return part.bottom > 0.75 * height
