"""Swapping a large document's entries at one stroke, although they are written and removed in short transactions.

Such a document has a partition to itself. While that has no tenant, no search can reach it, so its entries can be
added or removed at leisure. Giving it its tenant, or taking that away, changes one row.
"""

import secrets
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial

import sqlalchemy as sa

from mishu.core import in_bulk
from mishu.search import writes
from mishu.search.backend import Backend
from mishu.search.writes import Row
from mishu.store import Database, batches
from mishu.store.tables import entries, partitions

_BATCH = 100
_OWN = "own:"
# A hidden partition's `collection` names the worker that is filling it, or nobody once it is only to be emptied.
_HIDDEN = partitions.c.tenant == ""
_RETIRED = {"tenant": "", "collection": "", "readers": []}

SHOWN = entries.c.partition_id.not_in(sa.select(partitions.c.id).where(_HIDDEN))
"""A query that finds entries by their owner needs this condition, as it passes no check of their partition."""


@dataclass(frozen=True)
class StagedRows:
    partition_id: int
    digest: str
    size: int


class Staging:
    def __init__(self, database: Database, backend: Backend) -> None:
        self._database = database
        self._backend = backend
        self._in_use: set[str] = set()
        self._has_garbage = False

    async def stage(self, rows: Sequence[Row]) -> StagedRows:
        """`release` the result in the end, whether or not it has been shown."""
        self._in_use.add(digest := _OWN + secrets.token_hex(16))
        new = {**_RETIRED, "collection": self._database.worker, "digest": digest, "version": 0, "size": 0, "length": 0}
        create = partitions.insert().values(new).returning(partitions.c.id)
        try:
            with in_bulk():
                id = await self._database.write(lambda connection: connection.execute(create).scalar_one())
                for batch in batches(rows, _BATCH):
                    await self._database.write(partial(self._fill, partition_id=id, rows=batch))
        except BaseException:
            self._in_use.remove(digest)
            raise
        return StagedRows(id, digest, len(rows))

    def is_whole(self, connection: sa.Connection, staged: StagedRows) -> bool:
        """Its owner's deletion, or another change to it, may have taken rows away."""
        size = sa.select(partitions.c.size).where(self._held(staged.partition_id)).with_for_update()
        return bool(connection.scalar(size) == staged.size)

    def show(
        self, connection: sa.Connection, partition_id: int, tenant: str, collection: str, readers: Collection[str]
    ) -> None:
        place = {"tenant": tenant, "collection": collection, "readers": sorted(set(readers))}
        connection.execute(partitions.update().where(partitions.c.id == partition_id).values(place))

    def partition_of(self, connection: sa.Connection, owner: str) -> int | None:
        """The one that is shown, if the owner has it to itself."""
        any_entry = sa.select(entries.c.partition_id).where(entries.c.owner == owner, SHOWN).limit(1)
        own = (partitions.c.id == any_entry.scalar_subquery(), partitions.c.digest.startswith(_OWN))
        id: int | None = connection.scalar(sa.select(partitions.c.id).where(*own))
        return id

    def retire(self, connection: sa.Connection, partition_id: int) -> None:
        connection.execute(partitions.update().where(partitions.c.id == partition_id).values(_RETIRED))
        self._has_garbage = True

    def release(self, staged: StagedRows) -> None:
        self._in_use.discard(staged.digest)
        self._has_garbage = True

    async def tidy(self) -> None:
        """A `sweep`, if this process may have left something for it."""
        if self._has_garbage:
            await self.sweep()

    async def sweep(self) -> None:
        """Empties the hidden partitions that nobody is filling."""
        self._has_garbage = False
        hidden = sa.select(partitions.c.id, partitions.c.collection, partitions.c.digest).where(_HIDDEN)
        for id, worker, digest in await self._database.read(lambda connection: connection.execute(hidden).all()):
            is_own = worker == self._database.worker
            if not worker or not (digest in self._in_use if is_own else await self._database.is_alive(worker)):
                with in_bulk():
                    while await self._database.write(partial(self._empty, partition_id=id)):
                        pass

    def _held(self, partition_id: int) -> sa.ColumnElement[bool]:
        return (partitions.c.id == partition_id) & _HIDDEN & (partitions.c.collection == self._database.worker)

    def _fill(self, connection: sa.Connection, partition_id: int, rows: Sequence[Row]) -> None:
        if connection.scalar(sa.select(partitions.c.id).where(self._held(partition_id)).with_for_update()):
            writes.add_to(connection, self._backend, partition_id, rows)

    def _empty(self, connection: sa.Connection, partition_id: int) -> bool:
        """Whether there is more to remove."""
        this = (partitions.c.id == partition_id) & _HIDDEN
        if not connection.execute(partitions.update().where(this).values(_RETIRED)).rowcount:
            return False
        some = sa.select(entries.c.id).where(entries.c.partition_id == partition_id).limit(5 * _BATCH)
        if ids := connection.scalars(some).all():
            writes.remove_from(connection, self._backend, partition_id, entries.c.id.in_(ids))
        else:  # the row stays, since a batch of vectors may still be on its way to it
            connection.execute(partitions.update().where(this).values(tenant="emptied"))
        return bool(ids)
