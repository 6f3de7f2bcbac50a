"""The way from one table to another along the declared joins."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from mishu.analytics.dictionary import Dictionary, table_of

_LONGEST = 6
_WIDEST = 5000


@dataclass(frozen=True)
class Step:
    """Both ends as `table.column`. A step that `fans_out` may find several rows for one."""

    here: tuple[str, ...]
    there: tuple[str, ...]
    fans_out: bool

    @property
    def table(self) -> str:
        return table_of(self.there[0])


Path = tuple[Step, ...]


def paths(dictionary: Dictionary, start: str, end: str, via: Sequence[str] = ()) -> list[Path]:
    """The shortest ways that use every key in `via`. One that never fans out is better than any that does."""
    steps = list(_steps(dictionary))
    for allowed in ([step for step in steps if not step.fans_out], steps):
        level: list[Path] = [()]
        for _ in range(_LONGEST + 1):
            if found := [path for path in level if _end(path, start) == end and _uses(path, via)]:
                return found
            level = [
                (*path, step)
                for path in level[:_WIDEST]
                for step in allowed
                if table_of(step.here[0]) == _end(path, start) and _goes_on(path, step, start)
            ]
    return []


def _steps(dictionary: Dictionary) -> Iterator[Step]:
    for join in dictionary.joins:
        yield Step(tuple(join.from_), tuple(join.to), join.cardinality.endswith("many"))
        yield Step(tuple(join.to), tuple(join.from_), join.cardinality.startswith("many"))


def _end(path: Path, start: str) -> str:
    return path[-1].table if path else start


def _uses(path: Path, via: Sequence[str]) -> bool:
    return set(via) <= {end[0] for step in path for end in (step.here, step.there)}


def _goes_on(path: Path, step: Step, start: str) -> bool:
    """Never back to a table, except by its key to itself."""
    if step.table == table_of(step.here[0]):
        return all({step.here, step.there} != {earlier.here, earlier.there} for earlier in path)
    return step.table not in {start, *(earlier.table for earlier in path)}
