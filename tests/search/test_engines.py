"""Engines that are down, behind, emptied or restarted, and feeders that race."""

import asyncio
import base64
import os
import random
import subprocess
import sys
from functools import partial

import pytest
import sqlalchemy as sa
from pydantic import ValidationError

from mishu.core import SettingsError, Unavailable, now
from mishu.search import Index, SearchSettings, feeds
from mishu.store import tables
from tests.search.stores import PATIENCE, destroy, exists, on
from tests.support.serving import until

TEXTS = {"leave": "Annual leave is five days, 年假五天", "typo": "reimbursement"}


def many(size, name="many"):
    return {f"{name}{n}": f"canteen menu {n}" for n in range(size)}


@pytest.fixture
def restart(engines, lacking):
    if not all(programs := [os.environ.get(f"MISHU_TEST_{name.upper()}_RESTART") for name in engines]):
        lacking("needs engines that may be killed: run scripts/with-milvus scripts/with-opensearch scripts/test")
    return lambda: [subprocess.run([program], check=True, timeout=400) for program in programs]


@on("milvus", "opensearch", "both")
async def test_switching_on_fills_an_engine_which_then_answers_in_place_of_the_database(store):
    before = await store.start(engines=False)
    await before.add({**TEXTS, **many(2100)})
    one = await store.ready()
    await one.assert_engines_match()
    for name, table in {"opensearch": tables.entry_terms, "milvus": tables.entry_vectors}.items():
        if name in store.engines:
            await one.change(table.delete())
    assert (await one.owners("reimbursment"))[0] == "typo"
    assert await (await store.start(None)).owners("年假") == ["leave"]


@on("milvus", "opensearch", "both")
async def test_an_outage_is_visible_and_its_writes_are_retried(store):
    large, small = await store.ready(), await store.ready(scan_limit=100)
    await large.add({**TEXTS, "gone": "Annual leave was three days"})
    await large.catch_up()
    for relay in store.engines.values():
        relay.cut()
    hasty = [await store.start(engine_timeout=0.5, scan_limit=limit) for limit in (0, 100)]
    for process in (large, small):
        await store.stop(process)
    await hasty[0].remove("gone")
    await hasty[0].add({"new": "Annual leave carries over"})
    for process, wanted in zip(hasty, ({"new"}, {"new", "leave"}), strict=True):
        found = await process.search("annual leave")
        assert all(name in found.problem.lower() for name in store.engines)
        assert wanted <= {hit.owner for hit in found.hits} <= {"new", "leave", "typo"}
    assert await hasty[0].select(tables.backlog)
    with pytest.raises(Unavailable, match="Check it"):
        await hasty[0].index.rebuild().run(print)
    for relay in store.engines.values():
        relay.mend()
    for process in hasty:
        await store.stop(process)
    later = await store.ready()
    await later.index.rebuild().run(print)
    await later.assert_engines_match()
    assert set(await later.owners("annual leave", k=2)) == {"new", "leave"}


@on("both")
async def test_an_engine_that_hangs_is_given_up_on(store):
    await (one := await store.ready()).add(TEXTS)
    await one.catch_up()
    for relay in store.engines.values():
        relay.hangs = lambda _: True
    hasty = await store.start(engine_timeout=0.5, scan_limit=100)
    found = await hasty.search("annual leave", 1)
    assert found.hits[0].owner == "leave" and "Milvus" in found.problem and "OpenSearch" in found.problem
    for relay in store.engines.values():
        relay.cut()
        relay.mend()


@on("both")
async def test_a_long_lag_is_made_up_for_in_a_small_scope_and_reported_in_a_large_one(store):
    large, small = await store.ready(), await store.ready(scan_limit=5000)
    async with store.lagging():
        await large.add({**TEXTS, **many(1100), "last": "parking permits"})
        assert await small.owners("annual leave", k=1) == ["leave"]
        found = await large.search("parking", 1)
        assert found.hits[0].owner == "last" and "is behind" in found.problem
    await large.catch_up()
    assert await large.owners("annual leave", k=1) == ["leave"]


