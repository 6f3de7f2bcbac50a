"""Tables: from cells to a full grid, and from a grid to lines that each make sense alone."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, zip_longest
from typing import NamedTuple

from mishu.core import TooLarge, storable
from mishu.documents.blocks import Block, Box
from mishu.documents.headers import Grid, count_header_rows, count_titles, holds_labels, is_banner, is_figure, restarts
from mishu.documents.limits import MAX_HEADING_LENGTH, MAX_TABLE_CELLS

_LONG_CELL = 30  # Shorter texts are often equal by chance, and cost little to repeat.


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


def row_lines(rows: Grid, header_rows: int) -> Iterator[tuple[int, str]]:
    """The index and the text of each row that says something."""
    header_rows = header_rows if any(map(any, rows[header_rows:])) else 0
    titles = count_titles(rows[:header_rows])
    yield from ((index, rows[index][0]) for index in range(titles) if any(rows[index]))
    start, body = titles, header_rows
    for index in range(header_rows, len(rows)):
        if index > body and restarts(rows, index, rows[start] if body > start else []):
            yield from _lines_under_header(rows, start, body, index)
            start, body = index, index + max(1, count_header_rows(rows[index : index + 10]))
    yield from _lines_under_header(rows, start, body, len(rows))


def _lines_under_header(rows: Grid, start: int, body: int, end: int) -> Iterator[tuple[int, str]]:
    names = ["/".join(dict.fromkeys(filter(None, column))) for column in zip_longest(*rows[start:body])]
    if any(len(name) > MAX_HEADING_LENGTH for name in names):
        names, body = [], start
    used = {at for row in rows[body:end] if not is_banner(row) for at, cell in enumerate(row) if cell}
    # The header of an empty column would otherwise appear in no line.
    if unused := [name for at, name in enumerate(names) if name and at not in used]:
        yield start, _joined(unused)
    in_pairs = not names and holds_labels(rows[body:end])
    for index, row in enumerate(rows[body:end], body):
        if is_banner(row):
            yield index, row[0]
        elif any(row) and names:
            yield index, _joined(_named(names, row))
        elif any(row):
            in_pair = in_pairs or len(row) == 2
            yield index, _joined(map(_labelled, row[::2], row[1::2]) if in_pair else row)


def _named(names: list[str], row: list[str]) -> Iterator[str]:
    """A long text across several columns is said once, after all their names."""
    for value, run in groupby(zip_longest(names, row, fillvalue=""), key=lambda pair: pair[1]):
        covered = [name for name, _ in run]
        if len(value) >= _LONG_CELL and len(covered) > 1:
            covered = [", ".join(dict.fromkeys(name.rstrip(":： ") for name in covered if name))]
        yield from (_labelled(name, value) for name in covered if value)


def _labelled(label: str, value: str) -> str:
    return f"{label.rstrip(':： ')}: {value}" if label and value and label != value else label or value


def _joined(parts: Iterable[str]) -> str:
    """A merged cell is said once. Equal figures side by side are more likely to be separate cells."""
    runs = groupby(filter(None, parts))
    return "; ".join(said for part, run in runs for said in (list(run) if is_figure(part) else [part]))


def _check_size(cells: int) -> None:
    if cells > MAX_TABLE_CELLS:
        raise TooLarge(f"a table in it is too large (the limit is {MAX_TABLE_CELLS:,} short cells); split the table")
