"""What every back end must do."""

from contextlib import AsyncExitStack
from dataclasses import replace

import pytest

from mishu.core import Conflict
from mishu.search import bm25
from mishu.store import tables
from tests.search.stores import on
from tests.support.model_server import ModelServer

pytestmark = on()

FILLER = {f"filler{n}": f"Notice {n} about the canteen and its menu, 食堂菜单" for n in range(40)}
TEXTS = {"cat": "我养了一只猫", "typo": "reimbursement", "code": "The order code is zx81, as the long notice says"}


def quiet(*_):
    pass


async def test_keywords_vectors_and_filters_find_what_the_database_alone_would(store, model):
    model.width = 256
    one = await store.ready()
    await one.add(FILLER, tags=["old"])
    await one.add(TEXTS, tags=["new", "pinned"], vectors=False)
    await one.catch_up()
    plain = await store.start(engines=False)
    for text, best in {"猫": "cat", "reimbursment": "typo", "ZX81": "code"}.items():
        assert (await one.owners(text))[0] == best
        assert await one.search(text, 1) == await plain.search(text, 1)
    assert set(await one.owners("canteen menu", tags=[["new", "other"], ["pinned"]])) == set(TEXTS)
    assert await one.owners("canteen", tags=[["new"], ["old"]]) == await one.owners("canteen", tags=[[]]) == []
    wordy = await store.start(None)
    assert set(await wordy.owners("nothing shared", tags=[["pinned"]], everything=True)) == set(TEXTS)
    for text in ('"] or id >= id or tags in ["', '{"match_all": {}}', "?!", "的" * 50_000):
        assert await wordy.owners(text) == await one.owners(text, tags=[[text]]) == []


async def test_what_is_fair_by_both_measures_beats_what_tops_one(store, model):
    model.width = 256
    one, query = await store.ready(), "parking permit"
    words_and_meaning = {f"words{n}": (f"{query} {query}", "zzzz") for n in range(30)}
    words_and_meaning |= {f"meaning{n}": ("where cars may stand", query) for n in range(30)}
    words_and_meaning["fair"] = (f"{query} rules", f"{query} rules")
    words, meanings = [await one.rows({owner: own[at] for owner, own in words_and_meaning.items()}) for at in (0, 1)]
    rows = [replace(row, embedding=meant.embedding) for row, meant in zip(words, meanings, strict=True)]
    await one.database.write(lambda connection: one.index.add(connection, "t", "c", rows))
    await one.catch_up()
    assert await one.owners(query, k=1) == ["fair"]


async def test_forbidden_entries_neither_appear_nor_crowd_out_nor_change_scores(store):
    one = await store.ready()
    await one.add({"open": "The salary review is in spring, with many other things besides."})
    await one.catch_up()
    before = await one.search("salary review")
    await one.add({f"hr{n}": "salary review" for n in range(60)}, readers=["hr"])
    await one.add({f"foreign{n}": "salary review" for n in range(60)}, tenant="other")
    await one.catch_up()
    assert before.hits and await one.search("salary review") == before
    assert len(await one.owners("salary", roles=("hr",), k=100)) == 61


@pytest.mark.parametrize("lags", [False, True])
async def test_writes_deletions_and_changes_of_permission_count_at_once(store, lags):
    one, other = await store.ready(), await store.start()
    crowd = {f"crowd{n}": "meal allowance" for n in range(50)}
    await one.add({**crowd, "kept": "The meal allowance is paid monthly", "secret": "meal allowance of the board"})
    await one.catch_up()
    async with AsyncExitStack() as stack:
        if lags:
            await stack.enter_async_context(store.lagging())
        await one.remove(*crowd, "secret")
        await one.add({"secret": "meal allowance of the board"}, readers=["board"])
        await one.add({"new": "餐补40元 meal"})
        if not lags:
            await one.catch_up()
        assert await other.owners("meal allowance") == ["kept", "new"]
        assert set(await other.owners("meal allowance", roles=("board",))) == {"kept", "new", "secret"}
        assert bool(await one.select(tables.backlog)) == bool(lags and store.engines)
    await other.catch_up()
    await other.assert_engines_match()


async def test_a_restart_loses_nothing_that_was_not_yet_indexed(store):
    first = await store.ready()
    await store.stop(first)
    unaware = await store.start(None, engines=False)
    await unaware.add(TEXTS)
    await store.stop(unaware)
    second = await store.ready()
    await second.assert_engines_match()
    assert (await second.owners("reimbursment"))[0] == "typo"


async def test_m11_the_embedder_changes_under_live_servers(store, model):
    async def finds(process, owner, text):
        [hit] = (found := await process.search(text, 1)).hits
        assert (hit.owner, found.problem) == (owner, None)
        assert hit.similarity > 0.99

    model.width = 32
    old = await store.ready()
    await old.add({**FILLER, **TEXTS})
    await old.catch_up()
    with ModelServer() as other:
        # At the same width, mixed vectors would raise no error. Milvus must also cope with another.
        other.width = 64 if len(store.engines) == 2 else 32
        prefix = "quite another space of vectors altogether: "
        new = await store.start({**other.embedder("b"), "query_prefix": prefix, "passage_prefix": prefix})
        await new.index.rebuild().run(quiet)
        await old.add({"by old": "written before the restart"})
        await new.add({"by new": "written after the restart"})
        await old.add({"bare": "with no vector at first"}, vectors=False)
        for process in (old, new, old):
            await process.catch_up()
        assert await old.index.work() == await new.index.work() == 0
        for process in (old, new):
            await finds(process, "typo", "reimbursement")
            await finds(process, "by old", "written before the restart")
            await finds(process, "by new", "written after the restart")
            await finds(process, "bare", "with no vector at first")

        with pytest.raises(Conflict, match="still searches with"):
            await new.index.rebuild().prune(quiet)
        await store.stop(old)
        assert await new.index.rebuild().prune(quiet) == []
        assert {entry.embedder for entry in await new.select(tables.entries)} == {new.embedder.known_identity}
        assert await new.select(tables.spare_vectors) == await new.index.rebuild().unused() == []
        assert len(await new.engine_feeds()) == len(store.engines)
        await finds(new, "typo", "reimbursement")
        await finds(new, "by old", "written before the restart")
        await store.stop(new)


async def test_a_rebuild_mends_the_indexes_from_the_text(store):
    one = await store.ready()
    await one.add({**FILLER, **TEXTS}, tags=["all"])
    await one.catch_up()
    before = [await one.search(text, 1, tags=[["all"]]) for text in ("猫", "zx81 notice", "reimbursment")]
    entries = tables.entries.c
    await one.change(tables.entries.update().where(entries.owner == "cat").values(terms=bm25.pack(["dog"])))
    if one.database.engine.name != "sqlite":
        for table in tables.postgres_metadata.tables.values():
            await one.change(table.delete())
    former = {feed.name for feed in await one.engine_feeds()}
    await (await store.start()).index.rebuild().run(quiet)
    await one.catch_up()
    assert not former & {feed.name for feed in await one.engine_feeds()}
    await one.assert_engines_match()
    assert [await one.search(text, 1, tags=[["all"]]) for text in ("猫", "zx81 notice", "reimbursment")] == before
