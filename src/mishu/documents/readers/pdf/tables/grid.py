"""Sorts the lines of a table with few rules into header rows and body rows."""

from itertools import pairwise
from statistics import median

from mishu.documents.readers.pdf.lines import Placed, box_of, joined, rows_of
from mishu.documents.readers.pdf.tables.cells import cell_text, is_quantity, is_value
from mishu.documents.readers.pdf.tables.columns import Columns, Line, Phrase
from mishu.documents.tables import Grid

_MAX_HEADER_LINES = 8
_DASHES = {*"-–—"}
_NIL = {f"{sign} {dash}" for sign in "$£€¥" for dash in _DASHES}

_Row = list[list[Phrase]]


def rules_between(rules: list[Placed], above: Line, below: Line, width: float = 0) -> list[Placed]:
    top, bottom = box_of(above).middle, box_of(below).middle
    return [rule for rule in rules if top < rule.top < bottom and rule.width >= width]


def is_valued(line: Line) -> bool:
    amounts = sum(is_quantity(part.text) or part.text in _NIL for part in line[1:])
    dashes = sum(part.text in _DASHES for part in line[1:])
    return amounts > 0 and 2 * (amounts + dashes) >= len(line) - 1


def count_header_lines(lines: list[Line], rules: list[Placed], width: float) -> int:
    early = lines[: _MAX_HEADER_LINES + 1]
    valued = list(map(is_valued, early))
    first = valued.index(True) if any(valued) else None
    ruled = [at for at, pair in enumerate(pairwise(early), 1) if rules_between(rules, *pair, 0.93 * width)]
    if first is None:
        return ruled[0] if ruled and ruled[0] < 4 else 1
    if before := [at for at in ruled if at <= first]:
        return next((at for at in before if len(lines[at - 1]) >= 0.6 * len(lines[first])), before[0])
    if ruled and ruled[0] == first + 1 and first + 2 not in ruled and len(lines) > first + 3:
        return ruled[0]  # the columns are named by numbers
    if (
        first > 1
        and len(lines[first - 1]) >= len(lines[first])
        and 2 * sum(map(is_valued, lines[first:])) <= len(lines) - first
        and lines[0][0].shares_width(lines[first - 1][0])
    ):
        return 1  # only one of many rows has figures
    left = lines[first][0].right
    while first and len(lines[first - 1]) == 1 and lines[first - 1][0].left < left:
        first -= 1  # a label over the first group of rows
    # Over narrow columns, a header wraps to many lines, of which few have a label.
    return first if first < 5 or sum(line[0].left < left and len(line) > 1 for line in lines[:first]) < 3 else 1


def header_rows(lines: list[Line], columns: Columns, rules: list[Placed]) -> Grid:
    """Lines that stand over the same columns are one name, and a name over several columns is a level above them."""
    stacks: list[list[tuple[range, list[Phrase]]]] = [[] for _ in range(len(columns))]
    for index, line in enumerate(lines):
        below = lines[index + 1 :]
        for part in line:
            span = _heading_span(part, line, below, columns, rules) if below else columns.span(part)
            for stack in (stacks[at] for at in span):
                if stack and stack[-1][0] == span:
                    stack[-1][1].append(part)
                else:
                    stack.append((span, [part]))
    names = [[_text(parts) for _, parts in stack] or [""] for stack in stacks]
    return [[name[min(level, len(name) - 1)] for name in names] for level in range(max(map(len, stacks)))]


