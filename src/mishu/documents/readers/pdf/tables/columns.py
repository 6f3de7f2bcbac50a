"""The columns of a table without upright rules, from where its text stands."""

from dataclasses import dataclass, field
from itertools import pairwise

from mishu.documents.readers.pdf.lines import Placed
from mishu.documents.readers.pdf.tables.cells import is_value
from mishu.documents.readers.pdf.tables.phrases import Line, Phrase, phrase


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
                if (wide or (is_value(words[at - 1].text) and is_value(words[at].text))) and self.span(before)[
                    -1
                ] < self.span(after)[0]:
                    found.append(before)
                    start = at
            found.append(phrase(words[start:], part.led) if start else part)
        return found

    def _add(self, part: Phrase, line: int) -> None:
        met = [self._columns[at] for at in self.touched(part)]
        if any(one.lines & other.lines for one, other in pairwise(met)):
            return
        column = _Column(part.left, part.right, {line})
        for other in met:
            column.absorb(other)
            self._columns.remove(other)
        self._columns = sorted([*self._columns, column], key=lambda column: column.left)