@on("both")
async def test_an_engine_that_lost_its_data_says_so_and_is_filled_again(store):
    await (one := await store.ready()).add(TEXTS)
    await one.catch_up()
    for feed in await one.engine_feeds():
        destroy(feed)
    assert (await one.search("annual leave")).problem
    await one.catch_up()
    await one.assert_engines_match()
    for feed in await one.engine_feeds():
        destroy(feed)
    await one.remove("typo")
    await one.index.work()
    await one.add({"new": "written to an index that is gone"})
    await one.catch_up()
    await one.assert_engines_match()


@on("both")
async def test_engines_that_are_killed_come_back_with_everything(restart, store):
    await (one := await store.ready()).add({**TEXTS, "gone": "Annual leave was three days"})
    await one.catch_up()
    restarting = asyncio.create_task(asyncio.to_thread(restart))
    await until(lambda: _has_problem(one, restarting), PATIENCE)
    await one.remove("gone")
    await one.add({"new": "Annual leave carries over"})
    await restarting
    await one.catch_up()
    await one.assert_engines_match()
    assert set(await one.owners("annual leave", k=2)) == {"new", "leave"}


async def _has_problem(process, restarting):
    return restarting.done() or (await process.search("annual leave")).problem


@on("both", "both-on-sqlite")
async def test_engines_get_no_text_and_an_erasure_reaches_them_before_a_command_ends(store):
    await (one := await store.ready()).add({"locker": "My locker code is swordfish", **TEXTS}, tags=["marlinspike"])
    await one.catch_up()
    assert await one.owners("swordfish", k=1, tags=[["marlinspike"]]) == ["locker"]
    await store.stop(one)
    command = await store.start(None)
    await command.remove("locker")
    await store.stop(command)
    await (await store.start(None, engines=False)).assert_engines_match()
    for relay in store.engines.values():
        assert b"mishu_" in relay.sent
        assert not any(word in relay.sent for word in (b"swordfish", b"locker", b"marlinspike"))


@on("both", "both-on-sqlite")
async def test_any_number_of_writers_and_feeders_leave_the_engines_equal_to_the_database(store):
    async def churn(process, seed):
        chance, own = random.Random(seed), []
        for turn in range(12):
            await process.add(new := many(4, f"{seed}-{turn}-"), readers=["x"] * (turn % 2), vectors=turn % 3 > 0)
            chance.shuffle(own := [*own, *new])
            await process.remove(own.pop(), own.pop())
            await process.index.work()

    processes = [await store.start() for _ in range(3)]
    await asyncio.gather(*(churn(process, seed) for seed, process in enumerate(processes)))
    await processes[0].catch_up()
    assert len(await processes[0].engine_feeds()) == 2
    await processes[0].assert_engines_match()


@on("both")
async def test_a_change_that_commits_late_is_not_lost(store):
    slow = await store.start(engines=False)
    waiting = sa.text("SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND query LIKE 'LOCK%'")
    rows = await slow.rows(TEXTS)
    with slow.database.engine.begin() as transaction:  # open while the engines are switched on
        slow.index.add(transaction, "t", "c", rows[:1])
        starting = asyncio.create_task(store.ready())
        await until(lambda: slow.database.read(lambda c: starting.done() or c.scalar(waiting)), PATIENCE)
    one = await starting
    with slow.database.engine.begin() as transaction:  # open while later changes are fed
        slow.index.add(transaction, "t", "c", rows[1:])
        await one.add({"quick": "overtakes it"}, readers=["x"])
        await one.catch_up()
    await one.catch_up()
    await one.assert_engines_match()


