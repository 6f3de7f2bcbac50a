"""PostgreSQL's postings and HNSW indexes, with the sizes at which they set in made small."""

import asyncio
from contextlib import AsyncExitStack, contextmanager
from dataclasses import dataclass
from functools import partial

import numpy as np
import pytest
import sqlalchemy as sa

from mishu.search import Index, Passage, Row, Scope, SearchSettings, hnsw, postgres, postgres_upkeep, row_of, unpack
from mishu.search.backend import readable_in
from mishu.search.backfill import BackgroundTask
from mishu.search.embedded import EmbeddedBackend
from mishu.search.writes import Embedding, quantise
from mishu.store import tables
from mishu.store.opening import _migrate
from mishu.store.postgres import PostgresDatabase
from tests.conftest import postgres_database
from tests.search.stores import PATIENCE, Process, Store, on
from tests.support.serving import until

pytestmark = on("postgres")

WIDTH, TOPICS = 32, 6
QUESTIONS = [f"topic{n % TOPICS} w{n} w{n + 30} common" for n in range(8)] + ["主题一的规定 w3"]
START = BackgroundTask.start
BUILDING = "SELECT pid FROM pg_stat_progress_create_index WHERE datname = current_database()"


@pytest.fixture(autouse=True)
def _small(monkeypatch):
    monkeypatch.setattr(BackgroundTask, "start", lambda _: None)  # the tests say when indexes are built
    monkeypatch.setattr(postgres, "_FEW", 30)
    monkeypatch.setattr(postgres_upkeep, "_BATCH", 100)
    monkeypatch.setattr(hnsw, "_FEWEST", 100)
    monkeypatch.setattr(hnsw, "_ROWS_PER_NEIGHBOUR", 0)


@pytest.fixture
async def library(store, model):
    model.width = WIDTH
    return Library(await store.start())


@dataclass
class Library:
    process: Process

    async def add(self, name, size, readers=(), tags=(), near=None, collection="c", **options):
        """Every third is Chinese. Vectors lie around a few topics that share one direction, or around `near`."""
        draw, identity = np.random.default_rng(list(name.encode())), await self.process.embedder.identity()
        centres = np.random.default_rng(0).normal(size=(TOPICS, WIDTH)) + 1.5
        centres = centres if near is None else 10 * np.tile(await self.process.embedder.query(near), (TOPICS, 1))
        rows = []
        for n in range(size):
            words = " ".join(f"w{word}" for word in draw.integers(60, size=draw.integers(2, 9)))
            text = f"topic{n % TOPICS} common {words}" if n % 3 else f"这是关于某个主题的一条很长很长的规定 {words}"
            row = row_of(Passage(owner=f"{name}{n}", text=text))
            vector = quantise(centres[n % TOPICS] + draw.normal(size=WIDTH) * 0.7).tobytes()
            row = Row(row.passage, row.terms, row.length, Embedding(identity, vector))
            rows.append(row.tagged([*tags, f"half{n % 2}", f"part{n % 25}"]))
        add = partial(self.process.index.add, tenant="t", collection=collection, rows=rows, readers=readers, **options)
        await self.process.database.write(add)

    async def settle(self):
        while await self.process.index.work():
            pass

    async def sql(self, statement):
        return await self.process.database.write(lambda connection: connection.scalars(sa.text(statement)).all())

    async def indexes(self, which="indisvalid"):
        return await self.sql(f"{hnsw._INDEXES} AND {which}")

    async def recall(self, **scope):
        """Against scoring every allowed entry, as is done beside SQLite."""
        exact = Index(self.process.database, self.process.embedder, SearchSettings(candidates=1000))
        exact._backend, shares = EmbeddedBackend(), []
        for question in QUESTIONS:
            wanted = await exact.search(Scope(tenant="t", collections=("c",), **scope), question, 10)
            found = await self.process.owners(question, k=10, **scope)
            shares.append(len({hit.owner for hit in wanted.hits} & set(found)) / len(wanted.hits))
        return np.mean(shares)

    async def posted(self):
        """Each posting's term and entry, in order."""
        rows = [(row.term, row.recent) for row in await self.process.select(tables.term_counts)]
        rows += [(row.term, row.postings) for row in await self.process.select(tables.posting_pages)]
        return sorted((term, id) for term, own in rows for id in (np.frombuffer(own, "<i8") >> 17).tolist())

    async def assert_postings_match(self):
        entries = await self.process.select(tables.entries)
        held = sorted((term, row.id) for row in entries for term in unpack(row.terms)[0].tolist())
        assert await self.posted() == held
        assert sum(row.entries for row in await self.process.select(tables.term_counts)) == len(held)

    @contextmanager
    def vector_reads(self):
        """Gives the kinds of plan by which searches look for the nearest vectors."""
        kinds = set()

        def note(_connection, cursor, statement, parameters, *_):
            if "FROM entry_vectors" in statement and "ORDER BY" in statement:
                plan = cursor.connection.execute(f"EXPLAIN {statement}", parameters).fetchall()
                kinds.add("index" if "_hnsw_" in str(plan) else "scan")

        sa.event.listen(self.process.database.engine, "before_cursor_execute", note)
        yield kinds
        sa.event.remove(self.process.database.engine, "before_cursor_execute", note)


