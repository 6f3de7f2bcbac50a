"""What finds candidates. Scoring them is shared, so both databases rank alike."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np
import sqlalchemy as sa

from mishu.models import Calibration, Vectors
from mishu.search.bm25 import Ints, Statistics
from mishu.search.types import Scope
from mishu.store.postgres import BINARY
from mishu.store.tables import entries, partitions, spare_vectors

_ROWS_TO_SCORE = 2000
_FURTHER = 80


@dataclass(frozen=True)
class Partition:
    id: int
    version: int
    size: int
    length: int


@dataclass(frozen=True)
class BackendQuery:
    terms: Ints
    vector: Vectors | None
    embedder: str
    limit: int
    chinese: bool
    tags: Sequence[Ints] = ()
    vector_weight: float = 0.5
    calibration: Calibration = field(default_factory=Calibration)
    words: Sequence[str] = ()
    """What `terms` are the numbers of."""

    @property
    def depth(self) -> int:
        """How far to go down a list that is ranked by one measure, since what is fair by both may top neither."""
        return self.limit + _FURTHER * (self.vector is not None)


@dataclass(frozen=True)
class Candidates:
    ids: set[int]
    statistics: Statistics


def rarest(statistics: Statistics, allowed: int) -> Ints:
    """The places of the terms that choose candidates.

    Common ones cost most and say least, unless few rows are allowed.
    """
    order = np.argsort(statistics.frequencies)
    order = order[statistics.frequencies[order] > 0]
    if allowed <= _ROWS_TO_SCORE:
        return order
    fitting = np.cumsum(statistics.frequencies[order]) <= max(10 * _ROWS_TO_SCORE, statistics.size // 2)
    return order[: max(1, int(fitting.sum()))]


def statistics_of(partitions: Sequence[Partition], terms: Ints, frequencies: Ints) -> Statistics:
    size = sum(partition.size for partition in partitions)
    return Statistics(terms, frequencies, size, max(1, sum(partition.length for partition in partitions) / size))


class Backend(Protocol):
    def candidates(self, connection: sa.Connection, partitions: Sequence[Partition], query: BackendQuery) -> Candidates:
        """The best `limit` entries by keywords, and as many by vector. It may add others."""

    def added(self, connection: sa.Connection, partition: Partition, entries: Sequence[tuple[int, int, bytes]]) -> None:
        """Takes each entry's id, length and packed terms."""

    def embedded(
        self, connection: sa.Connection, partition_id: int, embedder: str, vectors: dict[int, bytes]
    ) -> None: ...

    def removed(self, connection: sa.Connection, partition_id: int, entries: Sequence[tuple[int, bytes]]) -> None:
        """Takes each entry's id and packed terms."""

    def warm(self, connection: sa.Connection, partition_id: int, embedder: str) -> None:
        """Gets ready for the first search of a large partition."""


def statistics_in(
    backend: Backend, connection: sa.Connection, partitions: Sequence[Partition], query: BackendQuery
) -> Statistics:
    """Asks under a filter that nothing passes, so that nothing is scored."""
    return backend.candidates(connection, partitions, replace(query, tags=[np.zeros(0, np.uint32)])).statistics


_PARTITIONS = (
    partitions.select()
    .where(partitions.c.tenant == sa.bindparam("tenant"))
    .where(partitions.c.collection.in_(sa.bindparam("collections", expanding=True)))
    .order_by(partitions.c.id)
)
_spares = spare_vectors.c
_WITH_SPARES = entries.outerjoin(
    spare_vectors, (_spares.entry_id == entries.c.id) & (_spares.embedder == sa.bindparam("embedder"))
)


def readable_in(connection: sa.Connection, scope: Scope) -> list[Partition]:
    rows = connection.execute(_PARTITIONS, {"tenant": scope.tenant, "collections": scope.collections})
    return [
        Partition(row.id, row.version, row.size, row.length)
        for row in rows
        if row.size and (not row.readers or set(row.readers) & set(scope.roles))
    ]


def select_entries(*names: str) -> sa.Select[Any]:
    """Its parameter `embedder` says whose vectors are wanted. An entry that has none of those shows another's."""
    return sa.select(*map(_column, names or entries.c.keys())).select_from(_WITH_SPARES)


def _column(name: str) -> sa.ColumnElement[Any]:
    if name not in _spares:
        return entries.c[name]
    return sa.case((_spares.entry_id.is_(None), entries.c[name]), else_=_spares[name]).label(name)


_BY_ID = select_entries().where(entries.c.id.in_(sa.bindparam("ids", expanding=True)))
# One statement for any number of ids, which PostgreSQL and its driver then need not parse again.
_BY_ARRAY = select_entries().where(sa.text("entries.id = ANY(CAST(:ids AS bigint[]))")).execution_options(**BINARY)


def read_entries(connection: sa.Connection, ids: Collection[int], embedder: str = "") -> Sequence[Any]:
    statement = _BY_ID if connection.dialect.name == "sqlite" else _BY_ARRAY
    return connection.execute(statement, {"ids": list(ids), "embedder": embedder}).all()


def foreign(embedder: str) -> sa.ColumnElement[bool]:
    """The entries that hold another embedder's vector. Unlike `!=`, two ranges can use the index."""
    return ((entries.c.embedder > "") & (entries.c.embedder < embedder)) | (entries.c.embedder > embedder)


def lacking(embedder: str) -> sa.ColumnElement[bool]:
    spare = sa.exists().where(_spares.entry_id == entries.c.id, _spares.embedder == embedder)
    return (entries.c.embedder != embedder) & ~spare
