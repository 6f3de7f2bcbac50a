"""What lines and boxes do to the text: strike it out, cover it, or tick it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

from mishu.documents.blocks import TICKED, UNTICKED
from mishu.documents.readers.pdf.drawing import Drawing, Shape, is_black, is_white, rules_of
from mishu.documents.readers.pdf.lines import BoxIndex, Placed, Text, blank, box_of
from mishu.documents.readers.pdf.tables import TOLERANCE, whole_rules

REDACTED = "[redacted]"
_MAX_COVER_HEIGHT = 60  # A taller box is more likely to be a panel or a backdrop.
_LEAST_SIDE, _MAX_SIDE = 5.5, 22
_MAX_REACH = 500
_MAX_BOXES = 2000  # More are the points of a chart.
_EMPTY_BOXES = {UNTICKED, "□", "❏", "❑", "◻", "▢"}
_TICKS = {TICKED, *"☒✓✔√✗✘✕✖×xX●■"}


def cover(drawing: Drawing) -> None:
    """Leaves out the text that was blacked out, or whited out to be written over."""
    index = BoxIndex(drawing.characters)
    for shape in drawing.shapes:
        is_patch = TOLERANCE < shape.height < _MAX_COVER_HEIGHT and shape.width > TOLERANCE
        if shape.covers and is_patch and (is_black(shape.fill) or is_white(shape.fill)):
            under = [at for at in index.within(shape) if at < shape.covers]
            hidden = [at for at in under if drawing.characters[at].height < 1.4 * shape.height]
            erase(drawing.characters, hidden, REDACTED if is_black(shape.fill) else "")


def erase(characters: list[Text], indexes: list[int], mark: str = "") -> None:
    inked = [at for at in indexes if characters[at].text.strip()]
    for at in inked:
        characters[at] = blank(characters[at])
    if inked and mark:
        characters[inked[0]] = replace(characters[inked[0]], text=f" {mark} ")


def strike(characters: list[Text], shapes: list[Shape], index: BoxIndex) -> list[Shape]:
    """Blanks the characters that a line runs through, and returns the shapes that are no such lines."""
    strikes: set[int] = set()
    for pieces in _level_lines(shapes):
        line = box_of(pieces)
        near = index.within(Placed(line.left, line.middle - 12, line.right, line.middle + 12))
        # An underline lies 0.8 or more of the way down a character's box.
        struck = [at for at in near if 0.3 < (line.middle - characters[at].top) / characters[at].size < 0.7]
        if not any(characters[at].text.isalnum() for at in struck):
            continue
        text = box_of([characters[at] for at in struck])
        # A table's rule or a chart's grid line goes on past the text that it meets.
        if max(text.left - line.left, line.right - text.right) < 1.2 * text.height and line.height < 0.35 * text.height:
            erase(characters, struck)
            strikes.update(map(id, pieces))
    return [shape for shape in shapes if id(shape) not in strikes]


def _level_lines(shapes: list[Shape]) -> Iterator[list[Shape]]:
    """The pieces of each, since a line may be drawn word by word or dash by dash."""
    levels: defaultdict[int, list[Shape]] = defaultdict(list)
    for shape in shapes:
        if shape.height <= TOLERANCE and shape.width > 2 * shape.height and not is_white(shape.stroke or shape.fill):
            levels[round(2 * shape.middle)].append(shape)
    for level in levels.values():
        lines: list[list[Shape]] = []
        right = float("-inf")
        for piece in sorted(level, key=lambda piece: piece.left):
            if piece.left > right + 2 * TOLERANCE:
                lines.append([])
            lines[-1].append(piece)
            right = max(right, piece.right)
        yield from lines


def clear_blanks(characters: list[Text]) -> list[Text]:
    """Leaves out a line of underscores or dots that has been written on."""
    index = BoxIndex(characters)
    filled: set[int] = set()
    start = 0
    for is_blank, run in groupby(character.text in "_＿.…" for character in characters):
        span = range(start, start + len(list(run)))
        start = span.stop
        if is_blank and len(span) > 2 and (line := box_of(characters[span.start : span.stop])).height < 30:
            over = index.within(Placed(line.left, line.top - 0.2 * line.height, line.right, line.bottom))
            if any(at not in span and characters[at].text.strip(" _＿.…") for at in over):
                filled.update(span)
    return [character for at, character in enumerate(characters) if at not in filled] if filled else characters


def tick(characters: list[Text], shapes: list[Shape], index: BoxIndex) -> list[Shape]:
    """Writes each tick box as one character, and returns the shapes that are no part of one."""
    small = [shape for shape in shapes if max(shape.width, shape.height) < 2 * _MAX_SIDE]
    small_index = BoxIndex(small)
    printed = [character for character in characters if character.text in _EMPTY_BOXES]
    found: list[tuple[Placed, bool, list[int], list[Shape]]] = []
    taken: set[int] = set()
    boxes = [*sorted(_frames(shapes, small), key=lambda box: -box.width), *printed]
    for box in boxes if len(boxes) <= _MAX_BOXES else []:
        parts = [small[at] for at in small_index.within(box.padded(1, 1))]
        inside = [at for at in index.within(box) if characters[at].text.strip()]
        if taken & {*map(id, parts), *(id(characters[at]) for at in inside)}:
            continue
        texts = {characters[at].text for at in inside}
        marks = [part for part in parts if _is_mark(part, box)]
        is_ticked = bool(marks or texts & _TICKS)
        if isinstance(box, Text):
            is_box = is_ticked or len(inside) > 1
        else:  # A solid square is a bullet, or the key of a chart.
            is_box = (is_ticked or _is_hollow(parts, box)) and len(marks) < 5 and _has_label(box, characters, index)
        if is_box and texts <= _TICKS | _EMPTY_BOXES:
            taken.update(map(id, parts), (id(characters[at]) for at in inside))
            found.append((box, is_ticked, inside, parts))
    # Empty circles alone are bullets too.
    chosen = {round(box.width) for box, is_ticked, _, _ in found if is_ticked}
    used: set[int] = set()
    for box, is_ticked, inside, parts in found:
        if inside or not _is_circle(box) or round(box.width) in chosen:
            erase(characters, inside)
            characters.append(_box_character(box, is_ticked, characters, index))
            used.update(map(id, parts))
    return [shape for shape in shapes if id(shape) not in used]


def _frames(shapes: list[Shape], small: list[Shape]) -> Iterator[Placed]:
    """Small squares and circles that stand free, whether drawn whole or side by side."""
    if not any(min(shape.width, shape.height) > TOLERANCE or shape.height > _LEAST_SIDE for shape in small):
        return
    # A square that shares a side with another box is a table's cell, or holds one letter of an answer.
    boxes = [shape for shape in shapes if shape.is_rectangle and shape.height > TOLERANCE < shape.width]
    wholes = set(map(id, boxes))
    lefts = {(round(box.left), round(box.top), round(box.bottom)) for box in boxes}
    rights = {(round(box.right), round(box.top), round(box.bottom)) for box in boxes}
    for shape in small:
        if (shape.is_rectangle or shape.is_round) and _is_square(shape):
            level = round(shape.top), round(shape.bottom)
            if (round(shape.left), *level) not in rights and (round(shape.right), *level) not in lefts:
                yield shape
    across, down = whole_rules(rules_of([shape for shape in shapes if id(shape) not in wholes]))
    sides = [rule for rule in across + down if max(rule.width, rule.height) < _MAX_SIDE]
    index = BoxIndex(sides)
    for top in (side for side in sides if side.width):
        square = Placed(top.left, top.top, top.right, top.top + top.width)
        around = [sides[at] for at in index.within(square.padded(2, 2))]
        if (
            sum(side.height > 0.8 * top.width for side in around) == 2
            and sum(side.width > 0.8 * top.width for side in around) == 2
        ):
            yield box_of(around)


def _is_square(box: Placed) -> bool:
    return _LEAST_SIDE < box.height < _MAX_SIDE and 0.75 < box.width / box.height < 1.33


def _is_circle(box: Placed) -> bool:
    return isinstance(box, Shape) and box.is_round and not any(side.width > 0.3 * box.width for side in box.sides)


def _is_mark(part: Shape, box: Placed) -> bool:
    """Whether a shape is a tick, a cross or a dot, rather than the box's outline or ground."""
    if part.is_rectangle or part.is_round:
        is_dot = _is_within(part, box) and 0.25 * box.width < part.width < 0.75 * box.width
        return is_dot and part.fill is not None and min(part.fill) < 0.6
    is_inside = box.padded(-0.2 * box.width, -0.15 * box.height).holds(part)
    return is_inside and min(part.width, part.height) > 0.15 * box.width


