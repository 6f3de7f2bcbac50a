"""Ruled tables: rules that touch form a lattice, and places with no rule between them form one cell."""

import re
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import pairwise, product

from mishu.documents.blocks import UNSPACED
from mishu.documents.readers.pdf.lines import Placed, Text, box_of, fragments, joined, rows_of
from mishu.documents.readers.pdf.tables.cells import PageTable, has_bold_labels, is_quantity
from mishu.documents.readers.pdf.tables.columns import Phrase, phrases
from mishu.documents.readers.pdf.tables.rows import is_stack, row_texts
from mishu.documents.tables import Grid, is_figure

TOLERANCE = 3.0
_MAX_CROSSINGS = 250_000  # More than this is a drawing, and would take long to untangle.
_MAX_PLACES = 20_000
_SPACED_THOUSANDS = re.compile(r"(?<=\d) (?=\d{3}\b)")

_Place = tuple[int, int]


def whole_rules(strokes: list[Placed]) -> tuple[list[Placed], list[Placed]]:
    """The rules that run across, and those that run down."""
    flat = _merged((rule.top, rule.left, rule.right) for rule in strokes if rule.width > rule.height)
    upright = _merged((rule.left, rule.top, rule.bottom) for rule in strokes if rule.width < rule.height)
    if len(flat) * max(100, len(upright)) > _MAX_CROSSINGS:
        return [], []
    return [Placed(start, at, end, at) for at, start, end in flat], [
        Placed(at, start, at, end) for at, start, end in upright
    ]


def ruled_tables(
    across: list[Placed], down: list[Placed], characters: list[Text]
) -> tuple[list[PageTable], list[PageTable]]:
    """The tables that their rules describe in full, and those whose rules may be only a part of the story."""
    sure: list[PageTable] = []
    partial: list[PageTable] = []
    # Smallest first, so that a border around the page does not swallow the tables within it.
    for lattice in sorted(_lattices(across, down), key=lambda rules: box_of(rules).width):
        box = box_of(lattice)
        if found := _table(box, lattice, [character for character in characters if box.holds(character)]):
            (partial if _is_partial(found) else sure).append(found)
            characters = [character for character in characters if not box.holds(character)]
    return sure, partial


def _is_partial(table: PageTable) -> bool:
    """Whether only the top may be ruled, or cells hold several columns of figures."""
    return len(table.rows) < 3 or 2 * sum(any(map(_is_crowded, row)) for row in table.rows) > len(table.rows)


def _is_crowded(cell: str) -> bool:
    words = _SPACED_THOUSANDS.sub("", cell).split()
    return 2 * sum(is_quantity(word) and word[0] != "(" for word in words) > max(2, len(words))


def _merged(strokes: Iterable[tuple[float, float, float]]) -> list[tuple[float, float, float]]:
    """Whole rules, as (position, start, end), from the strokes that draw them piece by piece."""
    tracks: list[tuple[float, list[tuple[float, float]]]] = []
    for at, start, end in sorted(strokes):
        if not tracks or at - tracks[-1][0] > TOLERANCE:
            tracks.append((at, []))
        tracks[-1][1].append((start, end))
    rules: list[tuple[float, float, float]] = []
    for at, spans in tracks:
        for start, end in sorted(spans):
            if rules and rules[-1][0] == at and start <= rules[-1][2] + TOLERANCE:
                rules[-1] = (at, rules[-1][1], max(end, rules[-1][2]))
            else:
                rules.append((at, start, end))
    return [rule for rule in rules if rule[2] - rule[1] > 2 * TOLERANCE]


def _lattices(across: list[Placed], down: list[Placed]) -> list[list[Placed]]:
    touching: defaultdict[Placed, list[Placed]] = defaultdict(list)
    for flat, upright in product(across, down):
        if _within(upright.left, flat.left, flat.right) and _within(flat.top, upright.top, upright.bottom):
            touching[flat].append(upright)
            touching[upright].append(flat)
    lattices = []
    while touching:
        lattice, pending = [], [next(iter(touching))]
        while pending:
            if (rule := pending.pop()) in touching:
                lattice.append(rule)
                pending += touching.pop(rule)
        lattices.append(lattice)
    return lattices


