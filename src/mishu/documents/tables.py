"""Tables: from cells to a full grid, and from a grid to lines that each make sense alone."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from mishu.core import TooLarge, storable
from mishu.documents.blocks import Block, Box
from mishu.documents.limits import MAX_HEADING_LENGTH, MAX_TABLE_CELLS

Grid = list[list[str]]

_FIGURE = re.compile(
    r"[-+(（]?[¥￥$€£]?\s?\d[\d,.\s]*(?:%|[)）]|[万亿]?[元天人次个]|元/\w{1,2}|days?)?|\d{4}-\d\d-\d\d"
)
_YEAR = re.compile(r"(?:19|20)\d\d")
_MAX_HEADER_ROWS = 4


class Cell(NamedTuple):
    text: str
    columns: int = 1
    rows: int = 1


def spread(rows: Sequence[Iterable[Cell]]) -> Grid:
    """Lay out cells as HTML does: each takes the next free place, and is repeated over all that it spans."""
    places: list[dict[int, str]] = [{} for _ in rows]
    covered = 0
    for top, cells in enumerate(rows):
        left = 0
        for cell in cells:
            while left in places[top]:
                left += 1
            spanned = places[top : top + cell.rows]
            covered += len(spanned) * cell.columns
            _check_size(covered)
            for row in spanned:
                row.update(dict.fromkeys(range(left, left + cell.columns), cell.text))
            left += cell.columns
    width = max((max(row) + 1 for row in places if row), default=0)
    _check_size(width * len(places))
    return [[row.get(column, "") for column in range(width)] for row in places]


def table(
    grid: Grid,
    header_rows: int | None = None,
    page: int | None = None,
    bbox: Box | None = None,
    row_pages: list[int] | None = None,
) -> Block:
    """A table's block. Give `header_rows` only where the file says which they are."""
    # Merged cells and headers are repeated, so a small file can describe an enormous text.
    _check_size(sum(len(cell) for row in grid for cell in row) // 20)
    rows = [[" ".join(storable(cell).split()) for cell in row] for row in grid]
    header_rows = count_header_rows(rows) if header_rows is None else header_rows
    lines, length = [], 0
    for _, line in row_lines(rows, header_rows):
        lines.append(line)
        length += len(line)
        _check_size(length // 40)
    text = "\n".join(lines)
    return Block(type="table", text=text, rows=rows, header_rows=header_rows, row_pages=row_pages, page=page, bbox=bbox)


def is_figure(cell: str) -> bool:
    """Whether a cell holds a quantity. Years do not count, because they so often head columns."""
    return bool(_FIGURE.fullmatch(cell)) and not _YEAR.fullmatch(cell)


def count_header_rows(rows: Grid) -> int:
    """Guess how many rows, titles included, stand above the values. None do in a table of labels and values."""
    first = _count_titles(rows)
    if len(rows) - first < 2 or _holds_labels(rows[first:]) or _mostly_figures(rows[first]):
        return 0
    end = first + 1
    while end < min(len(rows) - 1, first + _MAX_HEADER_ROWS) and _subdivides(rows[end - 1], rows[end]):
        end += 1
    return end


def row_lines(rows: Grid, header_rows: int) -> Iterator[tuple[int, str]]:
    """The index and the text of each row that says something."""
    if not any(map(any, rows[header_rows:])):
        header_rows = 0
    titles = _count_titles(rows[:header_rows]) if header_rows > 1 else 0
    names = ["/".join(dict.fromkeys(filter(None, column))) for column in zip(*rows[titles:header_rows], strict=False)]
    if any(len(name) > MAX_HEADING_LENGTH for name in names):
        names, header_rows = [], 0
    labelled = not names and _holds_labels(rows[_count_titles(rows) :])
    if unused := [name for at, name in enumerate(names) if name and not _is_used(at, rows, header_rows)]:
        yield titles, "; ".join(unused)
    for index, row in enumerate(rows):
        if titles <= index < header_rows or not any(row):
            continue
        if _is_banner(row) or index < titles:
            yield index, next(filter(None, row))
        elif names:
            yield index, _pairs(zip(names + [""] * len(row), row, strict=False))
        elif labelled:
            yield index, "; ".join(map(_labelled, row[::2], row[1::2])).strip("; ")
        else:
            yield index, "; ".join(filter(None, row))


def _is_used(column: int, rows: Grid, header_rows: int) -> bool:
    below = (rows[index] for index in range(header_rows, len(rows)))
    return any(column < len(row) and row[column] and not _is_banner(row) for row in below)


def _pairs(pairs: Iterable[tuple[str, str]]) -> str:
    parts = (_labelled(name, value) for name, value in pairs if value)
    return "; ".join(parts)


def _labelled(label: str, value: str) -> str:
    return f"{label.rstrip(':： ')}: {value}" if label and value and label != value else label or value


def _is_banner(row: list[str]) -> bool:
    return len(row) > 1 and bool(row[0]) and row[0] == row[-1] and len(set(row)) == 1 and not is_figure(row[0])


def _count_titles(rows: Grid) -> int:
    for index, row in enumerate(rows):
        if any(row) and not (_is_banner(row) or (len(row) > 2 and not any(row[1:]))):
            return index
    return 0


def _mostly_figures(row: list[str]) -> bool:
    return sum(map(is_figure, row)) * 2 > len(row) and bool(row[0])


def _subdivides(above: list[str], row: list[str]) -> bool:
    """Whether a row splits a merged header into parts, as 预算 and 实际 do under 2026年."""
    merged = [at for at in range(1, min(len(above), len(row))) if above[at] and above[at] == above[at - 1]]
    return any(row[at] != row[at - 1] for at in merged) and not any(map(is_figure, row))


def _holds_labels(rows: Grid) -> bool:
    """Whether labels run down the side (岗位 | 司机, 补贴 | 300) instead of along the top."""
    rows = [row for row in rows if any(row) and not _is_banner(row)]
    if not rows or any(len(row) not in (2, 4) for row in rows):
        return False
    labels = [cell for row in rows for cell in row[::2] if cell]
    if not labels or any(is_figure(label) or len(label) > 40 for label in labels) or len(set(labels)) < len(labels):
        return False
    if all(label.endswith((":", "：")) for label in labels) or any(map(is_figure, rows[0][1::2])):
        return True
    return False


def _check_size(cells: int) -> None:
    if cells > MAX_TABLE_CELLS:
        raise TooLarge(f"a table in it is too large (the limit is {MAX_TABLE_CELLS:,} short cells); split the table")
