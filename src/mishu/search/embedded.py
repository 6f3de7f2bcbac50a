"""Search beside SQLite: an exact scan of a copy in memory, which each query first brings up to date."""

from collections.abc import Sequence

import numpy as np
import sqlalchemy as sa

from mishu.search.backend import Candidates, Partition, Query, rarest, statistics_of
from mishu.search.bm25 import Floats, Ints
from mishu.search.copies import Copies
from mishu.search.rows import quantise


class EmbeddedBackend:
    def __init__(self) -> None:
        self._copies = Copies()

    def candidates(self, connection: sa.Connection, partitions: Sequence[Partition], query: Query) -> Candidates:
        segments = self._copies.segments(connection, partitions, query.embedder)
        frequencies = sum(
            (segment.frequencies(query.terms) for segment in segments), np.zeros(len(query.terms), np.int64)
        )
        statistics = statistics_of(partitions, query.terms, frequencies)
        allowed = [(segment, segment.having(query.tags)) for segment in segments]
        count = sum(int(np.count_nonzero(mask)) for _, mask in allowed)
        if count <= query.limit and query.tags:
            return Candidates({int(id) for segment, mask in allowed for id in segment.ids[mask]}, statistics)
        telling = statistics.only(rarest(statistics, count))
        ids = _best([segment.by_keywords(telling, mask) for segment, mask in allowed], query.limit)
        if query.vector is not None:
            ids |= _best([segment.by_vector(quantise(query.vector), mask) for segment, mask in allowed], query.limit)
        return Candidates(ids, statistics)

    def added(self, connection: sa.Connection, partition: Partition, entries: Sequence[tuple[int, int, bytes]]) -> None:
        """The next query reads it from `entries`."""

    def embedded(self, connection: sa.Connection, partition_id: int, embedder: str, vectors: dict[int, bytes]) -> None:
        """The next query reads it from `entries`."""

    def removed(self, connection: sa.Connection, partition_id: int, terms: Sequence[bytes]) -> None:
        """The next query notices it from the partition's size."""


def _best(scored: list[tuple[Ints, Floats]], limit: int) -> set[int]:
    if not scored:
        return set()
    ids, scores = (np.concatenate(part) for part in zip(*scored, strict=True))
    if len(ids) > limit:
        near = scores >= np.partition(scores, -limit)[-limit]
        ids = ids[near][np.lexsort((ids[near], scores[near]))[-limit:]]  # the newest wins a tie
    return set(ids.tolist())
