"""A sheet of cells, from whatever file, and the titles, tables and answers that a person sees on it."""

from bisect import bisect_left
from dataclasses import dataclass, field
from itertools import product

from mishu.core import TooLarge
from mishu.documents.answers import answers_in_grid
from mishu.documents.blocks import Block, paragraph
from mishu.documents.headers import Grid, count_distinct_header_rows, is_figure
from mishu.documents.limits import MAX_TABLE_CELLS, MAX_TEXT_BYTES
from mishu.documents.regions import Rows, columns_of, is_line, is_note, regions
from mishu.documents.tables import table

Place = tuple[int, int]

_MAX_TITLE_LINES = 4
_MAX_TITLE_LENGTH = 100
_LARGE_MERGE = 200


@dataclass
class Sheet:
    name: str = ""
    cells: dict[Place, str] = field(default_factory=dict)
    merges: list[tuple[Place, Place]] = field(default_factory=list)
    hidden_columns: list[int] = field(default_factory=list)
    drawings: list[Block] = field(default_factory=list)

    def put(self, place: Place, text: str) -> None:
        if text := text.strip():
            self.cells[place] = text
            _check_size(len(self.cells))


def blocks_of(sheet: Sheet) -> list[Block]:
    if not (rows := _rows(sheet)):
        return []
    found = sorted(regions(rows), key=lambda region: (min(region), columns_of(region)[0]))
    blocks: list[Block] = []
    waiting: list[Rows] = []
    for region in found:
        if len(region) == 1 or all(map(is_line, region.values())):
            waiting.append(region)
            continue
        grid = _with_whole_header(_grid(region))
        blocks += _introduction(waiting) + (answers_in_grid(grid) or [table(grid, _count_header_rows(grid))])
        waiting = []
    return blocks + [block for region in waiting for block in _loose(region)]


def _rows(sheet: Sheet) -> Rows:
    cells = dict(sheet.cells)
    last_row, last_column = (max((place[axis] for place in cells), default=0) for axis in (0, 1))
    covered = 0
    for (top, left), (bottom, right) in sheet.merges:
        if text := sheet.cells.get((top, left)):
            # People merge whole rows and columns, far beyond anything that they fill.
            bottom = min(bottom, last_row) if bottom - top > _LARGE_MERGE else bottom
            right = min(right, last_column) if right - left > _LARGE_MERGE else right
            covered += max(0, bottom - top + 1) * max(0, right - left + 1)
            _check_size(covered)
            cells.update(dict.fromkeys(product(range(top, bottom + 1), range(left, right + 1)), text))
    # One long text can be shared by every cell.
    if sum(map(len, cells.values())) > MAX_TEXT_BYTES:
        raise TooLarge(f"a sheet in it holds more than {MAX_TEXT_BYTES:,} characters; split the sheet")
    hidden = set(sheet.hidden_columns)
    rows: Rows = {}
    for (row, column), text in sorted(cells.items()):
        if column not in hidden:
            rows.setdefault(row, {})[column - bisect_left(sheet.hidden_columns, column)] = text
    return rows


def _grid(region: Rows) -> Grid:
    columns = columns_of(region)
    _check_size(len(columns) * len(region))
    return [[row.get(column, "") for column in columns] for row in region.values()]


def _with_whole_header(grid: Grid) -> Grid:
    """Restores a two-row header whose merges were lost, as they are in CSV, by the gaps that they leave."""
    if len(grid) < 3 or any(map(is_figure, grid[0] + grid[1])):
        return grid
    top, under = grid[0][:], grid[1][:]
    gaps = [at for at in range(1, len(top)) if not top[at] and under[at] and under[at - 1] and any(top[:at])]
    over_figures = all(under) and any(is_figure(cell) for row in grid[2:4] for cell in row)
    if not gaps or (under[0] and top[0] and not over_figures):
        return grid
    for at in gaps:
        top[at] = top[at - 1]
    return [top, [name or above for above, name in zip(top, under, strict=True)], *grid[2:]]


def _count_header_rows(grid: Grid) -> int:
    """A row of units, which has short words only over columns of figures, belongs to the header."""
    count = count_distinct_header_rows(grid)
    if not 0 < count < len(grid) - 1 or grid[count][0]:
        return count
    units = [(unit, below) for unit, below in zip(grid[count], grid[count + 1], strict=True) if unit]
    return count + all(len(unit) < 10 and not is_figure(unit) and is_figure(below) for unit, below in units)


def _introduction(waiting: list[Rows]) -> list[Block]:
    """The short lines just above a table are its headings, so that its name and unit go with every chunk of it."""
    titles: list[str] = []
    while waiting and len(titles) + len(lines := _lines(waiting[-1])) <= _MAX_TITLE_LINES:
        if any(len(line) > _MAX_TITLE_LENGTH or is_note(line) or line.endswith("。") for line in lines):
            break
        titles, waiting = lines + titles, waiting[:-1]
    loose = [block for region in waiting for block in _loose(region)]
    return loose + [paragraph(title, level) for level, title in enumerate(titles, 2)]


def _loose(region: Rows) -> list[Block]:
    lines = _lines(region)
    if len(lines) > 1 and not is_figure(lines[0]) and all(map(is_figure, lines[1:])):
        return [table([[line] for line in lines], 1)]
    return [paragraph("\n".join(lines))]


def _lines(region: Rows) -> list[str]:
    return [next(iter(row.values())) if is_line(row) else " ".join(row.values()) for row in region.values()]


def _check_size(cells: int) -> None:
    if cells > MAX_TABLE_CELLS:
        raise TooLarge(f"a sheet in it is too large (the limit is {MAX_TABLE_CELLS:,} cells); split the sheet")