def _is_hollow(parts: list[Shape], box: Placed) -> bool:
    grounds = [part for part in parts if part.fill and min(part.width, part.height) > 0.6 * box.width]
    is_outlined = not isinstance(box, Shape) or any(part.stroke and not is_white(part.stroke) for part in parts)
    # An outline may be filled as a ring: one shape within another.
    is_ring = any(_is_within(part, box) for part in grounds) and any(min(part.fill or ()) < 0.85 for part in grounds)
    return is_ring or (is_outlined and all(min(part.fill or ()) > 0.85 for part in grounds))


def _is_within(part: Placed, box: Placed) -> bool:
    """Whether it leaves the same margin on every side."""
    margins = (part.left - box.left, part.top - box.top, box.right - part.right, box.bottom - part.bottom)
    return min(margins) > 0.2 and max(margins) < 1.5 * min(margins) + 0.2


def _beside(box: Placed, characters: list[Text], index: BoxIndex) -> list[Text]:
    near = [characters[at] for at in index.within(box.padded(_MAX_REACH, 0))]
    return [character for character in near if character.text.strip() and not box.holds(character)]


def _has_label(box: Placed, characters: list[Text], index: BoxIndex) -> bool:
    """Whether text stands beside it. In a table that may be columns away, but then they match, as on no chart."""
    return any(
        box.height > 0.5 * text.size
        if abs(text.centre - box.centre) < 3 * text.size
        else box.height > 0.7 * text.size and abs(text.middle - box.middle) < 0.4 * text.size
        for text in _beside(box, characters, index)
        if text.text[0].isalnum()
    )


def _box_character(box: Placed, is_ticked: bool, characters: list[Text], index: BoxIndex) -> Text:
    """In the size and on the line of its label."""
    beside = _beside(box, characters, index)
    label = min(beside, key=lambda character: abs(character.centre - box.centre), default=None)
    top, bottom, size = (label.top, label.bottom, label.size) if label else (box.top, box.bottom, round(box.height))
    inset = 0.2 * box.width  # leaves room for a space on each side
    return Text(box.left + inset, top, box.right - inset, bottom, TICKED if is_ticked else UNTICKED, size, False)
