"""Search beside SQLite: an exact scan of a copy in memory, which each query first brings up to date."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Sequence

import numpy as np
import sqlalchemy as sa

from mishu.search.backend import BackendQuery, Candidates, Partition, rarest, select_entries, statistics_of
from mishu.search.bm25 import Floats, Ints, Statistics
from mishu.search.ranking import ACROSS_LANGUAGES, TRANSLATED
from mishu.search.segment import MAX_ROWS, Describe, Scan, Segment
from mishu.search.writes import quantise
from mishu.store.tables import entries, partitions

_MAX_COPIES = 2000
_LARGE = 500
_COLUMNS = ("id", "length", "terms", "embedder", "vector")
_CHANGED = (entries.c.partition_id == sa.bindparam("partition"), entries.c.version > sa.bindparam("after"))
_PLAIN = select_entries(*_COLUMNS).where(*_CHANGED)
_DESCRIBED = select_entries(*_COLUMNS, "owner", "details").where(*_CHANGED)


class _Copy:
    """One partition."""

    def __init__(self, describe: Describe | None) -> None:
        self.scans: dict[tuple[int, ...], tuple[object, Scan]] = {}
        self._describe = describe
        self._lock = threading.Lock()
        self._embedder = ""
        self._width = 0
        self._version = 0
        self._segments: list[Segment] = []

    def current(self, connection: sa.Connection, partition: Partition, embedder: str) -> list[Segment]:
        with self._lock:
            if embedder and embedder != self._embedder:
                self._embedder, self._version, self._segments = embedder, 0, []
                self._width = int(embedder.rpartition("/")[2])
            if self._version < partition.version:
                self._refresh(connection, partition)
            return list(self._segments)

    def _refresh(self, connection: sa.Connection, partition: Partition) -> None:
        columns = _DESCRIBED if self._describe else _PLAIN
        changed = connection.execute(
            columns, {"partition": partition.id, "after": self._version, "embedder": self._embedder}
        )
        for batch in changed.partitions(MAX_ROWS // 4):
            new = Segment.of(batch, self._embedder, self._width, self._describe)
            for old in self._segments if self._version else ():
                old.alive &= ~np.isin(old.ids, new.ids)
            self._segments.append(new)
            self._merge()
        if sum(segment.size for segment in self._segments) != partition.size:  # some were deleted
            own = entries.c.partition_id == partition.id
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


class PartitionCache:
    """Partitions copied into memory. Each use first updates the copy, and those used least lately are let go."""

    def __init__(self, describe: Describe | None = None) -> None:
        self._describe = describe
        self._copies: OrderedDict[int, _Copy] = OrderedDict()
        self._lock = threading.Lock()

    def segments(self, connection: sa.Connection, partitions: Sequence[Partition], embedder: str) -> list[Segment]:
        if any(one.size > _LARGE and one.id not in self._copies for one in partitions):
            self._drop_emptied(connection)
        return [
            one for partition in partitions for one in self._copy(partition.id).current(connection, partition, embedder)
        ]

    def kept(self, partitions: Sequence[Partition], embedder: str) -> Scan | None:
        """The last scan of these partitions, if none has changed since."""
        last = self._copy(partitions[-1].id).scans.get(tuple(partition.id for partition in partitions))
        return last[1] if last and last[0] == (tuple(partitions), embedder) else None

    def scan(self, connection: sa.Connection, partitions: Sequence[Partition], embedder: str) -> Scan | None:
        if last := self.kept(partitions, embedder):
            return last
        if not (segments := self.segments(connection, partitions, embedder)):
            return None
        scan = Scan(partitions, segments, embedder)
        self._copy(partitions[-1].id).scans[tuple(one.id for one in partitions)] = ((tuple(partitions), embedder), scan)
        return scan

    def drop_scans(self, which: Callable[[Scan], bool]) -> None:
        with self._lock:
            for copy in self._copies.values():
                copy.scans = {key: last for key, last in copy.scans.items() if not which(last[1])}

    def _drop_emptied(self, connection: sa.Connection) -> None:
        """Each version of a large document has a partition of its own."""
        with self._lock:
            held = list(self._copies)
        remaining = set(
            connection.scalars(sa.select(partitions.c.id).where(partitions.c.id.in_(held), partitions.c.size > 0))
        )
        with self._lock:
            for id in set(held) - remaining:
                self._copies.pop(id, None)

    def _copy(self, partition_id: int) -> _Copy:
        with self._lock:
            copy = self._copies.get(partition_id) or self._copies.setdefault(partition_id, _Copy(self._describe))
            self._copies.move_to_end(partition_id)
            if len(self._copies) > _MAX_COPIES:
                self._copies.popitem(last=False)
            return copy


_SHORTLIST = 20


class EmbeddedBackend:
    def __init__(self) -> None:
        self._copies = PartitionCache()

    def candidates(self, connection: sa.Connection, partitions: Sequence[Partition], query: BackendQuery) -> Candidates:
        segments = self._copies.segments(connection, partitions, query.embedder)
        frequencies = sum(
            (segment.frequencies(query.terms) for segment in segments), np.zeros(len(query.terms), np.int64)
        )
        statistics = statistics_of(partitions, query.terms, frequencies)
        allowed = [(one, rows) for one in segments if len(rows := np.flatnonzero(one.having(query.tags)))]
        ids = np.concatenate([np.zeros(0, np.int64), *(segment.ids[rows] for segment, rows in allowed)])
        if not allowed or (len(ids) <= query.limit and query.tags):
            return Candidates(set(ids.tolist()), statistics)
        telling = statistics.only(rarest(statistics, len(ids)))
        keywords = np.concatenate([segment.by_keywords(telling, rows) for segment, rows in allowed])
        best = [_best(ids, keywords, query.limit, 0)]
        if query.vector is not None:
            vector = quantise(query.vector)
            meaning = np.concatenate([segment.by_vector(vector, rows) for segment, rows in allowed])
            # What is fair by both measures may be among the best by neither. Common terms count only for a shortlist.
            weight, share = query.vector_weight, (1 - query.vector_weight) / max(statistics.rarity.sum(), 1e-9)
            across = np.concatenate([segment.chinese[rows] for segment, rows in allowed]) != query.chinese
            rest = (
                weight * query.calibration.scale.similarity(meaning)
                + np.float32((1 - weight) * ACROSS_LANGUAGES + weight * TRANSLATED) * across
            )
            near = np.sort(_best(ids, rest + share * keywords, _SHORTLIST * query.limit, -np.inf))
            fused = rest[near] + share * _keywords_at(allowed, near, statistics)
            best += [near[_best(ids[near], fused, query.limit, -np.inf)]]
            best += [_best(ids, meaning, query.limit, -1)]
        return Candidates(set(ids[np.concatenate(best)].tolist()), statistics)

    def added(self, connection: sa.Connection, partition: Partition, entries: Sequence[tuple[int, int, bytes]]) -> None:
        """The next query reads it from `entries`."""

    def embedded(self, connection: sa.Connection, partition_id: int, embedder: str, vectors: dict[int, bytes]) -> None:
        """The next query reads it from `entries`."""

    def removed(self, connection: sa.Connection, partition_id: int, entries: Sequence[tuple[int, bytes]]) -> None:
        """The next query notices it from the partition's size."""

    def warm(self, connection: sa.Connection, partition_id: int, embedder: str) -> None:
        found = connection.execute(partitions.select().where(partitions.c.id == partition_id))
        self._copies.segments(connection, [Partition(p.id, p.version, p.size, p.length) for p in found], embedder)


def _best(ids: Ints, scores: Floats, limit: int, floor: float) -> Ints:
    """The places of the highest scores above `floor`. The newest wins a tie."""
    sample = scores[:: max(1, len(scores) // (100 * limit))]  # its best give a bar that few of the rest pass
    sample = sample[sample > floor]
    bar = np.partition(sample, -limit)[-limit] if len(sample) > limit else floor
    near = np.flatnonzero(scores >= bar if bar > floor else scores > floor)
    if len(near) > limit:
        near = near[scores[near] >= np.partition(scores[near], -limit)[-limit]]
    return near[np.lexsort((ids[near], scores[near]))[-limit:]]


def _keywords_at(allowed: Sequence[tuple[Segment, Ints]], places: Ints, statistics: Statistics) -> Floats:
    scores, first = list[Floats]([np.zeros(0)]), 0
    for segment, rows in allowed:
        own = places[(places >= first) & (places < first + len(rows))] - first
        scores += [segment.by_keywords(statistics, rows[own])] if len(own) else []
        first += len(rows)
    return np.concatenate(scores)
