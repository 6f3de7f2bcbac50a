"""What finds candidates. Scoring them is shared, so both databases rank alike."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
import sqlalchemy as sa

from mishu.models import Vectors
from mishu.search.bm25 import Ints, Statistics

_ROWS_TO_SCORE = 2000
_FURTHER = 80


@dataclass(frozen=True)
class Partition:
    id: int
    version: int
    size: int
    length: int


@dataclass(frozen=True)
class Query:
    terms: Ints
    vector: Vectors | None
    embedder: str
    limit: int
    chinese: bool
    tags: Sequence[Ints] = ()
    vector_weight: float = 0.5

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
    def candidates(self, connection: sa.Connection, partitions: Sequence[Partition], query: Query) -> Candidates:
        """The best `limit` entries by keywords, and as many by vector. It may add others."""

    def added(self, connection: sa.Connection, partition: Partition, entries: Sequence[tuple[int, int, bytes]]) -> None:
        """Takes each entry's id, length and packed terms."""

    def embedded(
        self, connection: sa.Connection, partition_id: int, embedder: str, vectors: dict[int, bytes]
    ) -> None: ...

    def removed(self, connection: sa.Connection, partition_id: int, terms: Sequence[bytes]) -> None: ...


def statistics_in(
    backend: Backend, connection: sa.Connection, partitions: Sequence[Partition], query: Query
) -> Statistics:
    """Asks under a filter that nothing passes, so that nothing is scored."""
    return backend.candidates(connection, partitions, replace(query, tags=[np.zeros(0, np.uint32)])).statistics
