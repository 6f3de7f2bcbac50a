"""A sheet of cells, from whatever file, and the titles, tables and answers that a person sees on it."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import product

from mishu.core import TooLarge
from mishu.documents.blocks import MAX_TABLE_CELLS, MAX_TEXT_BYTES, Block, paragraph
from mishu.documents.faq import answers_in_grid
from mishu.documents.tables import Grid, count_distinct_header_rows, holds_labels, is_field_name, is_figure, table

# Finds the separate tables on a sheet. An empty row or column parts two tables only if what follows stands alone.

Rows = dict[int, dict[int, str]]
"""The filled cells, by row and then by column, both in order."""

_NOTE = re.compile(r"(?:备?[注註]|说明|(?:数据|资料)?来源|notes?|source)\s*\d?[:：]|[*※#]", re.IGNORECASE)
_VALUE = re.compile(r"\W{0,3}\d[\d\W]+\w{0,3}|\d{4}年\d+月\d+日")
_YEAR = re.compile(r"(?:19|20)\d\d ?年?度?")
_MAX_DEPTH = 8
_SAMPLE_ROWS = 20


def regions(rows: Rows, depth: int = 0) -> Iterator[Rows]:
    """Tables, and the lines of text around them, in no set order."""
    for divide in (_side_by_side, _stacked, _peeled) if depth < _MAX_DEPTH else ():
        if len(parts := divide(rows)) > 1:
            for part in parts:
                yield from regions(part, depth + 1)
            return
    yield rows


def columns_of(rows: Rows) -> list[int]:
    return sorted({column for row in rows.values() for column in row})


def is_line(row: dict[int, str]) -> bool:
    return len(row) == 1 or (len(values := set(row.values())) == 1 and not is_figure(*values))


def is_note(text: str) -> bool:
    return bool(_NOTE.match(text))


def _side_by_side(rows: Rows) -> list[Rows]:
    runs = _runs(columns_of(rows))
    if len(runs) == 1:
        return [rows]
    run_of = {column: index for index, run in enumerate(runs) for column in run}
    strips: list[Rows] = [{} for _ in runs]
    for at, row in rows.items():
        for column, text in row.items():
            strips[run_of[column]].setdefault(at, {})[column] = text
    parts = strips[:1]
    for strip in strips[1:]:
        if _widens(parts[-1], strip):
            for at, row in strip.items():
                parts[-1][at].update(row)
        else:
            parts.append(strip)
    return parts


def _widens(left: Rows, right: Rows) -> bool:
    """Whether a strip is more columns of the table on its left, beyond a spacer."""
    if not right.keys() <= left.keys():
        return False
    before, after = ([list(rows[at].values()) for at in list(right)[:_SAMPLE_ROWS]] for rows in (left, right))
    if all(len(row) == 1 for row in before):
        return True
    starts_level = all(is_line(left[at]) for at in range(next(iter(right)) - 3, next(iter(right))) if at in left)
    if not starts_level or len(after) < 2 or before[0][0] == after[0][0]:
        return False
    has_no_labels = all(_is_value(row[0]) for row in after[1:]) and next(reversed(left)) == next(reversed(right))
    return has_no_labels or all(len(row) == 1 for row in after)


def _stacked(rows: Rows) -> list[Rows]:
    parts: list[Rows] = []
    lines: list[Rows] = []
    above: list[dict[int, str]] = []
    last = 0
    for run in _runs(list(rows)):
        band = {at: rows[at] for at in run}
        cells = [row for row in band.values() if not is_line(row)][:_SAMPLE_ROWS]
        if not cells:
            lines.append(band)
            continue
        titled = bool(lines) or is_line(band[run[0]])
        if above and _continues(above, cells, apart=titled or run[0] - last > 2):
            for more in (*lines, band):
                parts[-1].update(more)
            above = (above + cells)[:_SAMPLE_ROWS]
        else:
            parts += [*lines, band]
            above = cells
        lines, last = [], run[-1]
    return parts + lines


def _continues(above: list[dict[int, str]], below: list[dict[int, str]], apart: bool) -> bool:
    """Whether rows go on with the table above the gap, rather than start with a header of their own."""
    columns, own = ({column for row in rows for column in row} for rows in (above, below))
    first = below[0]
    if min(own) < min(columns) or max(own) > max(columns) or first == above[0]:
        return False
    grids = [[[row.get(column, "") for column in sorted(columns)] for row in rows] for rows in (above, below)]
    if len(above) == 1:
        return not (_is_remark(above[0]) and len(below) > 1 and not holds_labels(grids[0] + grids[1]))
    if holds_labels(grids[0]):
        return holds_labels(grids[0] + grids[1]) and not any(map(is_field_name, grids[1][0][1::2]))
    if len(below) > 1 and holds_labels(grids[1]) and all(is_field_name(row[0]) for row in grids[1]):
        return False
    counted = [column for column in first if any(_is_value(row.get(column, "")) for row in above[1:])]
    if any(_is_value(first[column]) for column in counted):
        return True
    if any(_is_value(row.get(column, "")) for row in below[1:] for column in first if not _is_value(first[column])):
        return False
    if any(row.get(column) == text for row in above[1:] for column, text in first.items()):
        return True
    is_header = 2 * sum(map(is_field_name, first.values())) >= len(first) or bool(counted)
    return len(below) == 1 or not (is_header or apart or own != columns)


def _peeled(rows: Rows) -> list[Rows]:
    """The titles above a table and the notes under it, apart from the table."""
    order, columns = list(rows), columns_of(rows)
    if all(map(is_line, rows.values())):
        return [rows]
    start, end = 0, len(order)
    while start < end - 1 and _is_title(rows[order[start]], rows[order[start + 1]], columns):
        start += 1
    while end > start + 1 and is_line(row := rows[order[end - 1]]) and is_note(next(iter(row.values()))):
        end -= 1
    groups = [*([at] for at in order[:start]), order[start:end], order[end:]]
    return [{at: rows[at] for at in group} for group in groups if group]


def _is_title(row: dict[int, str], below: dict[int, str], columns: list[int]) -> bool:
    if len(row) < len(columns) and _is_remark(row) and not any(text.endswith((":", "：")) for text in below.values()):
        return True
    # One name over only some columns is the top of a header.
    return is_line(row) and (columns[0] in row or (len(row) == 1 and len(below) == len(columns) > 3))


def _is_remark(row: dict[int, str]) -> bool:
    """Such as 单位：万元, or Exported: beside a date."""
    texts = list(row.values())
    return texts[0].endswith((":", "：")) or all(re.search(r"\D[:：]", text) for text in texts)


def _is_value(text: str) -> bool:
    return len(text) < 40 and (is_figure(text) or bool(_VALUE.fullmatch(text))) and not _YEAR.fullmatch(text)


def _runs(numbers: list[int]) -> list[list[int]]:
    runs: list[list[int]] = []
    for number in numbers:
        if not runs or number > runs[-1][-1] + 1:
            runs.append([])
        runs[-1].append(number)
    return runs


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
