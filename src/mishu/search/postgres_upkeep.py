"""Building PostgreSQL's indexes in the background. Until one is ready, searches scan instead, and find the same."""

import asyncio
import logging
import time
from functools import partial
from itertools import groupby

import sqlalchemy as sa

from mishu.core import Unavailable, cancel_all, in_bulk
from mishu.models import Embedder
from mishu.search import feeds, hnsw, postings, writes
from mishu.search.backfill import BackgroundTask
from mishu.search.postgres import mark_languages, weigh
from mishu.store import tables
from mishu.store.postgres import PostgresDatabase
from mishu.store.tables import entries, entry_terms

logger = logging.getLogger(__name__)

UNPOSTED = feeds.Key("postings")
"""An upgrade leaves this feed, whose cursor passes over the entries that are older than the postings."""

_BATCH = 500
_LOOK_AGAIN_SECONDS = 30
_RETRY_SECONDS = 600
_WAIT_SECONDS = 0.2


class PostgresUpkeep:
    def __init__(self, database: PostgresDatabase, embedder: Embedder | None) -> None:
        self.background = BackgroundTask("index the passages", self.some, _LOOK_AGAIN_SECONDS)
        self._database = database
        self._embedder = embedder
        self._building: asyncio.Task[None] | None = None
        self._retry_at = 0.0

    async def close(self) -> None:
        await self.background.close()
        await cancel_all([self._building])

    async def some(self) -> int:
        """One batch of postings, or a moment's wait for the HNSW index. Gives 0 when this process has no more to do."""
        if not self._building or self._building.done():
            if await self.post_some():
                return 1
            embedder = self._embedder.known_identity if self._embedder else ""
            if time.monotonic() < self._retry_at or not await self._is_due(embedder):
                return 0
            if not self._building or self._building.done():
                self._building = asyncio.create_task(self._try_to_build(embedder))
        _, unfinished = await asyncio.wait([self._building], timeout=_WAIT_SECONDS)
        return len(unfinished)

    async def post_some(self) -> bool:
        """Whether there was anything to do."""
        if not await self._database.read(partial(feeds.having, key=UNPOSTED)):
            return False
        with in_bulk():
            await self._database.write(_post_some)
        return True

    async def build(self, embedder: str) -> None:
        """Returns once there are the HNSW indexes that there should be, whichever process has built them."""
        while await self._is_due(embedder):
            if not await self._database.maintain(partial(hnsw.build, embedder=embedder)):
                await asyncio.sleep(5 * _WAIT_SECONDS)

    async def keep_only(self, embedder: str) -> None:
        while not await self._database.maintain(partial(hnsw.keep_only, embedder=embedder)):  # noqa: ASYNC110
            await asyncio.sleep(5 * _WAIT_SECONDS)

    async def _is_due(self, embedder: str) -> bool:
        indexes = await self._database.read(partial(hnsw.indexes_of, embedder=embedder)) if embedder else []
        return any(index.is_due for index in indexes)

    async def _try_to_build(self, embedder: str) -> None:
        try:
            await self._database.maintain(partial(hnsw.build, embedder=embedder))
        except Unavailable as error:
            logger.error("Could not build the index of vectors, and will try again. Searches scan meanwhile. %s", error)
            self._retry_at = time.monotonic() + _RETRY_SECONDS


def _post_some(connection: sa.Connection) -> None:
    """The cursor moves in the same transaction, so no entry is posted twice or left out, whoever is killed."""
    own = tables.feeds.c.kind == UNPOSTED.kind
    if not (feed := connection.execute(tables.feeds.select().where(own).with_for_update()).first()):
        return
    ahead = sa.select(entry_terms.c.partition_id, entry_terms.c.entry_id).order_by(entry_terms.c.entry_id).limit(_BATCH)
    rows = connection.execute(ahead.where(entry_terms.c.entry_id.between(feed.filled + 1, feed.fill_to))).all()
    if not rows:
        feeds.drop(connection, feed.id)
        return
    for partition_id, its in groupby(sorted(rows), lambda row: row.partition_id):
        partition, wanted = writes.change(connection, partition_id), entries.c.id.in_([row.entry_id for row in its])
        alive = connection.execute(sa.select(entries.c.id, entries.c.length, entries.c.terms).where(wanted))
        if found := [(row.id, row.length, row.terms) for row in alive]:
            postings.add(connection, partition_id, weigh(partition, found), are_counted=True)
            mark_languages(connection, [id for id, _, _ in found])
    connection.execute(tables.feeds.update().where(own).values(filled=rows[-1].entry_id))
