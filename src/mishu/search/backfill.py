"""Giving vectors to the entries that lack one from this process's embedder."""

import asyncio
import logging
import random
import time
from bisect import bisect
from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection, Sequence
from contextlib import suppress
from functools import partial
from itertools import accumulate
from typing import Any, TypeVar

import sqlalchemy as sa

from mishu.core import ModelUnavailable, Unavailable, cancel_all, in_bulk
from mishu.models import Embedder
from mishu.search import feeds, writes
from mishu.search.backend import Backend, lacking
from mishu.search.writes import Embedding, embed
from mishu.store import Database, batches
from mishu.store.tables import entries
from mishu.text import estimate_tokens

logger = logging.getLogger(__name__)


class BackgroundTask:
    """Repeats `some` while it finds work, then rests until it is woken or `rest` seconds have passed."""

    def __init__(self, name: str, some: Callable[[], Awaitable[int]], rest: float) -> None:
        self._name = name
        self._some = some
        self._rest = rest
        self._wanted = asyncio.Event()
        self._task: asyncio.Task[None] | None = None

    def start(self) -> None:
        self._task = self._task or asyncio.create_task(self._work())

    def wake(self) -> None:
        self.start()
        self._wanted.set()

    async def close(self) -> None:
        await cancel_all([self._task])

    async def _work(self) -> None:
        said = ""
        while True:
            self._wanted.clear()
            try:
                while await self._some():
                    pass
                said = ""
            except ModelUnavailable:
                pass  # the embedder has logged it, and every search reports it
            except Exception as error:
                if said != (said := str(error)):
                    expected = isinstance(error, Unavailable)
                    logger.error("Could not %s, and will try again. %s", self._name, error, exc_info=not expected)
            with suppress(TimeoutError):
                async with asyncio.timeout(self._rest):
                    await self._wanted.wait()


T = TypeVar("T")

_BATCH = 32
_LOCAL_TOKENS = 1500
_REMOTE_TOKENS = 8000  # an endpoint is quicker, and each call costs a round trip
_CHOICE = 16 * _BATCH
_LOOK_AGAIN_SECONDS = 30
_TEXTS = sa.select(entries.c.id, entries.c.partition_id, entries.c.heading, entries.c.text)
_BARE = sa.select(entries.c.id).where(entries.c.embedder == "").limit(_CHOICE)


class Backfill:
    """An entry with no vector is its own queue. One with another embedder's is in this one's backlog.

    No vector is ever overwritten, so processes with different embedders can share a database.
    """

    def __init__(
        self,
        database: Database,
        backend: Backend,
        embedder: Embedder,
        caught_up: Callable[[], Awaitable[None]] | None = None,
    ) -> None:
        self.background = BackgroundTask("store vectors", self.some, _LOOK_AGAIN_SECONDS)
        self._caught_up = caught_up
        self._database = database
        self._backend = backend
        self.embedder = embedder
        self._feed: feeds.Feed | None = None
        self._check_at = 0.0
        self._turn = asyncio.Lock()
        self._in_hand: set[int] = set()

    async def finish(self, owners: Collection[str] | None, progress: Callable[[int], None]) -> None:
        """Return when these owners' entries, or all, have vectors. Raises if the embedder is down."""
        if owners is None:
            while done := await self.some():
                progress(done)
        for batch in batches(owners or (), 200):
            while done := await self._some_of(batch):
                progress(done)

    async def some(self) -> int:
        """One batch. Gives 0 when nothing is left."""
        identity = await self.embedder.identity()
        async with self._turn:
            if not (feed := self._feed) or feed.filled < feed.fill_to or time.monotonic() > self._check_at:
                [feed] = await feeds.subscribe_to(self._database, feeds.Key("embedder", embedder=identity))
                self._feed, self._check_at = feed, time.monotonic() + _LOOK_AGAIN_SECONDS

            def queued(connection: sa.Connection) -> tuple[Sequence[Any], Sequence[Any]]:
                bare = _any_batch(connection.scalars(_BARE).all())
                changes = () if bare else _any_batch(feeds.oldest(connection, feed.id, _CHOICE))
                ids = bare or [change.entry_id for change in changes]
                wanted = _TEXTS.where(entries.c.id.in_(ids), lacking(identity))
                return connection.execute(wanted).all() if ids else (), changes

            rows, changes = await self._database.read(queued)
            while not (rows or changes) and feed.filled < feed.fill_to:
                more = await self._database.write(lambda connection: feeds.fill(connection, feed.id, lacking(identity)))
                rows, changes = await self._database.read(queued)
                if not more:
                    break
            if self._caught_up and not (rows or changes):
                await self._caught_up()
            taken = self._in_hand & {row.id for row in rows}
            rows, changes = [r for r in rows if r.id not in taken], [c for c in changes if c.entry_id not in taken]
            with in_bulk():
                return await self._embed(rows, changes)

    async def _some_of(self, owners: list[str]) -> int:
        query = _TEXTS.where(entries.c.owner.in_(owners), lacking(await self.embedder.identity())).limit(_BATCH)

        def lacking_rows(connection: sa.Connection) -> Sequence[Any]:
            return connection.execute(query).all()

        if self._turn.locked():  # a message or a short document does not wait for someone else's batch
            rows = await self._database.read(lacking_rows)
            if len(rows) < _BATCH and self._in_hand.isdisjoint(row.id for row in rows):
                return await self._embed(rows)
        async with self._turn:
            rows = await self._database.read(lacking_rows)
            with in_bulk(len(rows) == _BATCH):
                return await self._embed(rows)

    async def _embed(self, rows: Sequence[Any], changes: Sequence[Any] = ()) -> int:
        """As many as fit in a batch, since other people's texts wait behind it. Gives how many it dealt with."""
        most = _LOCAL_TOKENS if self.embedder.is_local else _REMOTE_TOKENS
        fitting = max(1, bisect(list(accumulate(estimate_tokens(row.text) for row in rows)), most))
        rows, left = rows[:fitting], {row.id for row in rows[fitting:]}
        changes = [change for change in changes if change.entry_id not in left]
        if rows:
            self._in_hand |= (ids := {row.id for row in rows})
            try:
                made = await embed(self.embedder, [(row.heading, row.text) for row in rows])
                embeddings: dict[int, dict[int, Embedding]] = defaultdict(dict)
                for row, embedding in zip(rows, made, strict=True):
                    embeddings[row.partition_id][row.id] = embedding
                await self._database.write(partial(writes.set_vectors, backend=self._backend, embeddings=embeddings))
            finally:
                self._in_hand -= ids
        if changes:
            await self._database.write(partial(feeds.settle, changes=changes))
        return len(changes or rows)


def _any_batch(queue: Sequence[T]) -> Sequence[T]:
    """Processes that share a long queue then seldom embed the same entries."""
    first = random.randrange(0, max(1, len(queue)), _BATCH)
    return queue[first : first + _BATCH]
