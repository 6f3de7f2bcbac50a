"""Search beside SQLite: an exact scan of a copy in memory, which each query first brings up to date."""

import threading
from collections import OrderedDict
from collections.abc import Sequence

import numpy as np
import sqlalchemy as sa

from mishu.search.backend import Candidates, Partition, Query, statistics_of
from mishu.search.bm25 import Floats, Ints
from mishu.search.rows import quantise
from mishu.search.segment import MAX_ROWS, Segment
from mishu.store.tables import entries

_MAX_COPIES = 2000


class _Copy:
    """One partition."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._embedder = ""
        self._width = 0
        self._version = 0
        self._segments: list[Segment] = []

    def current(self, connection: sa.Connection, partition: Partition, query: Query) -> list[Segment]:
        with self._lock:
            if query.vector is not None and query.embedder != self._embedder:
                self._embedder, self._width, self._version, self._segments = query.embedder, len(query.vector), 0, []
            if self._version < partition.version:
                self._refresh(connection, partition)
            return list(self._segments)

    def _refresh(self, connection: sa.Connection, partition: Partition) -> None:
        own = entries.c.partition_id == partition.id
        columns = (entries.c.id, entries.c.length, entries.c.terms, entries.c.embedder, entries.c.vector)
        changed = connection.execute(sa.select(*columns).where(own, entries.c.version > self._version))
        for batch in changed.partitions(MAX_ROWS // 4):
            new = Segment.of(batch, self._embedder, self._width)
            for old in self._segments if self._version else ():
                old.alive &= ~np.isin(old.ids, new.ids)
            self._segments.append(new)
            self._merge()
        if sum(segment.size for segment in self._segments) != partition.size:  # some were deleted
            remaining = np.fromiter(connection.scalars(sa.select(entries.c.id).where(own)), np.int64)
            for segment in self._segments:
                segment.alive &= np.isin(segment.ids, remaining)
        self._segments = [
            Segment.merge(segment) if segment.size * 2 < len(segment.ids) else segment
            for segment in self._segments
            if segment.size
        ]
        self._version = partition.version

    def _merge(self) -> None:
        """Segments double in size, so there are few and each row is copied only a few times."""
        while len(self._segments) > 1:
            older, newer = (segment.size for segment in self._segments[-2:])
            if newer * 2 <= older or older + newer > MAX_ROWS:
                return
            self._segments[-2:] = [Segment.merge(*self._segments[-2:])]


class EmbeddedBackend:
    def __init__(self) -> None:
        self._copies: OrderedDict[int, _Copy] = OrderedDict()
        self._lock = threading.Lock()

    def candidates(self, connection: sa.Connection, partitions: Sequence[Partition], query: Query) -> Candidates:
        segments = [
            segment
            for partition in partitions
            for segment in self._copy(partition.id).current(connection, partition, query)
        ]
        postings = [segment.postings(query.terms) for segment in segments]
        frequencies = np.zeros(len(query.terms), np.int64)
        for which, _, _ in postings:
            frequencies += np.bincount(which, minlength=len(query.terms))
        statistics = statistics_of(partitions, query.terms, frequencies)
        scored = [segment.by_keywords(own, statistics) for segment, own in zip(segments, postings, strict=True)]
        ids = _best(scored, query.limit)
        if query.vector is not None:
            ids |= _best([segment.by_vector(quantise(query.vector)) for segment in segments], query.limit)
        return Candidates(ids, statistics)

    def _copy(self, partition_id: int) -> _Copy:
        with self._lock:
            copy = self._copies.setdefault(partition_id, _Copy())
            self._copies.move_to_end(partition_id)
            if len(self._copies) > _MAX_COPIES:
                self._copies.popitem(last=False)
            return copy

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
