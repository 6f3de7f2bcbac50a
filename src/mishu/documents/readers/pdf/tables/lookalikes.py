"""Tells a table from the other things that line up."""

import re
from collections.abc import Callable
from itertools import pairwise
from statistics import median

from mishu.documents.readers.pdf.tables.cells import is_quantity, is_value
from mishu.documents.readers.pdf.tables.columns import Columns
from mishu.documents.readers.pdf.tables.phrases import BULLETS, Line, Phrase, is_wordy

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
