"""The columns of a table without upright rules, from where its text stands."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from mishu.documents.blocks import TICKED, UNSPACED, UNTICKED
from mishu.documents.readers.pdf.lines import Placed, Text, joined, rows_of
from mishu.documents.readers.pdf.tables.cells import is_value

BULLETS = "•●○■□◆▪◦‣➢►❖"
TICK_BOXES = {TICKED, UNTICKED, "☒"}
_PREFIXES = {*BULLETS, "€"}
_CURRENCIES = {*"$¥￥£"}


@dataclass(slots=True, eq=False)
class Phrase(Text):
    words: Sequence[Text]
    led: bool
    """Whether a row of dots follows it."""


Line = list[Phrase]


def phrase(words: Sequence[Text], led: bool = False) -> Phrase:
    whole = joined(words)
    return Phrase(whole.left, whole.top, whole.right, whole.bottom, whole.text, whole.size, whole.bold, words, led)


def phrases(characters: list[Text]) -> list[Phrase]:
    found = []
    for row in rows_of(_words(characters)):
        group: list[Text] = []
        stretched = _stretched(row)
        # Accounts set a currency sign at the left of its column, which may be nearer to the figure before it.
        signs = {at for at, pair in enumerate(pairwise(row)) if pair[0].text in _CURRENCIES and is_value(pair[1].text)}
        for at, (word, is_dots) in enumerate(zip(row, _leaders(row), strict=True)):
            follows_figure = at in signs and at > 1 and is_value(row[at - 1].text) and len(group) < 3
            is_bound = at in stretched or (at - 1 in signs and len(group) == 1)
            if group and (is_dots or follows_figure or (not is_bound and _apart(group, word))):
                found.append(phrase(group, is_dots))
                group = []
            if not is_dots and not (group and word.text == group[-1].text and word.left < group[-1].centre):
                group.append(word)
        if group:
            found.append(phrase(group))
    return found


def is_wordy(text: Text) -> bool:
    return text.width >= 12 * text.size and (text.text.count(" ") >= 3 or len(UNSPACED.findall(text.text)) >= 10)


def paragraphs_among(found: list[Phrase]) -> list[list[Phrase]]:
    """Stacks of long lines that run on from one to the next."""
    stacks: list[list[Phrase]] = []
    for line in sorted(found, key=lambda line: line.top):
        above = next((stack for stack in reversed(stacks[-12:]) if _runs_into(stack[-1], line)), None)
        if above:
            above.append(line)
        elif is_wordy(line):
            stacks.append([line])
    return [stack for stack in stacks if len(stack) >= 3 and _flows(stack)]


def _runs_into(above: Phrase, line: Phrase) -> bool:
    close = above.middle < line.top < above.bottom + line.size and abs(above.left - line.left) < 2.6 * line.size
    return close and is_wordy(above) and (is_wordy(line) or line.text[0].islower() or line.text[-1] in ".。")


def _flows(stack: list[Phrase]) -> bool:
    right = max(line.right for line in stack)
    broken = sum(
        below.text[0].islower() or bool(UNSPACED.match(above.text[-1]) and right - above.right < above.size)
        for above, below in pairwise(stack)
    )
    return broken >= 0.4 * len(stack)


def _words(characters: list[Text]) -> Iterator[Text]:
    word: list[Text] = []
    for character in characters:
        is_inked = not character.text.isspace()
        if word and not (is_inked and _touches(word[-1], character)):
            yield joined(word)
            word = []
        if is_inked:
            word.append(character)
    if word:
        yield joined(word)


def _touches(last: Text, character: Text) -> bool:
    level = character.top == last.top or abs(character.middle - last.middle) < 0.5 * max(last.size, character.size)
    return level and character.left >= last.left and character.left - last.right < 0.15 * last.size


def _leaders(row: list[Text]) -> list[bool]:
    """Which words are dots that lead the eye. They may be drawn one by one."""
    marks = "".join("." if not word.text.strip(".·…") else "w" for word in row)
    marks = re.sub(r"\.{3,}", lambda run: "L" * len(run[0]), marks)
    return [mark == "L" or (mark == "." and len(word.text) > 3) for mark, word in zip(marks, row, strict=True)]


def _stretched(row: list[Text]) -> set[int]:
    """The words that follow a space which was widened to fill the line. Such spaces are all alike."""
    found: set[int] = set()
    spaces = [(after.left - before.right) / after.size for before, after in pairwise(row)]
    for at in range(len(row) - 3):
        gaps = spaces[at : at + 3]
        if 0.45 < max(gaps) < min(3, min(gaps) + 0.08) and sum(word.text[0].islower() for word in row[at : at + 4]) > 1:
            found.update(range(at + 1, at + 4))
    return found


def _apart(group: list[Text], word: Text) -> bool:
    last = group[-1]
    gap = (word.left - last.right) / max(word.size, last.size)
    if len(group) == 1 and last.text in TICK_BOXES:
        return gap > 2 or word.text in TICK_BOXES
    if len(group) == 1 and (last.text in _PREFIXES or last.text in _CURRENCIES):
        return gap > 6
    return gap > (0.45 if is_value(last.text) and is_value(word.text) and len(group) == 1 else 0.75)


@dataclass
class _Column:
    left: float
    right: float
    lines: set[int] = field(default_factory=set)

    def absorb(self, other: "_Column") -> None:
        self.left, self.right = min(self.left, other.left), max(self.right, other.right)
        self.lines |= other.lines


class Columns:
    def __init__(self, header: list[Line], body: list[Line]) -> None:
        self._columns: list[_Column] = []
        parts = [(part, index) for index, line in enumerate(body) if len(line) > 1 for part in line]
        # Narrowest first, so that the columns exist before a cell that spans them could fuse them.
        for part, index in sorted(parts, key=lambda pair: pair[0].width):
            self._add(part, index)
        self._reach(header[-1] if header else [])
        for part in header[-1] if header else []:
            if len(under := self.touched(part)) == 1:
                self._columns[under[0]].lines.add(-1)
            elif not under:
                self._add(part, -1)
        # Neighbours that never share a line are one column, set partly to the left and partly to the right.
        while pairs := [(a, b) for a, b in pairwise(self._columns) if not a.lines & b.lines]:
            one, other = min(pairs, key=lambda pair: pair[1].left - pair[0].right)
            one.absorb(other)
            self._columns.remove(other)

    def __len__(self) -> int:
        return len(self._columns)

    def edges(self) -> list[float]:
        inner = [(one.right + other.left) / 2 for one, other in pairwise(self._columns)]
        return [self._columns[0].left, *inner, self._columns[-1].right]

    def centre(self, span: range) -> float:
        return (self._columns[span[0]].left + self._columns[span[-1]].right) / 2

    def touched(self, part: Placed) -> list[int]:
        return [at for at, column in enumerate(self._columns) if column.left < part.right and part.left < column.right]

    def span(self, part: Placed) -> range:
        """The columns that something stands in, or else the nearest."""
        found = self.touched(part) or [
            min(
                range(len(self)),
                key=lambda at: max(self._columns[at].left - part.right, part.left - self._columns[at].right),
            )
        ]
        return range(found[0], found[-1] + 1)

    def stacks(self, lines: list[Line]) -> list[list[Phrase]]:
        """For each column, the phrases that lie in it alone."""
        stacks: list[list[Phrase]] = [[] for _ in self._columns]
        for part in (part for line in lines for part in line):
            if len(span := self.span(part)) == 1:
                stacks[span[0]].append(part)
        return stacks

    def cut(self, line: Line) -> Line:
        """Parts the cells that stand so close that they were taken for one phrase."""
        found = []
        for part in line:
            start, words = 0, part.words
            gaps = [after.left - before.right for before, after in pairwise(words)]
            for at, gap in enumerate(gaps if len(self.touched(part)) > 1 else [], 1):
                before, after = phrase(words[start:at]), phrase(words[at:])
                wide = gap > max(0.36 * part.size, 1.3 * min(gaps) if len(gaps) > 1 else 0)
                if words[at - 1].text in _CURRENCIES:
                    continue
                if (wide or (is_value(words[at - 1].text) and is_value(words[at].text))) and self.span(before)[
                    -1
                ] < self.span(after)[0]:
                    found.append(before)
                    start = at
            found.append(phrase(words[start:], part.led) if start else part)
        return found

    def _reach(self, names: Line) -> None:
        """A spreadsheet sets names to the left and figures to the right, so a name may be nearer the column before."""
        if len(names) < 2 or len(self) - len(names) not in (0, 1):
            return
        named = list(zip(names[::-1], self._columns[::-1], strict=False))[: len(self) - 1]
        before = self._columns[-2::-1]
        if all(last.right <= name.left < own.right for (name, own), last in zip(named, before, strict=True)):
            for name, own in named:
                own.left = own.left if self.touched(name) else name.left

    def _add(self, part: Phrase, line: int) -> None:
        met = [self._columns[at] for at in self.touched(part)]
        if any(one.lines & other.lines for one, other in pairwise(met)):
            return
        column = _Column(part.left, part.right, {line})
        for other in met:
            column.absorb(other)
            self._columns.remove(other)
        self._columns = sorted([*self._columns, column], key=lambda column: column.left)
