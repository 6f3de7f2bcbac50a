"""Finds tables with few rules or none: stretches of lines whose gaps stand one below another."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise, takewhile
from statistics import median

from mishu.documents.blocks import UNSPACED
from mishu.documents.readers.pdf.lines import CAPTION, LABELLED, Placed, Sideways, Text, bounds, box_of, rows_of
from mishu.documents.readers.pdf.tables.cells import PageTable, has_bold_labels, is_quantity, is_value
from mishu.documents.readers.pdf.tables.columns import (
    BULLETS,
    Columns,
    Line,
    Phrase,
    is_wordy,
    paragraphs_among,
    phrases,
)
from mishu.documents.readers.pdf.tables.grid import (
    body_rows,
    count_header_lines,
    header_rows,
    in_columns,
    is_valued,
    rules_between,
)
from mishu.documents.tables import Grid, holds_labels, kind_of

_MAX_PHRASES = 5000  # More than this is a map or a drawing, and would take long to untangle.
_NOTE_MARK = re.compile(r"\(\w\)|[*†‡]+")


def aligned_tables(rules: list[Placed], characters: list[Text], taken: Sequence[Placed]) -> list[PageTable]:
    found = phrases([character for character in characters if not isinstance(character, Sideways)])
    if len(found) > _MAX_PHRASES:
        return []
    prose = [stack for stack in paragraphs_among(found) if not _is_cell(box_of(stack), rules)]
    in_prose = {id(line) for stack in prose for line in stack}
    boxes = [box_of(stack) for stack in prose]
    lines = rows_of(line for line in found if id(line) not in in_prose)
    tables: list[PageTable] = []
    for start, end in _stretches(lines, [*boxes, *taken]):
        stretch = _clear_of(lines[start:end], boxes)
        if sum(len(line) > 1 for line in stretch) < 2:
            continue
        box = box_of([part for line in stretch for part in line])
        near = [rule for rule in rules if rule.shares_width(box)]
        floor = max((other.bottom for other in [*tables, *boxes, *taken] if _is_over(other, box)), default=0)
        above = [line for line in lines[max(0, start - 5) : start] if line[0].top >= floor - 1]
        stretch = [*_lines_above(above, stretch, near), *stretch]
        table = _table(stretch, near)
        # A table takes all the text in its box, so it must have given each piece a cell.
        if table and sum(map(table.holds, found)) == sum(map(len, stretch)):
            tables.append(table)
    return tables


def _is_over(other: Placed, box: Placed) -> bool:
    return other.middle < box.top and other.shares_width(box)


def _is_cell(paragraph: Placed, rules: list[Placed]) -> bool:
    """Whether a paragraph lies in one of several rows that rules divide."""
    wide = [rule for rule in rules if rule.shares_width(paragraph) and rule.width > 1.15 * paragraph.width]
    over = [rule for rule in wide if 0 < paragraph.top + 2 - rule.top < 25]
    under = [rule for rule in wide if 0 < rule.top + 2 - paragraph.bottom < 80]
    return len(wide) >= 3 and any(abs(one.width - other.width) < 6 for one in over for other in under)


def _clear_of(lines: list[Line], prose: list[Placed]) -> list[Line]:
    """Leaves out the headings and short lines of a column of prose that runs alongside."""
    beside = [box for box in prose if box.top < lines[-1][0].bottom and box.bottom > lines[0][0].top]
    kept = [[part for part in line if not any(part.shares_width(box) for box in beside)] for line in lines]
    return [line for line in kept if line]


def _stretches(lines: list[Line], barriers: list[Placed]) -> Iterator[tuple[int, int]]:
    start = 0
    while start < len(lines):
        end = start + 1
        if len(lines[start]) > 1 and not CAPTION.match(lines[start][0].text):
            model, box = lines[start], box_of(lines[start])
            for index in range(start + 1, len(lines)):
                line, above = lines[index], lines[index - 1]
                between = Placed(box.left, above[0].middle, box.right, line[0].middle)
                blocked = any(other.overlaps(between) and other.top > between.top for other in barriers)
                if index - end > 5 or blocked or not _belongs(line, above, model, box):
                    break
                if len(line) > 1:
                    model, box = line if len(line) >= len(model) - 1 else model, box_of([box, *line])
                if len(line) > 1 or (index == end and _is_tail(line[0], above, model)):
                    end = index + 1
            end = start + _first_table(lines[start:end])
            yield start, end
        start = end


def _first_table(lines: list[Line]) -> int:
    """How many lines stand above the next header. Tables with like columns are often set one under another."""
    valued = [at for at, line in enumerate(lines) if is_valued(line)]
    gaps = [box_of(below).top - box_of(above).bottom for above, below in pairwise(lines)]
    usual = median([gaps[above] for above, below in pairwise(valued) if below == above + 1] or [0])
    for last, following in pairwise(valued):
        stub = lines[last][0]
        names = [[part for part in line if part.left > stub.right] for line in lines[last + 1 : following]]
        is_header = any(sum(map(_names_column, parts)) >= min(2, len(lines[following]) - 1) for parts in names)
        apart = [at for at in range(last, following) if gaps[at] > usual + 0.4 * stub.size]
        if is_header and apart and any(names[apart[0] - last :]):
            return apart[0] + 1
    return len(lines)


def _names_column(part: Phrase) -> bool:
    return not is_quantity(part.text) and sum(map(str.isalnum, part.text)) > (1 if UNSPACED.match(part.text) else 2)


def _belongs(line: Line, above: Line, model: Line, box: Placed) -> bool:
    first = line[0]
    gap = (box_of(line).top - box_of(above).bottom) / first.size
    if gap > 3.2 or CAPTION.match(first.text):
        return False
    if len(line) == 1:
        bridges = first.left < model[0].right and first.right > model[1].centre and first.width > 0.6 * box.width
        is_sentence = gap > 0.7 and is_wordy(first) and first.text[-1] in ".。" and first.left < model[0].right
        heads_group = first.text[-1] in ":：" and first.right < model[1].left and is_valued(above)
        return (gap < 2.2 or heads_group) and not bridges and not is_sentence and first.size < 1.25 * model[0].size
    if len(line) == 2 < len(model) and _NOTE_MARK.fullmatch(first.text) and is_wordy(line[1]) and is_valued(model):
        return False
    return gap < 1.6 or not (_straddles(line, model) or _straddles(model, line))


def _straddles(line: Line, other: Line) -> bool:
    return any(sum(part.shares_width(cell) for cell in other) > 1 for part in line)


def _is_tail(part: Phrase, above: Line, model: Line) -> bool:
    """Whether a line holds only the end of a cell that wraps."""
    under = [cell for cell in above if cell.shares_width(part)]
    if len(under) != 1 or _straddles([part], model) or is_value(under[0].text):
        return False
    runs_on = part.text[0].islower() or part.left > model[0].right
    return runs_on and part.top - under[0].bottom < 0.5 * part.size and part.size == under[0].size


def _lines_above(above: list[Line], stretch: list[Line], rules: list[Placed]) -> list[Line]:
    """The upper lines of a header, which may have one phrase each. A rule tells them from a title."""
    box = box_of([part for line in stretch for part in line])
    taken: list[Line] = []
    for line in reversed(above):
        below = (taken or stretch)[0]
        if rules_between(rules, line, below, 0.85 * box.width) or CAPTION.match(line[0].text):
            return taken
        if below[0].top - line[0].bottom > 1.5 * line[0].size or not box.shares_width(line[0]):
            break
        if line[0].left < box.left + line[0].size and line[0].width > 0.4 * box.width:
            break
        taken.insert(0, line)
    top = (taken or stretch)[0][0]
    if any(0 < top.middle - rule.top < 2 * top.size and rule.width > 0.5 * box.width for rule in rules):
        return taken
    # Accounts set their headers in bold, and to the right of the labels.
    first, labels = stretch[0][-1], max(line[0].right for line in stretch if line[0].left < box.left + box.width / 8)
    alike = list(
        takewhile(lambda line: line[0].left > labels and line[0].bold and line[0].size == first.size, taken[::-1])
    )
    if first.bold and alike and any(map(is_valued, stretch)) and alike[-1][0].centre > box.centre + 10:
        return alike[::-1]
    # With no rule, only a short phrase close over the columns of values can be their name.
    last = taken[-1][0] if taken else None
    spans = last and last.left > stretch[0][0].right and last.width < 8 * last.size and len(stretch[0]) > 2
    return taken[-1:] if last and spans and last.size == stretch[0][0].size and last.centre > box.centre + 10 else []


def _table(lines: list[Line], rules: list[Placed]) -> PageTable | None:
    parts = [part for line in lines for part in line]
    box = box_of(parts)
    heads = count_header_lines(lines, rules, box.width)
    columns = Columns(lines[:heads], lines[heads:])
    if len(columns) < 2:
        return None
    lines = [columns.cut(line) for line in lines]
    reach = 2 * parts[0].size
    framing = [
        rule for rule in rules if box.top - reach < rule.top < box.bottom + reach and rule.width > 0.8 * box.width
    ]
    bold = all(part.bold for part in lines[0])
    labelled = has_bold_labels([in_columns(line, columns) for line in lines])
    marked = len(framing) > 1 or (labelled and len(columns) > 2) or (bold and not all(part.bold for part in lines[-1]))
    if len(lines) - heads < 2 and len(lines[heads - 1]) < len(lines[-1]) - 1:
        return None
    if not is_table(lines[heads:], columns, marked, heads):
        return None
    header = header_rows(lines[:heads], columns, rules)
    rows = header + body_rows(lines[heads:], columns, rules)
    if len(rows) < 2 or _is_loose_form(rows):
        return None
    known = len(header) if len(header) > 1 and any(map(is_valued, lines[heads : heads + 2])) else 0
    return PageTable(*bounds([box]), rows, columns.edges(), bold, False, known, labelled)


def _is_loose_form(rows: Grid) -> bool:
    """Whether lines that each begin with a label only happen to line up. They read across, under no header."""
    labelled = [bool(LABELLED.match(row[0])) for row in rows]
    return labelled[0] and 2 * sum(labelled) > len(rows) and not holds_labels(rows)


_MARKER = re.compile(
    r"[(（\[]?(?:\d{1,3}(?:\.\d+)*|[a-zA-Z]|[ivxIVX]{1,4}|[一二三四五六七八九十]{1,3})[)）\].、．]?|\W{1,3}"
    r"|第.{1,4}[章节条]"
)


def is_table(body: list[Line], columns: Columns, marked: bool, heads: int) -> bool:
    """Lists, contents, forms, charts and columns of prose all line up too. `marked` means by rules or a bold header."""
    full = [line for line in body if len(line) > 1]
    stacks = [stack for stack in columns.stacks(full) if stack]
    placed = sum(map(len, stacks))
    if len(stacks) < 2 or placed < 0.8 * sum(map(len, full)) or placed < 0.4 * len(stacks) * len(full):
        return False
    if sum(map(_count_aligned, stacks)) < 0.75 * placed or _is_contents(stacks) or _is_axis(stacks[0]):
        return False
    has_figures = any(_share(stack, lambda part: is_quantity(part.text)) >= 0.5 for stack in stacks[1:])
    if len(full) + bool(heads) < (2 if has_figures and len(stacks) > 2 and heads else 3):
        return False
    if sum(_share(stack, lambda part: kind_of(part.text) == "tick") > 0.7 for stack in stacks[1:]) > 1:
        return True  # a questionnaire, whose boxes mean nothing without the names over them
    markers = [_share(stack, lambda part: bool(_MARKER.fullmatch(part.text))) > 0.7 for stack in stacks]
    if has_figures:
        return marked or len(stacks) > 2 or _share(stacks[0], is_wordy) < 0.7 or not markers[1]
    texts = [stack for stack, is_marker in zip(stacks, markers, strict=True) if not is_marker]
    running = [_share(stack, _reads_on) >= 0.5 for stack in texts]
    if all(running) or (len(texts) < 2 and not (marked and not markers[0])):
        return False
    return marked or (len(texts) > 2 and sum(running) < 2 and _share(stacks[0], _is_field) < 0.5)


def _share(stack: list[Phrase], test: Callable[[Phrase], bool]) -> float:
    return sum(map(test, stack)) / len(stack)


def _reads_on(part: Phrase) -> bool:
    return is_wordy(part) or part.text[0] in BULLETS or (part.text[0].islower() and part.text.count(" ") > 1)


def _is_field(part: Phrase) -> bool:
    return ":" in part.text or "：" in part.text


def _count_aligned(stack: list[Phrase]) -> int:
    """How many share a left edge, a right edge or a centre with another."""
    edges = [(part.left, part.right, part.centre) for part in stack[:80]]
    lone = sum(
        not any(
            abs(a - b) < 0.4 * stack[0].size
            for other in edges
            if other is not own
            for a, b in zip(own, other, strict=True)
        )
        for own in edges
    )
    return len(stack) - (lone if len(stack) > 1 else 0)


def _is_contents(stacks: list[list[Phrase]]) -> bool:
    pages = [int(part.text) for part in stacks[-1] if part.text.isdecimal() and len(part.text) < 5]
    if len(stacks) > 3 or len(pages) < 0.7 * len(stacks[-1]) or pages != sorted(pages):
        return False
    numbered = len(stacks) == 3 and _share(stacks[0], lambda part: bool(_MARKER.fullmatch(part.text))) > 0.7
    led = _share(stacks[-2], lambda part: part.led) > 0.5
    return not any(is_value(part.text) for part in stacks[-2]) and (
        led or (numbered and len(pages) > 5 and pages[0] < 10)
    )


def _is_axis(stack: list[Phrase]) -> bool:
    """Whether numbers fall by equal steps, as up the side of a chart."""
    texts = [re.sub("[,%$ ]", "", part.text).replace("−", "-") for part in stack if is_quantity(part.text)]
    numbers = [float(text) for text in texts if re.fullmatch(r"-?\d+(?:\.\d+)?", text)]
    steps = [round(above - below, 6) for above, below in pairwise(numbers)]
    return (
        len(steps) > 1
        and 2 * len(numbers) > len(stack)
        and median(steps) > 0
        and steps.count(median(steps)) > 0.6 * len(steps)
    )