async def test_wide_filters_use_the_index_and_narrow_ones_a_scan_and_all_find_the_best(library, monkeypatch):
    await library.add("open", 900)
    await library.add("hr", 300, readers=["hr"])
    assert await library.recall() >= 0.95
    await library.settle()
    for scope in ({}, {"roles": ("hr",)}, {"tags": [["half1"]]}):
        with library.vector_reads() as kinds:
            assert await library.recall(**scope) >= 0.95
        assert kinds == {"index"}
    monkeypatch.setattr(hnsw, "_ROWS_PER_NEIGHBOUR", 1)
    with library.vector_reads() as kinds:
        assert await library.recall(tags=[["part1", "part2", "part3"], ["half0"]]) == 1
    assert kinds == {"scan"}


async def test_forbidden_entries_around_the_question_cost_no_recall(library, monkeypatch):
    monkeypatch.setattr(hnsw, "_MAX_EF_SEARCH", 150)
    await library.add("open", 450)
    await library.add("board", 600, readers=["board"], near=QUESTIONS[0])
    library.process.index.settings = SearchSettings(vector_weight=1)
    before = await library.process.owners(QUESTIONS[0], k=20)
    await library.settle()
    with library.vector_reads() as kinds:
        assert await library.process.owners(QUESTIONS[0], k=20) == before
    assert kinds == {"index", "scan"}


@pytest.mark.slow
async def test_the_nearest_in_the_other_language_is_found_behind_many_nearer_ones(library):
    question = "nothing that any entry says"
    await library.add("far", 300)
    await library.add("near", 600, near=question)
    await library.process.remove(*(f"near{n}" for n in range(0, 600, 3)))
    await library.settle()
    query, _ = await library.process.index.query(question, 20)

    def proposed(connection):
        readable = readable_in(connection, Scope(tenant="t", collections=("c",)))
        return postgres.PostgresBackend().candidates(connection, readable, query).ids

    chinese = [row for row in await library.process.select(tables.entries) if "主题" in row.text]
    vectors = np.array([np.frombuffer(row.vector, np.int8) for row in chinese], float)
    nearest = chinese[np.argmax(vectors @ query.vector / np.linalg.norm(vectors, axis=1))]
    assert nearest.id in await library.process.database.read(proposed)


@pytest.mark.slow
async def test_erased_entries_leave_no_posting_and_take_no_place_among_the_found(library):
    for name in "abc":
        await library.add(name, 450)
    await library.add("gone", 450, near=QUESTIONS[0])
    await library.settle()
    assert await library.process.select(tables.posting_pages)
    await library.process.remove(*(f"gone{n}" for n in range(450)), *(f"b{n}" for n in range(0, 450, 2)))
    await library.assert_postings_match()
    assert await library.recall() >= 0.95
    await library.process.remove(*(f"{name}{n}" for name in "abc" for n in range(450)))
    assert await library.process.select(tables.posting_pages) == await library.process.select(tables.term_counts) == []


@pytest.mark.slow
async def test_common_terms_fill_the_results_when_rare_ones_find_too_little(library, store, monkeypatch):
    monkeypatch.setattr(postgres, "_POSTINGS_PER_ROOT", 10)
    await library.add("a", 900)
    await library.process.add({"rare": "zx81"})
    found = await (await store.start(None)).owners("zx81 common", k=10)
    assert found[0] == "rare" and len(found) == 10


async def test_a_search_starts_the_build_in_the_background(library, monkeypatch):
    await library.add("a", 150)
    monkeypatch.setattr(BackgroundTask, "start", START)
    await library.process.search("anything")
    await until(library.indexes, PATIENCE)


@pytest.mark.slow
async def test_terms_are_counted_once_until_the_scope_changes(library):
    await library.add("a", 10)
    counting = []

    def note(_connection, _cursor, statement, *_):
        counting.extend([statement] * ("sum(entries)" in statement))

    sa.event.listen(library.process.database.engine, "before_cursor_execute", note)
    assert await library.process.owners("zx81 common", tags=[["half0"]])
    await library.process.search("zx81")
    assert len(counting) == 1
    await library.process.add({"new": "zx81"}, vectors=False)
    assert "new" in await library.process.owners("zx81", k=20)


