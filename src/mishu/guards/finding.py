"""What is known of one sentence while it is checked."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from mishu.guards import claims
from mishu.guards.dates import Clock, Day
from mishu.guards.figures import Figure, Reading
from mishu.guards.units import NAME

Stated = Figure | Day | Clock
Basis = tuple[int, ...]
"""The sources that something rests on, by their places."""


@dataclass
class Finding:
    """What is known of one sentence. `cited` are the sources that its markers name."""

    reading: Reading
    topic: set[str]
    cited: Sequence[int]
    is_formula: bool = False
    standing: dict[Stated, Basis] = field(default_factory=dict)
    lacking: list[Stated] = field(default_factory=list)
    only_asked: list[Stated] = field(default_factory=list)
    """Those of `standing` that nobody but the asker gave."""
    worked: list[Figure] = field(default_factory=list)

    @cached_property
    def stated(self) -> list[Stated]:
        figures = [figure for figure in self.reading.figures if claims.is_stated(figure, self.reading)]
        return [*figures, *self.reading.days, *self.reading.clocks]

    @property
    def basis(self) -> list[int]:
        return list(dict.fromkeys(at for basis in self.standing.values() for at in basis))


def is_operand(figure: Figure) -> bool:
    return not (figure.is_year or figure.unit == NAME or (figure.in_words and not figure.unit))


def is_small(one: Stated) -> bool:
    """Whether it has so few digits that count that it may well be found by chance."""
    return isinstance(one, Figure) and not one.is_year and one.number < 100 * one.grain
