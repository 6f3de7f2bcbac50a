"""Partitions copied into memory. Each use first brings the copy up to date."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Sequence

import numpy as np
import sqlalchemy as sa

from mishu.search.backend import Partition
from mishu.search.scan import Scan
from mishu.search.segment import MAX_ROWS, Describe, Segment
from mishu.search.stored import select_entries
from mishu.store.tables import entries

_MAX_COPIES = 2000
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


class Copies:
    """Those used least lately are let go."""

    def __init__(self, describe: Describe | None = None) -> None:
        self._describe = describe
        self._copies: OrderedDict[int, _Copy] = OrderedDict()
        self._lock = threading.Lock()

    def segments(self, connection: sa.Connection, partitions: Sequence[Partition], embedder: str) -> list[Segment]:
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
        scan = Scan(partitions, segments)
        self._copy(partitions[-1].id).scans[tuple(one.id for one in partitions)] = ((tuple(partitions), embedder), scan)
        return scan

    def drop_scans(self, which: Callable[[Scan], bool]) -> None:
        with self._lock:
            for copy in self._copies.values():
                copy.scans = {key: last for key, last in copy.scans.items() if not which(last[1])}

    def _copy(self, partition_id: int) -> _Copy:
        with self._lock:
            copy = self._copies.get(partition_id) or self._copies.setdefault(partition_id, _Copy(self._describe))
            self._copies.move_to_end(partition_id)
            if len(self._copies) > _MAX_COPIES:
                self._copies.popitem(last=False)
            return copy
