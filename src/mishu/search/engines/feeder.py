"""Carrying the change log to the engines.

A backlog row says only that an entry changed. The feeder sends the entry as it is now, and then deletes the row. One
process at a time holds a feed's lease, so an engine gets an entry's states in order.
"""

import asyncio
import logging
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial
from typing import Any

import sqlalchemy as sa

from mishu.core import Unavailable, now
from mishu.models import Embedder
from mishu.search import feeds
from mishu.search.backend import select_entries
from mishu.search.backfill import BackgroundTask
from mishu.search.engines.engine import WRITE_SECONDS, EngineRecord, EngineUnavailable, SearchEngine
from mishu.search.feeds import Feed, Key
from mishu.search.writes import tag_numbers
from mishu.store import Database, tables

_BATCH = 500
_LOOK_AGAIN_SECONDS = 1
_PARTING_SECONDS = 10
_LEASE = timedelta(seconds=3 * WRITE_SECONDS)
_RECORDS = (
    select_entries("id", "partition_id", "terms", "length", "details", "embedder", "vector")
    .add_columns(tables.partitions.c.size, tables.partitions.c.length.label("total"))
    .join(tables.partitions, tables.partitions.c.id == tables.entries.c.partition_id)
    .where(tables.entries.c.id.in_(sa.bindparam("ids", expanding=True)))
)

logger = logging.getLogger(__name__)


class Feeder:
    """`failing` says why searches of a feed failed. They stay away from it until a round finds it well."""

    def __init__(self, database: Database, engines: Sequence[SearchEngine], embedder: Embedder | None) -> None:
        self.engines = engines
        self.background = BackgroundTask("feed the search engines", self._some_quietly, _LOOK_AGAIN_SECONDS)
        self.failing: dict[int, str] = {}
        self.owes = False
        self._database = database
        self._embedder = embedder
        self._turns = {engine: asyncio.Lock() for engine in engines}
        self._opened: set[int] = set()
        self._problems: dict[SearchEngine, str] = {}

    @property
    def keys(self) -> list[Key]:
        """The feeds that this process searches. That of the vectors is known once the embedder has loaded."""
        identity = self._embedder.known_identity if self._embedder else ""
        return [key_for(engine, identity) for engine in self.engines if identity or engine.kind == "keywords"]

    def problem_of(self, engine: SearchEngine) -> str:
        """Why the last round could not feed it."""
        return self._problems.get(engine, "")

    async def close(self) -> None:
        """A command that erased something may be the only process there is, so it stays a moment to pass that on."""
        if self.owes:
            with suppress(TimeoutError, Unavailable):
                async with asyncio.timeout(_PARTING_SECONDS):
                    while await self.some():
                        pass
        await self.background.close()
        for engine in self.engines:
            await engine.close()

    async def some(self) -> int:
        """A batch for each feed of these engines, whichever embedder it is for. One that is down delays no other."""
        for key in self.keys:
            await feeds.subscribe_to(self._database, key)
        outcomes = await asyncio.gather(*map(self._some_for, self.engines), return_exceptions=True)
        done = sum(outcome for outcome in outcomes if isinstance(outcome, int))
        for outcome in outcomes:
            if isinstance(outcome, BaseException) and not (done and isinstance(outcome, EngineUnavailable)):
                raise outcome
        return done

    async def drop(self, feed: Feed) -> bool:
        """Deletes a feed and its index. Does nothing, and gives False, if its engine is not in the settings."""
        if engine := next((engine for engine in self.engines if _serves(engine, feed)), None):
            async with self._turns[engine]:
                while await self._current(feed) and not await self._drop(engine, feed):  # noqa: ASYNC110
                    await asyncio.sleep(_LOOK_AGAIN_SECONDS)
        return bool(engine)

    async def _some_quietly(self) -> int:
        with suppress(EngineUnavailable):
            return await self.some()
        return 0

    async def _some_for(self, engine: SearchEngine) -> int:
        def survey(connection: sa.Connection) -> list[tuple[Feed, bool]]:
            own = [feed for feed in feeds.every(connection) if _serves(engine, feed)]
            return [(feed, not feed.ready or bool(feeds.oldest(connection, feed.id, 1))) for feed in own]

        done = 0
        async with self._turns[engine]:
            found = await self._database.read(survey)
            serving = {feed.embedder: feed.id for feed, _ in found if feed.ready}
            try:
                for feed, is_behind in found:
                    if feed.id < serving.get(feed.embedder, 0):  # its successor has taken over
                        done += await self._drop(engine, feed)
                    elif is_behind or feed.id in self.failing:
                        done += await self._feed(engine, feed)
            except EngineUnavailable as error:
                self._opened -= {feed.id for feed, _ in found}
                if self._problems.get(engine) != str(error):
                    logger.warning("Changes wait in the database. %s", error)
                self._problems[engine] = str(error)
                raise
        self._problems.pop(engine, None)
        return done

    async def _feed(self, engine: SearchEngine, feed: Feed) -> int:
        if feed.ready and feed.id in self.failing and await engine.exists(feed.name):
            await self._open(engine, feed)  # whoever has the lease, searches can go on
        if not (lease := await self._claim(feed)):
            return 0
        changes: Sequence[Any] = ()
        sent = False
        try:
            if feed.id in self.failing or feed.id not in self._opened:
                if not await engine.exists(feed.name):  # one that is new and one that was lost are filled alike
                    await self._database.write(partial(feeds.refill, feed_id=feed.id))
                await self._open(engine, feed)
            changes, records, gone = await self._database.read(partial(_next_batch, feed=feed))
            if records or gone:
                # Unlike a counter of the database's, the clock goes on rising after a backup is restored.
                await engine.write(feed.name, records, gone, int(lease.timestamp() * 1e6))
            sent = True
        finally:
            moved = await self._database.write(partial(_release, feed=feed, lease=lease, changes=changes, sent=sent))
        return len(changes) + moved

    async def _open(self, engine: SearchEngine, feed: Feed) -> None:
        await engine.open(feed.name, feed.embedder)
        self._opened.add(feed.id)
        self.failing.pop(feed.id, None)

    async def _drop(self, engine: SearchEngine, feed: Feed) -> bool:
        if not (lease := await self._claim(feed)):
            return False
        try:
            await engine.drop(feed.name)
            await self._database.write(partial(feeds.drop, feed_id=feed.id))
        finally:
            await self._database.write(partial(_release, feed=feed, lease=lease, changes=(), sent=False))
        return True

    async def _current(self, feed: Feed) -> Feed | None:
        return next((one for one in await self._database.read(feeds.every) if one.id == feed.id), None)

    async def _claim(self, feed: Feed) -> datetime | None:
        columns, lease = tables.feeds.c, now() + _LEASE
        # A lease of this process's own is left over from a round that could not release it.
        free = columns.worker.is_(None) | (columns.worker == self._database.worker) | (columns.lease_until < now())
        if (held := await self._current(feed)) and held.worker and not await self._database.is_alive(held.worker):
            free |= columns.worker == held.worker
        claim = tables.feeds.update().where(columns.id == feed.id, free)
        claim = claim.values(worker=self._database.worker, lease_until=lease)
        return lease if await self._database.write(lambda connection: connection.execute(claim).rowcount) else None


