"""Divides a page into the parts that each read from the top down: columns, and blocks of labels and values."""

from bisect import bisect
from collections import Counter
from typing import NamedTuple

from mishu.documents.readers.pdf.lines import LABELLED, Placed, Text, bounds, box_of, rows_of

_MAX_DEPTH = 4
_PROSE_EMS = 9  # Narrower text side by side is a table without rules, which reads across.


class _Band(NamedTuple):
    """A stretch of the page from top to bottom. `right` is empty unless it has two columns."""

    left: list[Placed]
    right: list[Placed]


def regions(items: list[Placed], depth: int = 0) -> list[list[Placed]]:
    """Groups of items that each read from the top down, in reading order."""
    starts = Counter(round(item.left) for item in items if _is_prose(item))
    layouts = [_bands(items, start - 2) for start, _ in starts.most_common(8)] if depth < _MAX_DEPTH else []
    best = max(layouts, key=_in_columns, default=[])
    if not _in_columns(best):
        return [items] if items else []
    return [region for band in best for side in band for region in regions(side, depth + 1)]


def _bands(items: list[Placed], gutter: float) -> list[_Band]:
    wide = [item for item in items if item.left < gutter < item.right]
    titles = [line for item in wide if not isinstance(item, Text) for line in _title(item, items)]
    spanning = sorted(wide + [title for title in titles if title not in wide], key=lambda item: item.middle)
    cuts = [item.middle for item in spanning]
    between = [_Band([], []) for _ in range(len(cuts) + 1)]
    for item in items:
        if not item.left < gutter < item.right and item not in titles:
            between[bisect(cuts, item.middle)][item.left >= gutter].append(item)
    bands = [_Band([], [])]
    for index, (left, right) in enumerate(between):
        if _are_columns(left, right):
            above, beside, below = _trim(left, right, index < len(cuts))
            bands[-1].left.extend(above)
            bands += [_Band(beside, [item for item in right if item not in above]), _Band(below, [])]
        else:
            bands[-1].left.extend(left + right)
        bands[-1].left.extend(spanning[index : index + 1])
    return bands


def _title(wide: Placed, items: list[Placed]) -> list[Placed]:
    """A lone line centred over a wide table or picture, which may be short enough to fit in the middle column."""
    above = sorted((item for item in items if item.middle < wide.top), key=lambda item: item.bottom)
    if len(above) < 2 or not isinstance(line := above[-1], Text):
        return []
    is_alone = line.top - above[-2].bottom > 0.5 * line.size
    is_over = abs(line.centre - wide.centre) < line.size and wide.top - line.bottom < 3 * line.size
    return [line] if is_alone and is_over else []


def _trim(left: list[Placed], right: list[Placed], followed: bool) -> tuple[list[Placed], list[Placed], list[Placed]]:
    """Set apart what stands above the columns (a date at the right) and below them (the next section's heading)."""
    left = sorted(left, key=lambda item: item.top)
    above = [item for item in right if item.bottom < left[0].top and not _is_prose(item)][:3]
    end = bounds(right)[3]
    for index in range(max(1, len(left) - 2), len(left) if followed else 0):
        if left[index].top > max(end, left[index - 1].bottom + 8):
            return above, left[:index], left[index:]
    return above, left, []


def _are_columns(left: list[Placed], right: list[Placed]) -> bool:
    for side in (left, right):
        prose = sum(map(_is_prose, side))
        if (prose < 2 and all(isinstance(item, Text) for item in side)) or prose < 0.4 * len(side):
            return False
    one, other = box_of(left), box_of(right)
    # Text fills its column. Short lines far apart are pairs, as in a form.
    return one.top < other.bottom and other.top < one.bottom and other.left - one.right < 1.5 * one.width


def _in_columns(bands: list[_Band]) -> int:
    return sum(len(band.left) + len(band.right) for band in bands if band.right)


def _is_prose(item: Placed) -> bool:
    return not isinstance(item, Text) or item.width >= _PROSE_EMS * item.size


def side_by_side(items: list[Placed], depth: int = 0) -> list[list[Placed]]:
    """Parts blocks of labels and values that stand beside each other, so that each stays under its own title."""
    rows = rows_of(items)
    found: list[list[Placed]] = []
    done = 0
    for at in range(len(rows) - 1 if depth < _MAX_DEPTH else 0):
        shared = [
            one for one in _later_labels(rows[at]) for other in _later_labels(rows[at + 1]) if abs(one - other) < 3
        ]
        if at < done or not shared:
            continue
        gutter, start, end = shared[0] - 4, at, at + 2
        while start > done and _is_parted(rows[start - 1], rows[start], gutter, len(rows[start - 1]) > 1):
            start -= 1
        while end < len(rows) and _is_parted(rows[end], rows[end - 1], gutter, _is_label(rows[end][0])):
            end += 1
        both = [item for row in rows[start:end] for item in row]
        found += [[item for row in rows[done:start] for item in row], [item for item in both if item.left < gutter]]
        found += side_by_side([item for item in both if item.left >= gutter], depth + 1)
        done = end
    return [*filter(None, found), [item for row in rows[done:] for item in row]] if found else [items]


def _is_label(item: Placed) -> bool:
    return isinstance(item, Text) and bool(LABELLED.match(item.text))


def _later_labels(row: list[Placed]) -> list[float]:
    return [item.left for item in row[1:20] if _is_label(item)] if _is_label(row[0]) else []


def _is_parted(row: list[Placed], neighbour: list[Placed], gutter: float, fits: bool) -> bool:
    """Whether a row beside the blocks is more of them."""
    is_near = abs(row[0].middle - neighbour[0].middle) < 3 * row[0].height
    is_clear = all(isinstance(item, Text) and not item.left < gutter < item.right for item in row)
    return is_near and is_clear and (fits or any(gutter <= item.left < gutter + 8 for item in row))