def _table(box: Placed, rules: list[Placed], characters: list[Text]) -> PageTable | None:
    # The box's own sides count as edges, because many tables are drawn open at the left and right.
    xs = _edges([rule.left for rule in rules if not rule.width], box.left, box.right)
    ys = _edges([rule.top for rule in rules if rule.width], box.top, box.bottom)
    if len(xs) < 3 or len(ys) < 2 or len(xs) * len(ys) > _MAX_PLACES:
        return None
    runs = fragments(characters)
    if len(xs) * len(ys := _with_wall_tops(ys, rules, runs)) > _MAX_PLACES:
        return None
    cells = _cells(rules, xs, ys, _unruled_walls(runs, xs, ys))
    held = _held(characters, cells, xs, ys)
    open_rows = _divide(cells, held, xs)
    lines = {cell: found for cell, inside in held.items() if (found := list(map(joined, rows_of(fragments(inside)))))}
    if len(lines) < max(2, len(set(cells.values())) / 5, len(cells) / 12):  # a chart has many boxes and few labels
        return None
    layout = [[cells[row, column] for column in range(len(xs) - 1)] for row in range(len(ys) - 1)]
    kept = [at for at, row in enumerate(layout) if (not at or row != layout[at - 1]) and any(map(lines.get, row))]
    layout, tops = [layout[at] for at in kept], [*(ys[at] for at in kept), ys[-1]]
    tall = Counter(cell for row in layout for cell in set(row))
    columns = [
        column
        for column in range(len(xs) - 1)
        if not column or any(row[column] != row[column - 1] for row in layout)
        if xs[column + 1] - xs[column] > 4 * TOLERANCE or any(row[column] in lines for row in layout)
    ]
    rows: Grid = []
    for index, row in enumerate(layout):
        stacks = [lines.get(row[column], []) for column in columns]
        if any(is_stack(lines.get(cell, [])) and tall[cell] > 1 for cell in row):
            # Cells that no rule divides are not merged if they hold several figures, so each row takes its own.
            top, bottom = tops[index : index + 2]
            stacks = [[line for line in stack if top <= line.middle < bottom] for stack in stacks]
        rows += filter(any, row_texts(stacks, any(first in open_rows for first, _ in row)))
    if len(rows) == 1 and all(len(cell) < 2 for cell in rows[0]):
        return None  # a box for each letter of an answer, which belongs beside its label
    bold = all(line.bold for cell in layout[0] for line in lines.get(cell, []))
    labelled = has_bold_labels([[lines.get(row[at], []) for at in columns] for row in layout])
    edges = [xs[column] for column in columns] + xs[-1:]
    return (
        PageTable(box.left, box.top, box.right, box.bottom, rows, edges, bold, is_ruled=True, has_labels=labelled)
        if len(columns) > 1 and rows
        else None
    )


def _with_wall_tops(ys: list[float], rules: list[Placed], lines: list[Text]) -> list[float]:
    """A row also begins where the walls between sub-columns do, below the name that they share."""
    for top in sorted({round(rule.top) for rule in rules if not rule.width}):
        at = bisect(ys, top)
        if 0 < at < len(ys) and min(top - ys[at - 1], ys[at] - top) > 5:
            inside = [line for line in lines if ys[at - 1] < line.middle < ys[at]]
            if not any(abs(line.middle - top) < 0.25 * line.size for line in inside):
                ys = [*ys[:at], top, *ys[at:]]
    return ys


def _divide(cells: dict[_Place, _Place], held: dict[_Place, list[Text]], xs: list[float]) -> set[int]:
    """Parts each merged cell whose text keeps to the columns that are ruled elsewhere. Returns the rows of those."""
    places: defaultdict[_Place, list[_Place]] = defaultdict(list)
    for place, cell in cells.items():
        places[cell].append(place)
    divided = set()
    for (row, first), covered in places.items():
        edges = xs[first : covered[-1][1] + 2]
        if len(edges) > 2 and (shares := _shares(phrases(held.get((row, first), [])), edges)):
            divided.add(row)
            cells.update({place: (row, place[1]) for place in covered})
            held.update({(row, first + at): share for at, share in enumerate(shares)})
    return divided


