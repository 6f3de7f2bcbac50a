"""Finds the rows that a ruled table has no rules between."""

from bisect import bisect
from itertools import pairwise

from mishu.documents.readers.pdf.lines import Text, bounds, rows_of
from mishu.documents.readers.pdf.tables.cells import LEADER, cell_text, is_quantity, is_value, is_wrapped_number
from mishu.documents.tables import Grid

_MAX_LINES = 500


def row_texts(cells: list[list[Text]], is_open: bool) -> Grid:
    """One ruled row, or several. `is_open` means that it has no upright rules either."""
    starts = _stacked_starts(cells) or _spaced_starts(cells) or _led_starts(cells[0]) or _record_starts(cells, is_open)
    rows: list[list[list[Text]]] = [[[] for _ in cells] for _ in range(len(starts) + 1)]
    for column, lines in enumerate(cells):
        for line in lines:
            rows[bisect(starts, line.middle)][column].append(line)
    return [[cell_text(lines) for lines in row] for row in rows]


def is_stack(lines: list[Text]) -> bool:
    """Whether a cell holds figures one below another."""
    values = sum(is_value(LEADER.sub("", line.text).strip()) for line in lines)
    return len(lines) > 1 and not is_wrapped_number(lines) and values > 0.7 * len(lines)


def _stacked_starts(cells: list[list[Text]]) -> list[float]:
    """Where rows begin, in cells that hold stacks of figures."""
    stacks = list(filter(is_stack, cells))
    if not stacks or 2 * len(stacks) < sum(map(bool, cells[1:])) or len(cells[0]) < len(stacks[0]):
        return []
    figures = max(stacks, key=len)
    starts = [line.top for line in figures]
    # A label on a line of its own heads a group, unless it is part of a label that wraps.
    for above, label in pairwise(cells[0]):
        level = [line.top for line in figures if line.top < label.middle < line.bottom]
        if label.text[0].islower() and level and not any(line.top < above.middle < line.bottom for line in figures):
            starts = [start for start in starts if start not in level]
        elif not level and (label.bold or label.text[0].isupper()) and label.left < above.left + 1:
            starts.append(label.top)
    return sorted(start for start in starts if start > cells[0][0].middle)


def _record_starts(cells: list[list[Text]], is_open: bool) -> list[float]:
    """Where rows begin, if the first column that is filled is level with an amount each time, or with most others."""
    filled = [lines for lines in cells if lines]
    if len(filled) < 2:
        return []

    def level_with(first: Text) -> list[Text]:
        return [line for lines in filled[1:] for line in lines if first.top < line.middle < first.bottom]

    beside = [(first, level_with(first)) for first in filled[0][:_MAX_LINES]]
    records = [first for first, others in beside if any(is_quantity(other.text) for other in others)]
    if len(records) < (2 if is_open else 3) or not any(
        all(is_value(line.text) for line in lines) and len(lines) >= len(records) for lines in filled
    ):
        records = [
            first
            for first, others in beside
            if is_open and len(beside) > 2 and 2 * len(others) >= len(filled) and not first.text[0].islower()
        ]
    return [first.top for first in records[1:]]


def _led_starts(labels: list[Text]) -> list[float]:
    """A row of dots ends a label."""
    return [below.top for above, below in pairwise(labels) if LEADER.search(above.text)]


def _spaced_starts(cells: list[list[Text]]) -> list[float]:
    """Where rows begin, if a blank line crosses all the cells and each of them starts afresh below it."""
    lines = rows_of(line for lines in cells for line in lines)
    return [
        below[0].top - 1
        for above, below in pairwise(lines)
        if len(cells) > 2
        and len(set(below)) == len(cells)
        and bounds(below)[1] - bounds(above)[3] > 0.8 * below[0].size
    ]
