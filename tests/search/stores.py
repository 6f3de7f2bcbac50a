"""One database with its engines, as several processes would use it."""

import asyncio
import os
from contextlib import asynccontextmanager, closing, suppress
from dataclasses import dataclass, replace
from datetime import timedelta

import httpx
import pytest
import sqlalchemy as sa

from mishu.core import ModelUnavailable, now
from mishu.models import Embedder, EmbedderSettings
from mishu.search import Index, Passage, Scope, SearchSettings, feeds
from mishu.search.writes import embed
from mishu.store import Database, open_database, tables
from tests.support.serving import until

BOTH = ("milvus", "opensearch")
SETUPS = {
    "embedded": ("sqlite", ()),
    "postgres": ("postgres", ()),
    "milvus": ("postgres", ("milvus",)),
    "opensearch": ("postgres", ("opensearch",)),
    "both": ("postgres", BOTH),
    "both-on-sqlite": ("sqlite", BOTH),
}
PATIENCE = 120


def on(*names):
    chosen = [pytest.param(*SETUPS[name], id=name) for name in names or SETUPS]
    return pytest.mark.parametrize(("database_url", "engines"), chosen, indirect=True)


def server_url(engine):
    return os.environ.get(f"MISHU_TEST_{engine.upper()}_URL")


def _milvus():
    from pymilvus import MilvusClient

    return closing(MilvusClient(server_url("milvus"), dedicated=True))


def ids_in(feed):
    if feed.kind == "vectors":
        with _milvus() as client:
            client.load_collection(feed.name)
            return {row["id"] for row in client.query(feed.name, "id > 0", ["id"], limit=10_000)}
    url = server_url("opensearch")
    # After a restart it takes requests before it has opened its shards.
    httpx.get(f"{url}/_cluster/health/{feed.name}?wait_for_status=yellow&timeout=100s", timeout=120).raise_for_status()
    found = httpx.get(f"{url}/{feed.name}/_search?size=10000", timeout=60).raise_for_status()
    return {int(hit["_id"]) for hit in found.json()["hits"]["hits"]}


def exists(feed):
    if feed.kind == "vectors":
        with _milvus() as client:
            return client.has_collection(feed.name)
    return httpx.head(f"{server_url('opensearch')}/{feed.name}", timeout=60).is_success


def destroy(feed):
    if feed.kind == "vectors":
        with _milvus() as client:
            client.drop_collection(feed.name)
    else:
        httpx.delete(f"{server_url('opensearch')}/{feed.name}", timeout=60)


@dataclass
class Process:
    database: Database
    index: Index
    embedder: Embedder | None

    async def close(self):
        for part in filter(None, (self.index, self.embedder, self.database)):
            await part.close()

    async def rows(self, texts, tags=None, vectors=True):
        passages = [Passage(owner=owner, text=text) for owner, text in texts.items()]
        rows = await self.index.prepare(passages)
        if vectors and rows and (embedder := self.index._embedder):
            with suppress(ModelUnavailable):
                made = await embed(embedder, [("", text) for text in texts.values()])
                rows = [replace(row, embedding=one) for row, one in zip(rows, made, strict=True)]
        return rows if tags is None else [row.tagged(tags) for row in rows]

    async def add(self, texts, readers=(), tenant="t", **options):
        rows = await self.rows(texts, **options)
        await self.database.write(lambda connection: self.index.add(connection, tenant, "c", rows, readers))

    async def remove(self, *owners):
        await self.database.write(lambda connection: self.index.remove(connection, owners))

    async def search(self, text, k=5, everything=False, **scope):
        return await self.index.search(Scope(tenant="t", collections=("c",), **scope), text, k, everything)

    async def owners(self, text, **options):
        found = await self.search(text, **options)
        assert found.problem is None
        return [hit.owner for hit in found.hits]

    async def select(self, table):
        return await self.database.read(lambda connection: connection.execute(table.select()).all())

    async def change(self, statement):
        await self.database.write(lambda connection: connection.execute(statement))

    async def engine_feeds(self):
        return [feed for feed in await self.database.read(feeds.every) if feed.place]

    async def catch_up(self):
        async def is_done():
            if await self.index.work():
                return False
            own = await self.engine_feeds()
            waiting = {change.feed_id for change in await self.select(tables.backlog)}
            if all(feed.ready and feed.id not in waiting for feed in own):
                return not (await self.search("anything")).problem

        await until(is_done, PATIENCE)

    async def assert_engines_match(self):
        wanted = {entry.id for entry in await self.select(tables.entries)}
        for feed in await self.engine_feeds():
            assert await asyncio.to_thread(ids_in, feed) == wanted, feed.kind


class Store:
    """With `scan_limit` 0 the database never stands in for an engine, so a search with no problem has asked it."""

    def __init__(self, url, folder, engines, model):
        self.engines = engines
        self.settings = {f"{name}_url": relay.url for name, relay in engines.items()}
        self._url, self._folder, self._model = url, folder, model
        self._running = []

    async def start(self, embedder="a", engines=True, **settings):
        if isinstance(embedder, str):
            embedder = self._model.embedder(embedder)
        database = await open_database(self._url, self._folder)
        embedder = embedder and Embedder(EmbedderSettings(**embedder), self._folder)
        settings = {**(self.settings if engines else {}), "scan_limit": 0, "engine_timeout": 60, **settings}
        self._running.append(
            process := Process(database, Index(database, embedder, SearchSettings(**settings)), embedder)
        )
        return process

    async def ready(self, *arguments, **settings):
        await (process := await self.start(*arguments, **settings)).catch_up()
        return process

    async def stop(self, process):
        self._running.remove(process)
        await process.close()

    @asynccontextmanager
    async def lagging(self):
        """A living process holds every lease and feeds nothing."""
        holder, columns = await self.start(None, engines=False), tables.feeds.c
        lease = {"worker": holder.database.worker, "lease_until": now() + timedelta(hours=1)}

        async def holds_all():
            living = [process.database.worker for process in self._running]
            free = sa.func.coalesce(columns.worker, "").not_in(living)
            await holder.change(tables.feeds.update().where(columns.place != "", free).values(lease))
            return all(feed.worker == holder.database.worker for feed in await holder.engine_feeds())

        await until(holds_all, PATIENCE)
        yield holder
        await self.stop(holder)  # without letting go, as if it had been killed

    async def close(self):
        for process in self._running[:]:
            await self.stop(process)
        if self.engines:
            last = await self.start(None, engines=False)
            for feed in await last.engine_feeds():
                destroy(feed)
            await last.close()