def key_for(engine: SearchEngine, embedder: str) -> Key:
    return Key(engine.kind, engine.url, embedder if engine.kind == "vectors" else "")


def _serves(engine: SearchEngine, feed: Feed) -> bool:
    return (feed.kind, feed.place) == (engine.kind, engine.url)


def _next_batch(connection: sa.Connection, feed: Feed) -> tuple[Sequence[Any], list[EngineRecord], list[int]]:
    changes = feeds.oldest(connection, feed.id, _BATCH)
    ids = {change.entry_id for change in changes}
    rows = connection.execute(_RECORDS, {"ids": list(ids), "embedder": feed.embedder}).all()
    records = [
        EngineRecord(
            row.id,
            row.partition_id,
            tag_numbers(row.details.get("tags", ())).tolist(),
            row.terms,
            row.length,
            max(1, row.total / row.size),
            row.vector,
        )
        for row in rows
        if feed.embedder in ("", row.embedder)
    ]
    return changes, records, sorted(ids - {row.id for row in rows})


def _release(connection: sa.Connection, feed: Feed, lease: datetime, changes: Sequence[Any], sent: bool) -> bool:
    """Whether the feed's filling has moved on."""
    columns = tables.feeds.c
    own = tables.feeds.update().where(columns.id == feed.id)
    if not connection.execute(own.where(columns.lease_until == lease).values(worker=None, lease_until=None)).rowcount:
        # This process stalled, and what it sent may have landed on top of something newer from its successor.
        for change in changes if connection.scalar(sa.select(columns.id).where(columns.id == feed.id)) else ():
            feeds.log(connection, [feed], change.partition_id, [change.entry_id])
        return False
    if not sent:
        return False
    feeds.settle(connection, changes)
    if len(changes) == _BATCH or feeds.fill(connection, feed.id):
        return True
    return bool(connection.execute(own.where(~columns.ready).values(ready=True)).rowcount)
