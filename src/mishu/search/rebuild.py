"""Making every index again from the entries' text, and dropping what is no longer used, while servers go on.

Each step is a short transaction that also moves a cursor, so after a kill the work goes on where it stopped.
"""

import asyncio
from collections.abc import Callable, Sequence
from functools import partial
from itertools import groupby
from typing import Any

import sqlalchemy as sa

from mishu.core import Conflict
from mishu.models import Embedder
from mishu.search import feeds, postgres, postings, writes
from mishu.search.backend import Backend, foreign, lacking
from mishu.search.backfill import Backfill
from mishu.search.engines import Feeder
from mishu.search.feeds import Feed, Key
from mishu.search.postgres_upkeep import UNPOSTED, PostgresUpkeep
from mishu.search.types import Passage
from mishu.search.writes import row_of
from mishu.store import Database, tables
from mishu.store.tables import entries, entry_terms, entry_vectors, partitions, spare_vectors

Report = Callable[[str, int, int], None]
"""Takes a stage's name, how much of it is done, and how much there is."""

_BATCH = 200
_WAIT_SECONDS = 0.2
_MARK = Key("reindex")


class Rebuild:
    def __init__(
        self,
        database: Database,
        backend: Backend,
        embedder: Embedder | None,
        backfill: Backfill | None,
        feeder: Feeder | None,
        upkeep: PostgresUpkeep | None,
    ) -> None:
        self._database = database
        self._backend = backend
        self._embedder = embedder
        self._backfill = backfill
        self._feeder = feeder
        self._upkeep = upkeep

    async def run(self, report: Report) -> None:
        """Raises if the embedder or an engine is down, and can then be run again."""
        keys = await self._keys()
        mark = await self._begin([key for key in keys if key.place])
        try:
            await self._terms(mark, report)
            await self._catch_up(report)
            if self._upkeep and self._embedder:
                await self._upkeep.build(await self._embedder.identity())
            await self._database.write(partial(feeds.drop, feed_id=mark.id))
        finally:
            leave = tables.feeds.update().where(tables.feeds.c.id == mark.id).values(worker=None)
            await self._database.write(lambda connection: connection.execute(leave))

    async def unused(self) -> list[Feed]:
        """The embedders and engines that are still kept up, although these settings do not name them."""
        keys = [*await self._keys(), _MARK, UNPOSTED]
        found = [feed for feed in await self._database.read(feeds.every) if feeds.key_of(feed) not in keys]
        # With no embedder there is none to prefer.
        return [feed for feed in found if self._embedder or feed.kind != "embedder"]

    async def prune(self, report: Report) -> list[Feed]:
        """Keeps only what these settings use. Gives the indexes that are left in engines which they do not name."""
        unused, used = await self.unused(), await feeds.in_use(self._database)
        if busy := [feed for feed in unused if feeds.key_of(feed) in used]:
            raise Conflict(
                f"A running process still searches with {busy[0].place or 'another embedder'}. Restart every server "
                "and worker with these settings, and then prune."
            )
        await self._catch_up(report)
        left = []
        for feed in unused:
            if self._feeder and feed.place and await self._feeder.drop(feed):
                continue
            await self._database.write(partial(feeds.drop, feed_id=feed.id))
            left += [feed] if feed.place else []
        if self._embedder:
            identity, done = await self._embedder.identity(), 0
            total = await self._count(foreign(identity))
            if self._upkeep:
                await self._upkeep.keep_only(identity)
            while moved := await self._database.write(partial(_keep_only, embedder=identity)):
                report("Old vectors", min(done := done + moved, total), total)
        return left

    async def _keys(self) -> list[Key]:
        own = [Key("embedder", embedder=await self._embedder.identity())] if self._embedder else []
        return own + (self._feeder.keys if self._feeder else [])

    async def _begin(self, engines: Sequence[Key]) -> Feed:
        """A feed of its own marks the rebuild, and holds its cursor."""
        holders = [mark.worker for mark in await self._database.read(partial(feeds.having, key=_MARK))]
        dead = [worker for worker in holders if worker and not await self._database.is_alive(worker)]

        def begin(connection: sa.Connection) -> Feed:
            feeds.register(connection, _MARK)
            [mark], columns = feeds.having(connection, _MARK), tables.feeds.c
            claim = tables.feeds.update().where(
                columns.id == mark.id, columns.worker.is_(None) | columns.worker.in_(dead)
            )
            if not connection.execute(claim.values(worker=self._database.worker)).rowcount:
                raise Conflict("Another `mishu reindex` is running on this database. Wait for it, or stop it.")
            for key in engines:
                if not any(feed.id > mark.id for feed in feeds.having(connection, key)):
                    feeds.register(connection, key, anew=True)
            return mark

        return await self._database.write(begin)

    async def _terms(self, mark: Feed, report: Report) -> None:
        total, done = await self._count(entries.c.id <= mark.fill_to), await self._count(entries.c.id <= mark.filled)
        report("Keywords", done, total)
        while self._upkeep and await self._upkeep.post_some():  # or it would post again what is posted below
            pass
        while rows := await self._database.read(partial(_upcoming, mark_id=mark.id)):
            # Text is cut into terms outside the transaction, which holds up other writers.
            terms = await asyncio.to_thread(lambda: {row.id: _terms_of(row) for row in rows})
            await self._database.write(partial(self._store, mark_id=mark.id, rows=rows, terms=terms))
            report("Keywords", min(done := done + len(rows), total), total)
        if self._database.engine.name != "sqlite":
            for id in await self._database.read(
                lambda connection: connection.scalars(sa.select(partitions.c.id)).all()
            ):
                if changes := await self._database.read(partial(postgres.miscounted, partition_id=id)):
                    await self._database.write(partial(_recount, partition_id=id, changes=changes))
        report("Keywords", total, total)

    def _store(
        self, connection: sa.Connection, mark_id: int, rows: Sequence[Any], terms: dict[int, tuple[bytes, int]]
    ) -> None:
        for partition_id, ids in _by_partition(rows):
            partition = writes.change(connection, partition_id)
            alive = connection.execute(entries.select().where(entries.c.id.in_(ids))).all()
            if stale := [row for row in alive if (row.terms, row.length) != terms[row.id]]:
                partition = writes.change(
                    connection, partition_id, 0, sum(terms[row.id][1] - row.length for row in stale)
                )
                for row in stale:
                    fresh = {"terms": terms[row.id][0], "length": terms[row.id][1], "version": partition.version}
                    connection.execute(entries.update().where(entries.c.id == row.id).values(fresh))
                engines = [feed for feed in feeds.every(connection) if feed.kind == "keywords"]
                feeds.log(connection, engines, partition_id, [row.id for row in stale])
            if alive and connection.dialect.name != "sqlite":
                self._backend.removed(connection, partition_id, [(row.id, row.terms) for row in alive])
                connection.execute(entry_terms.delete().where(entry_terms.c.entry_id.in_(ids)))
                remade = [(row.id, terms[row.id][1], terms[row.id][0]) for row in alive]
                self._backend.added(connection, partition, remade)
                self._store_vectors(connection, partition_id, alive)
        connection.execute(tables.feeds.update().where(tables.feeds.c.id == mark_id).values(filled=rows[-1].id))

    def _store_vectors(self, connection: sa.Connection, partition_id: int, rows: Sequence[Any]) -> None:
        spares = spare_vectors.select().where(spare_vectors.c.entry_id.in_([row.id for row in rows]))
        held = [(row.embedder, row.id, row.vector) for row in rows if row.embedder]
        held += [(spare.embedder, spare.entry_id, spare.vector) for spare in connection.execute(spares)]
        for embedder, own in groupby(sorted(held), lambda one: one[0]):
            self._backend.embedded(connection, partition_id, embedder, {id: vector for _, id, vector in own})

    async def _catch_up(self, report: Report) -> None:
        if self._embedder and self._backfill:
            total, done = await self._count(lacking(await self._embedder.identity())), 0
            report("Vectors", 0, total)
            while some := await self._backfill.some():
                report("Vectors", min(done := done + some, total), total)
            report("Vectors", total, total)
        if self._feeder:
            total = await self._count(sa.true())
            while True:
                busy = await self._feeder.some()
                own = [
                    feed for feed in await self._database.read(feeds.every) if feeds.key_of(feed) in self._feeder.keys
                ]
                if not busy and all(feed.ready for feed in own) and len(own) == len(self._feeder.keys):
                    break
                report("Engines", min(total * feed.filled // (feed.fill_to + 1) for feed in own), total)
                await asyncio.sleep(0 if busy else _WAIT_SECONDS)  # another process holds the lease
            report("Engines", total, total)

    async def _count(self, among: sa.ColumnElement[bool]) -> int:
        query = sa.select(sa.func.count()).select_from(entries).where(among)
        return await self._database.read(lambda connection: connection.execute(query).scalar_one())


def _upcoming(connection: sa.Connection, mark_id: int) -> Sequence[Any]:
    mark = connection.execute(tables.feeds.select().where(tables.feeds.c.id == mark_id)).one()
    ahead = entries.select().where(entries.c.id.between(mark.filled + 1, mark.fill_to))
    return connection.execute(ahead.order_by(entries.c.id).limit(_BATCH)).all()


def _terms_of(entry: Any) -> tuple[bytes, int]:
    row = row_of(Passage(owner=entry.owner, heading=entry.heading, text=entry.text))
    return (row.tagged(entry.details["tags"]) if "tags" in entry.details else row).terms, row.length


def _by_partition(rows: Sequence[Any]) -> list[tuple[int, list[int]]]:
    """In the order in which writers lock them."""
    pairs = sorted((row.partition_id, row.id) for row in rows)
    return [(partition_id, [id for _, id in own]) for partition_id, own in groupby(pairs, lambda pair: pair[0])]


def _recount(connection: sa.Connection, partition_id: int, changes: dict[int, int]) -> None:
    writes.change(connection, partition_id)
    postings.recount(connection, partition_id, changes)


def _keep_only(connection: sa.Connection, embedder: str) -> int:
    """Makes this embedder's vector the only one of some more entries."""
    places = sa.select(entries.c.id, entries.c.partition_id).limit(_BATCH)
    rows = (
        connection.execute(places.where(foreign(embedder))).all()
        or connection.execute(places.join(spare_vectors)).all()
    )
    for partition_id, ids in _by_partition(rows):
        writes.change(connection, partition_id)
        spare = (spare_vectors.c.entry_id == entries.c.id, spare_vectors.c.embedder == embedder)
        kept = {
            name: sa.select(spare_vectors.c[name]).where(*spare).scalar_subquery()
            for name in ("embedder", "vector", "windows")
        }
        update = entries.update().where(entries.c.id.in_(ids), entries.c.embedder != embedder)
        connection.execute(update.values({**kept, "embedder": sa.func.coalesce(kept["embedder"], "")}))
        connection.execute(spare_vectors.delete().where(spare_vectors.c.entry_id.in_(ids)))
        if connection.dialect.name != "sqlite":
            others = (entry_vectors.c.entry_id.in_(ids), entry_vectors.c.embedder != embedder)
            connection.execute(entry_vectors.delete().where(*others))
    return len(rows)
