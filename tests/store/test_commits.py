import asyncio
import threading

import pytest
import sqlalchemy as sa

from mishu.core import Unavailable
from mishu.store import open_database
from mishu.store.tables import erased_sources as names


@pytest.fixture
async def database(tmp_path, monkeypatch):
    monkeypatch.setattr("mishu.store.sqlite._SECONDS", 60)
    database = await open_database("sqlite:///a.db", tmp_path)
    yield database
    await database.close()


def adding(name, then=lambda connection: None):
    return lambda connection: (connection.execute(names.insert(), {"source": name}), then(connection), name)[-1]


async def together(database, *works, cancel=None):
    """Each one's result or error, and how many commits they took."""
    gate, commits = threading.Event(), []
    sa.event.listen(database.engine, "commit", commits.append)
    tasks = [asyncio.create_task(database.write(work)) for work in (lambda _: gate.wait(60), *works)]
    await asyncio.sleep(0)
    if cancel is not None:
        tasks[1 + cancel].cancel()
    gate.set()
    return (await asyncio.gather(*tasks, return_exceptions=True))[1:], len(commits)


async def stored(database):
    return await database.read(lambda connection: sorted(connection.scalars(sa.select(names.c.source))))


async def test_writes_that_wait_share_a_commit_and_one_that_fails_leaves_the_others_whole(database):
    outcomes, commits = await together(database, adding("a"), adding("b", lambda _: 1 / 0), adding("c"))
    assert (outcomes[0], type(outcomes[1]), outcomes[2], commits) == ("a", ZeroDivisionError, "c", 1)
    assert await stored(database) == ["a", "c"]


async def test_a_write_that_is_cancelled_before_its_turn_is_not_made(database):
    await together(database, adding("a"), adding("b"), cancel=0)
    assert await stored(database) == ["b"]


async def test_no_write_is_acknowledged_that_a_full_disk_took_with_it(database):
    def fill(connection):
        connection.exec_driver_sql("PRAGMA max_page_count = 1")
        try:
            connection.execute(names.insert(), {"source": "x" * 1_000_000})
        finally:
            connection.exec_driver_sql("PRAGMA max_page_count = 1000000")

    outcomes, _ = await together(database, adding("a"), fill, adding("c"))
    assert isinstance(outcomes[1], Unavailable) and "full" in str(outcomes[1])
    assert await stored(database) == [one for one in outcomes if isinstance(one, str)] != []
