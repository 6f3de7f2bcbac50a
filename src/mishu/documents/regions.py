"""Finds the separate tables on a sheet. An empty row or column parts two only if what follows stands alone."""

import re
from collections.abc import Iterator

from mishu.documents.field_names import is_field_name
from mishu.documents.tables import holds_labels, is_dash, is_figure

Rows = dict[int, dict[int, str]]
"""The filled cells, by row and then by column, both in order."""

_NOTE = re.compile(r"(?:备?[注註]|说明|(?:数据|资料)?来源|notes?|source)\s*\d?[:：]|[*※#]", re.IGNORECASE)
_VALUE = re.compile(r"\W{0,3}\d[\d\W]+\w{0,3}|\d{4}年\d+月\d+日")
_YEAR = re.compile(r"(?:19|20)\d\d ?年?度?")
_MAX_DEPTH = 8
_SAMPLE_ROWS = 20
_MAX_HEADER_ROWS = 4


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
                parts[-1].setdefault(at, {}).update(row)
        else:
            parts.append(strip)
    return [dict(sorted(part.items())) for part in parts]


def _widens(left: Rows, right: Rows) -> bool:
    """Whether a strip is more columns of the table on its left, beyond a spacer."""
    if not (shared := [at for at in right if at in left]):
        return False
    before, after = ([list(rows[at].values()) for at in shared[:_SAMPLE_ROWS]] for rows in (left, right))
    top, bottom = next(iter(right)), shared[-1]
    is_one_column = all(len(row) == 1 for row in before)
    if is_one_column and len(shared) == len(right):
        return True
    starts_level = all(is_line(left[at]) for at in range(top - 3, top) if at in left)
    ends_level = bottom + 1 not in left or is_line(left[bottom + 1])
    if not starts_level or len(right) < 2:
        return False
    # A header may have nothing on its left, and so may a total.
    unlabelled = [_starts_with_value(list(row.values())) for at, row in right.items() if at not in left]
    if ends_level and _has_no_labels(after) and sum(unlabelled) < 2 and len(unlabelled) <= 2 * len(shared):
        return before[0][0] != after[0][0] or not any(map(_starts_with_value, before))
    if unlabelled:
        is_body = len(shared) > 1 and len(unlabelled) < 3 and shared == list(right)[len(unlabelled) :]
        return is_body and is_one_column and bottom + 1 not in left and all(len(row[0]) < 40 for row in before)
    return before[0][0] != after[0][0] and all(len(row) == 1 for row in after)


def _has_no_labels(rows: list[list[str]]) -> bool:
    """Whether rows, under any header, mostly start with values."""
    valued = list(map(_starts_with_value, rows))
    return any(valued[:_MAX_HEADER_ROWS]) and 3 * sum(valued) > 2 * (len(valued) - valued.index(True))


def _starts_with_value(row: list[str]) -> bool:
    return _is_value(row[0]) or is_dash(row[0])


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
    is_header = len(above) < 3 and not any(_is_value(text) for row in above for text in row.values())
    if is_header and not apart and min(own) < min(columns) and all(_is_value(first.get(at, "")) for at in columns):
        return True  # a header with an empty corner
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
    has_header = 2 * sum(map(is_field_name, first.values())) >= len(first) or bool(counted)
    return len(below) == 1 or not (has_header or apart or own != columns)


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