def _heading_span(part: Phrase, line: Line, below: list[Line], columns: Columns, rules: list[Placed]) -> range:
    for rule in rules:
        if part.middle < rule.top < part.bottom + part.size and rule.left < part.centre < rule.right:
            alone = sum(rule.shares_width(other) for other in line) == 1
            if alone and rule.top < below[-1][0].middle and 1 < len(columns.span(rule)) < len(columns):
                return columns.span(rule)
    own = columns.span(part)
    stacked = any(
        abs(other.centre - part.centre) < 1 or abs(other.right - part.right) < 1 or abs(other.left - part.left) < 1
        for other in below[0]
    )
    if len(own) == 1 and (stacked or columns.touched(part)):
        return own
    # Centred over its columns, as far as its neighbours leave room.
    start = max([min(1, own[0]), *(columns.span(other)[-1] + 1 for other in line if other.right <= part.left)])
    stop = min([len(columns), *(columns.span(other)[0] for other in line if other.left >= part.right)])
    spans = [range(a, b) for a in range(start, own[0] + 1) for b in range(own[-1] + 1, stop + 1)]
    centred = [span for span in spans if abs(columns.centre(span) - part.centre) < 1.5 * part.size]
    return max(centred, key=len, default=own)


def body_rows(lines: list[Line], columns: Columns, rules: list[Placed]) -> Grid:
    placed = [in_columns(line, columns) for line in lines]
    gaps = [box_of(below).top - box_of(above).bottom for above, below in pairwise(lines)]
    ruled = [
        bool(rules_between(rules, above, below, 0.5 * box_of(above + below).width)) for above, below in pairwise(lines)
    ]
    starts = [gap for gap, row in zip(gaps, placed[1:], strict=True) if row[0] and any(row[1:])]
    usual = median(starts) if starts else 0
    each_ruled = sum(ruled) >= max(2, 0.6 * len(starts))
    rows = placed[:1]
    for row, line, gap, is_ruled in zip(placed[1:], lines[1:], gaps, ruled, strict=True):
        if not is_ruled and _wraps(rows[-1], row, each_ruled or gap < usual - 0.2 * line[0].size, gap / line[0].size):
            rows[-1] = [above + below for above, below in zip(rows[-1], row, strict=True)]
        else:
            rows.append(row)
    _fill_groups(rows)
    return [[_text(cell) for cell in row] for row in rows]


def in_columns(line: Line, columns: Columns) -> _Row:
    row: _Row = [[] for _ in range(len(columns))]
    for part in line:
        span = columns.span(part)
        for at in span[:1] if span[0] == 0 else span:  # a long label runs over the empty cells beside it
            row[at].append(part)
    return row


def _wraps(above: _Row, row: _Row, close: bool, gap_ems: float) -> bool:
    shared = [(a[-1].text, b[0].text) for a, b in zip(above[1:], row[1:], strict=True) if a and b]
    if gap_ems > 0.9 or any(is_value(a) and is_value(b) for a, b in shared):
        return False
    if not row[0]:
        return close or not shared or not all(row[1:]) or any(b[0].islower() for _, b in shared) or len(row) == 2
    if not above[0]:
        return close and not shared
    label, first = row[0][0], above[0][0]
    if label.bold != first.bold or above[0][-1].text.endswith((":", "：")):
        return False
    runs_on = (label.text[0].islower() or label.text[0] == "(") and not first.text[0].islower()
    hangs = not any(row[1:]) and any(above[1:]) and label.left > first.left + 0.2 * label.size
    return runs_on or hangs or (close and label.left > first.left - 1 and (not all(row) or not all(above)))


def _fill_groups(rows: list[_Row]) -> None:
    """A label that is written once for several named rows belongs to each of them."""
    unlabelled = [row for row in rows if not row[0] and row[1] and not is_value(row[1][0].text) and any(row[2:])]
    labels = [row[0] for row in rows if row[0]]
    for row in unlabelled if labels else []:
        middle = row[1][0].middle
        if rows[0][0]:
            row[0] = [label for label in labels if label[0].top < middle][-1:][0] if labels[0][0].top < middle else []
        else:
            row[0] = min(labels, key=lambda label: abs(box_of(label).middle - middle))
    if unlabelled:
        rows[:] = [row for row in rows if any(row[1:]) or not any(row[0] is other[0] for other in unlabelled)]


def _text(parts: list[Phrase]) -> str:
    return cell_text([joined(line) for line in rows_of(parts)])
