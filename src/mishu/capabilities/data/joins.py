"""How a source's tables relate: the joins between them, and which are whose parents."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from mishu.capabilities.data.database import Link, TableSchema
from mishu.capabilities.data.dictionary import Dictionary, Join, Table, column_of, table_of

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


Setting = Literal["roles", "rows"]
SETTINGS: tuple[Setting, ...] = ("roles", "rows")


class Lineage:
    """A table takes each of `roles` and `rows` from its parents, unless it states that setting itself."""

    def __init__(self, dictionary: Dictionary, shapes: Mapping[str, TableSchema], keys: Sequence[Link] = ()) -> None:
        self._dictionary = dictionary
        self._links: dict[str, dict[object, Link]] = {}
        for link in (*keys, *(one for join in dictionary.joins for one in _links_of(join, shapes, keys))):
            self._links.setdefault(link.child, {}).setdefault(_identity(link), link)

    def ancestry(self, name: str, setting: Setting, avoiding: Sequence[str] = ()) -> list[str]:
        """The table and its ancestors, as far as the nearest that state the setting."""
        found = [name]
        for one in found:
            parents = dict.fromkeys(link.parent for link in self._followed(one, setting))
            found += [parent for parent in parents if parent not in found and parent not in avoiding]
        return found

    def origins(self, name: str, setting: Setting, avoiding: Sequence[str] = ()) -> list[str]:
        """The tables whose own setting holds for this one: itself, or some of its ancestors."""
        tables = self._dictionary.tables
        return [one for one in self.ancestry(name, setting, avoiding) if states(tables.get(one), setting)]

    def parents(self, path: Sequence[str]) -> list[Link]:
        """The links by which a row rule comes down to the last table of a way up, which never turns back on itself."""
        links = [
            link
            for link in self._followed(path[-1], "rows")
            if link.parent not in path and self.origins(link.parent, "rows", avoiding=path)
        ]
        # A view that is joined to its table follows it row by row.
        keyed = {link.parent for link in links if link.columns}
        return [link for link in links if link.columns or link.parent not in keyed]

    def _followed(self, name: str, setting: Setting) -> list[Link]:
        return [] if states(self._dictionary.tables.get(name), setting) else [*self._links.get(name, {}).values()]


def states(table: Table | None, setting: Setting) -> bool:
    return table is not None and (bool(table.roles) if setting == "roles" else table.rows is not None)


def child_ends(join: Join) -> list[tuple[list[str], list[str]]]:
    """Each way in which the join may lead from a child to its parent."""
    ways = [(join.from_, join.to)] * join.cardinality.endswith("one")
    return ways + [(join.to, join.from_)] * join.cardinality.startswith("one")


def _links_of(join: Join, shapes: Mapping[str, TableSchema], keys: Sequence[Link]) -> Iterator[Link]:
    """In a one-to-one join, a foreign key or else a primary key tells the parent. With neither, each end is one."""
    links = []
    for own, theirs in child_ends(join):
        child, parent = shapes[table_of(own[0])], shapes[table_of(theirs[0])]
        columns = [tuple(shape.column(column_of(c)) for c in end) for shape, end in ((child, own), (parent, theirs))]
        links.append(Link(table_of(own[0]), columns[0], table_of(theirs[0]), columns[1], parent.name, parent.schema))
    enforced = [link for link in links if _identity(link) in map(_identity, keys)]
    keyed = [link for link in links if set(link.parent_columns) == set(shapes[link.parent].primary)]
    yield from enforced or keyed or links


def _identity(link: Link) -> object:
    pairs = zip(link.columns, link.parent_columns, strict=True)
    return link.child, link.parent, frozenset((own.casefold(), theirs.casefold()) for own, theirs in pairs)