@pytest.mark.slow
async def test_memory_is_in_none_of_the_search_tables(library):
    await library.add("said", 450, collection="said:ann", scanned=True)
    await library.process.index.rebuild().run(lambda *_: None)
    for table in tables.postgres_metadata.tables.values():
        assert await library.process.select(table) == []
    assert await library.indexes() == []


@pytest.mark.slow
async def test_a_reindex_keeps_each_posting_once_and_a_prune_drops_the_old_embedders_indexes(library, store, model):
    await library.add("a", 330)
    await library.settle()
    old = await library.indexes()
    model.width = 2 * WIDTH
    await store.stop(library.process)
    library.process = await store.start("b")
    await library.process.index.rebuild().run(lambda *_: None)
    await library.assert_postings_match()
    assert len(old) == 2 and len(both := await library.indexes()) == 4
    with library.vector_reads() as kinds:
        assert await library.recall() >= 0.9
    assert "index" in kinds
    await library.process.index.rebuild().prune(lambda *_: None)
    assert set(await library.indexes("true")) == set(both) - set(old)


@pytest.mark.slow
@pytest.mark.parametrize("end", ["stopped", "killed"])
async def test_a_build_holds_nobody_up_and_is_done_again_if_it_is_cut_short(library, store, end):
    await library.add("a", 450)
    other = Library(await store.start())
    with other.process.database.engine.connect() as reader:  # a build waits for older snapshots before it ends
        reader.execution_options(isolation_level="REPEATABLE READ").execute(tables.partitions.select())
        await library.process.index.work()
        await until(partial(other.indexes, "indisready AND NOT indisvalid"), PATIENCE)
        await other.add("b", 30)
        await other.settle()
        assert await other.recall() >= 0.95 and len(await other.sql(BUILDING)) == 1
        if end == "killed":
            await other.sql(f"SELECT pg_terminate_backend(pid) FROM ({BUILDING}) AS building")
        await store.stop(library.process)

    async def is_built():
        await other.settle()
        return len(await other.indexes()) == 2

    await until(is_built, PATIENCE)
    assert await other.indexes("NOT indisvalid") == []


@pytest.mark.slow
async def test_vectors_too_wide_for_an_index_are_scanned(store, model):
    model.width = 4096
    library = Library(await store.start())
    await library.process.add({f"n{n}": f"notice {n}" for n in range(110)} | {"typo": "reimbursement"})
    await library.settle()
    assert await library.indexes("true") == [] and (await library.process.owners("reimbursment"))[0] == "typo"


async def copy_to_the_format_before_postings(source, url):
    def copy(target):
        _migrate(target, "0015")
        with source.engine.connect() as reader:
            for name in ("partitions", "entries", "entry_terms", "entry_vectors", "term_counts"):
                columns = "*, '{}' AS terms" if name == "entry_terms" else "*"
                rows = reader.scalar(sa.text(f"SELECT json_agg(t)::text FROM (SELECT {columns} FROM {name}) AS t"))
                fill = f"INSERT INTO {name} SELECT * FROM json_populate_recordset(NULL::{name}, CAST(:rows AS json))"
                target.execute(sa.text(fill), {"rows": rows})
        target.exec_driver_sql("SELECT setval('entries_id_seq', 10000)")

    await (old := PostgresDatabase(sa.make_url(url))).write(copy)
    await old.close()


@pytest.mark.slow
async def test_an_upgraded_database_finds_the_best_before_while_and_after_it_is_indexed(
    library, model, tmp_path, lacking
):
    await library.add("a", 450)
    await library.add("hr", 150, readers=["hr"])
    await library.add("said", 3, collection="said:ann")
    with postgres_database(lacking) as url:
        await copy_to_the_format_before_postings(library.process.database, url)
        async with AsyncExitStack() as stack:
            stack.push_async_callback((store := Store(url, tmp_path, {}, model)).close)
            upgraded = Library(await store.start())
            upkeep = upgraded.process.index._postgres
            for step in range(2):
                assert await upgraded.recall() >= 0.95 and await upgraded.recall(tags=[["half0"]]) >= 0.95
                await asyncio.gather(upkeep.post_some(), upkeep.post_some())
                await upgraded.process.remove(f"a{step}", f"hr{step}")
                await upgraded.add(f"new{step}", 10)
            while await upkeep.some():
                pass
            assert len(await upgraded.process.select(tables.entry_vectors)) == 450 + 150 + 2 * (10 - 2)
            assert sorted(await upgraded.sql("SELECT count(*) FROM entry_vectors GROUP BY chinese")) == [206, 410]
            await upgraded.process.remove("said0", "said1", "said2")
            await upgraded.assert_postings_match()
            with upgraded.vector_reads() as kinds:
                assert await upgraded.recall(roles=("hr",)) >= 0.95
            assert kinds == {"index"}