@on("milvus", "opensearch")
async def test_a_stalled_feeder_cannot_bring_back_what_was_deleted(store, monkeypatch):
    await store.stop(await store.ready())
    stalled, other = await store.start(), await store.start()
    [engine], reached, resume = stalled.index._feeder.engines, asyncio.Event(), asyncio.Event()
    write = engine.write

    async def write_late(*arguments):
        reached.set()
        await resume.wait()
        await write(*arguments)

    monkeypatch.setattr(engine, "write", write_late)
    await stalled.add(TEXTS)
    late = asyncio.create_task(stalled.index.work())
    await asyncio.wait_for(reached.wait(), PATIENCE)
    await other.change(tables.feeds.update().values(lease_until=now()))
    await other.remove("leave")
    await other.catch_up()
    resume.set()
    await late
    await until(lambda: _is_fed(other), PATIENCE)  # with no search, which would notice the entry too
    await other.assert_engines_match()


async def _is_fed(process):
    return not await process.index.work() and not await process.select(tables.backlog)


@on("both")
async def test_an_engine_that_is_wrong_gives_nothing_away_and_is_put_right(store):
    await (one := await store.ready()).add({**TEXTS, "kept": "Annual report"})
    await one.add({"secret": "Annual bonus"}, readers=["board"])
    await one.catch_up()
    async with store.lagging():
        await one.remove("leave")
        await one.change(tables.backlog.delete())
        closed = max(partition.id for partition in await one.select(tables.partitions))
        await one.change(tables.entries.update().where(tables.entries.c.owner == "kept").values(partition_id=closed))
    assert await one.owners("annual leave") == ["typo"]
    await one.catch_up()
    await one.assert_engines_match()


@on("both-on-sqlite")
async def test_an_entry_that_a_restore_brings_back_is_indexed_again(store):
    await (one := await store.ready()).add(TEXTS)
    await one.catch_up()
    backup = [dict(row._mapping) for row in await one.select(tables.entries)]
    await one.remove("leave")
    await one.catch_up()
    await one.change(tables.entries.insert().values(backup[0]))
    for feed in await one.engine_feeds():
        await one.database.write(partial(feeds.refill, feed_id=feed.id))
    await one.catch_up()
    await one.assert_engines_match()


@on("both")
async def test_credentials_are_sent_and_never_shown(store, caplog):
    secrets = {"opensearch_user": "mishu", "opensearch_password": "hunter2", "milvus_token": "mishu:hunter2"}
    await (one := await store.ready(**secrets)).add(TEXTS)
    await one.catch_up()
    assert b"Basic " + base64.b64encode(b"mishu:hunter2") in store.engines["opensearch"].sent
    for feed in await one.engine_feeds():
        destroy(feed)
    assert "hunter2" not in (await one.search("leave")).problem + caplog.text
    await one.catch_up()


@on("both")
async def test_pruning_forgets_engines_that_are_switched_off_and_names_their_indexes(store):
    await (one := await store.ready()).add(TEXTS)
    await store.stop(one)
    plain = await store.start(engines=False)
    left = await plain.index.rebuild().prune(lambda *_: None)
    assert len(left) == 2 and all(map(exists, left))
    await plain.add({"new": "parking permits"})
    assert await plain.select(tables.backlog) == []
    assert await plain.owners("annual leave", k=1) == ["leave"]
    for feed in left:
        destroy(feed)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"milvus_url": "./milvus.db"}, "must be an address"),
        ({"opensearch_url": "http://admin:hunter2@127.0.0.1:9200"}, "must hold no password"),
        ({"opensearch_user": "admin"}, "needs both"),
    ],
)
def test_bad_settings_are_named(settings, cause):
    with pytest.raises(ValidationError, match=cause):
        SearchSettings(**settings)


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
async def test_a_missing_package_gives_the_install_command(database, monkeypatch):
    monkeypatch.setitem(sys.modules, "pymilvus", None)
    with pytest.raises(SettingsError, match="pip install pymilvus"):
        Index(database, None, SearchSettings(milvus_url="http://127.0.0.1:19530"))