def _shares(parts: list[Phrase], edges: list[float]) -> list[list[Text]]:
    """The text of each column, or nothing if the text takes no notice of them."""

    def span(part: Phrase) -> range:
        return range(bisect(edges[1:-1], part.left + 1), bisect(edges[1:-1], part.right - 1) + 1)

    count, lines = len(edges) - 1, rows_of(parts)
    # 合    计 is one word, spaced out to fill its cell.
    words = [[part for part in line if len(span(part)) == 1 and not UNSPACED.fullmatch(part.text)] for line in lines]
    filled = [len({span(part)[0] for part in line}) for line in words]
    parted = sum(columns > 1 for columns in filled)
    is_blank_form = any(part.text.endswith((":", "：")) for part in parts)
    is_complete = any(columns == len(line) > max(1, count / 2) for columns, line in zip(filled, lines, strict=True))
    if not (parted >= max(3, len(lines) / 4) or (is_complete and not is_blank_form and len(lines) <= 3 * parted)):
        return []
    shares: list[list[Text]] = [[] for _ in range(count)]
    for part in parts:
        # A name over sub-columns belongs to each of them.
        is_shared = parted == 1 and len(lines[0]) == 1 < len(lines) and part is lines[0][0]
        is_shared = is_shared and abs(part.centre - (edges[0] + edges[-1]) / 2) < part.size
        for at in range(count) if is_shared else span(part)[:1]:
            shares[at].append(part)
    return shares


def _unruled_walls(lines: list[Text], xs: list[float], ys: list[float]) -> set[_Place]:
    """Places with figures of their own, beside other text. Some tables rule their columns only in the header."""
    texts: set[_Place] = set()
    figures: set[_Place] = set()
    crossed: set[_Place] = set()
    for line in lines:
        row = bisect(ys, line.middle) - 1
        first, last = bisect(xs, line.left + 1) - 1, bisect(xs, line.right - 1) - 1
        crossed.update((row, column) for column in range(first + 1, last + 1))
        texts.add((row, last))
        if is_figure(line.text):
            figures.add((row, first))
    return {(row, column) for row, column in figures - crossed if (row, column - 1) in texts}


def _cells(rules: list[Placed], xs: list[float], ys: list[float], unruled: set[_Place]) -> dict[_Place, _Place]:
    """For each place in the lattice, the top left place of the cell that covers it."""
    walls = [[rule for rule in rules if not rule.width and abs(rule.left - x) <= TOLERANCE] for x in xs]
    roofs = [[rule for rule in rules if rule.width and abs(rule.top - y) <= TOLERANCE] for y in ys]
    cells: dict[_Place, _Place] = {}
    above: set[tuple[int, int]] = set()
    for row, (top, bottom) in enumerate(pairwise(ys)):
        middle = (top + bottom) / 2
        walled = [
            column
            for column in range(1, len(xs) - 1)
            if (row, column) in unruled or any(rule.top < middle < rule.bottom for rule in walls[column])
        ]
        spans = list(pairwise([0, *walled, len(xs) - 1]))
        for start, stop in spans:
            is_roofed = any(rule.left < (xs[start] + xs[start + 1]) / 2 < rule.right for rule in roofs[row])
            # A cell is a rectangle, so a title does not run down into an open corner below it.
            cell = cells[row - 1, start] if not is_roofed and (start, stop) in above else (row, start)
            cells.update({(row, column): cell for column in range(start, stop)})
        above = set(spans)
    return cells


def _held(
    characters: list[Text], cells: dict[_Place, _Place], xs: list[float], ys: list[float]
) -> dict[_Place, list[Text]]:
    held: defaultdict[_Place, list[Text]] = defaultdict(list)
    cell = (0, 0)
    runs_on = [False, *(_runs_on(last, character) for last, character in pairwise(characters))]
    marked = list(zip(characters, runs_on, strict=False))
    starts = Counter(round(character.left, 1) for character, follows in marked if not follows)
    for character, follows in marked:
        if not follows or starts[round(character.left, 1)] > 2:
            cell = cells.get((bisect(ys, character.middle) - 1, bisect(xs, character.centre) - 1), (0, 0))
        held[cell].append(character)
    return held


def _runs_on(last: Text, character: Text) -> bool:
    """A spreadsheet draws the whole of a text that is too long for its cell, and hides the excess."""
    touches = abs(character.left - last.right) < 0.06 * last.size and character.top == last.top
    return touches and bool((last.text + character.text).strip())


def _edges(positions: list[float], start: float, end: float) -> list[float]:
    edges = [start]
    for position in sorted([*positions, end]):
        if position - edges[-1] > TOLERANCE:
            edges.append(position)
    return [*edges[:-1], end]


def _within(position: float, start: float, end: float) -> bool:
    return start - TOLERANCE <= position <= end + TOLERANCE
