"""Giving vectors to the entries that lack one from the current embedder."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial
from typing import Any

import sqlalchemy as sa

from mishu.core import ModelUnavailable
from mishu.models import Embedder
from mishu.search import writes
from mishu.search.backend import Backend
from mishu.search.rows import Embedding, embed
from mishu.store import Database, batches
from mishu.store.tables import entries

_BATCH = 32
_LOOK_AGAIN_SECONDS = 30

logger = logging.getLogger(__name__)


def lacking(embedder: str) -> sa.ColumnElement[bool]:
    # Unlike `!=`, two ranges can use the index.
    return (entries.c.embedder < embedder) | (entries.c.embedder > embedder)


class Backfill:
    """The entries are their own queue, so a kill, an outage and a change of embedder all mend the same way."""

    def __init__(self, database: Database, backend: Backend, embedder: Embedder) -> None:
        self._database = database
        self._backend = backend
        self._embedder = embedder
        self._turn = asyncio.Lock()
        self._wanted = asyncio.Event()
        self._task: asyncio.Task[None] | None = None

    def start(self) -> None:
        self._task = self._task or asyncio.create_task(self._work())

    def wake(self) -> None:
        self.start()
        self._wanted.set()

    async def close(self) -> None:
        if self._task:
            self._task.cancel()
            await asyncio.gather(self._task, return_exceptions=True)

    async def finish(self, owners: Collection[str] | None, progress: Callable[[int], None]) -> None:
        """Return when these owners' entries, or all, have vectors. Raises if the embedder is down."""
        among = [sa.true()] if owners is None else [entries.c.owner.in_(batch) for batch in batches(owners, 200)]
        for condition in among:
            while done := await self._embed_some(condition):
                progress(done)

    async def _work(self) -> None:
        while True:
            self._wanted.clear()
            try:
                with suppress(ModelUnavailable):  # the embedder has logged it, and every search reports it
                    await self.finish(None, lambda _: None)
            except Exception:
                logger.exception("Could not store vectors; trying again soon")
            with suppress(TimeoutError):
                await asyncio.wait_for(self._wanted.wait(), _LOOK_AGAIN_SECONDS)

    async def _embed_some(self, among: sa.ColumnElement[Any]) -> int:
        columns = sa.select(entries.c.id, entries.c.partition_id, entries.c.heading, entries.c.text)
        query = columns.where(lacking(await self._embedder.identity()), among).limit(_BATCH)
        async with self._turn:
            if rows := await self._database.read(lambda connection: connection.execute(query).all()):
                made = await embed(self._embedder, [(row.heading, row.text) for row in rows])
                embeddings: dict[int, dict[int, Embedding]] = defaultdict(dict)
                for row, embedding in zip(rows, made, strict=True):
                    embeddings[row.partition_id][row.id] = embedding
                await self._database.write(partial(writes.set_vectors, backend=self._backend, embeddings=embeddings))
        return len(rows)
