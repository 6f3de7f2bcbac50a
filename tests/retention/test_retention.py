import asyncio
from datetime import timedelta

import pytest
import sqlalchemy as sa

from mishu.core import Principal, now
from mishu.retention.stuck_runs import RunWatch
from mishu.runtime import Flow, run_source
from mishu.sdk import Mishu
from mishu.store.tables import audit, contents, entries, events, messages, model_calls, runs, sessions
from mishu.workspace import open_services

ANN = Principal(user_id="ann")


def later(days=31):
    return now() + timedelta(days)


async def column(services, wanted):
    return await services.database.read(lambda connection: connection.scalars(sa.select(wanted)).all())


async def change(services, statement):
    await services.database.write(lambda connection: connection.execute(statement))


async def ran(services, flow, id, **options):
    await services.runtime.wait(await services.runtime.start(flow, ANN, "words", id=id, **options))


async def say(services, session_id, *texts):
    said = [{"role": "user", "content": text} for text in texts]
    return await Mishu(services).user("ann").memory.add(session_id, said)


@pytest.fixture
def keeping(workspace, stack):
    async def ends(run, input):
        return input

    async def waits(run, input):
        await run.child("child", "ends", input)
        return (await run.ask("sure", "approval", "Sure?")).value

    async def start(recover=False, **periods):
        workspace.configure(retention=periods)
        services = await stack.enter_async_context(open_services(workspace.path, recover))
        services.runtime.register(Flow("ends", "1", ends))
        services.runtime.register(Flow("waits", "1", waits))
        services.runtime.register(Flow("hangs", "1", lambda *_: asyncio.Event().wait()))
        return services

    return start


def logged(table, at):
    blank = {sa.Text: "", sa.Integer: 0, sa.Float: 0, sa.Boolean: False, sa.JSON: []}
    return table.insert().values({one.name: blank.get(type(one.type), at) for one in table.c if one.name != "id"})


async def test_nothing_is_removed_by_default(keeping):
    services = await keeping()
    await say(services, "s", "Hello there.")
    await ran(services, "ends", "old")
    assert await services.retention.sweep(later(9000)) == {}
    assert await column(services, runs.c.id) and await column(services, messages.c.id)


async def test_an_idle_conversation_goes_and_its_facts_stay(keeping, monkeypatch):
    monkeypatch.setattr("mishu.retention.runs._MESSAGES", 2)
    services = await keeping(conversations_days=30)
    ann = Mishu(services).user("ann")
    await say(services, "old", "I live in Hangzhou.", "The zebra escaped.", "It ran.", "It came back.")
    folder = services.workspace / ".mishu/files"
    await change(services, messages.update().values(file=await services.files.store(b"picture")))
    await say(services, "new", "The otter swam.")
    await change(services, sessions.update().where(sessions.c.id == "new").values(updated_at=later(2)))
    assert await ann.memory.search("zebra")

    assert await services.retention.sweep(later()) == {"conversations": 1}
    assert [session.id for session in await ann.sessions()] == ["new"]
    assert not await services.database.read(
        lambda c: c.execute(entries.select().where(entries.c.text.contains("zebra"))).all()
    )
    assert "zebra" not in repr(await ann.memory.search("zebra")) and not list(folder.iterdir())
    [fact] = await ann.memory.facts()
    assert "Hangzhou" in repr(await ann.memory.search("Hangzhou"))
    assert (await ann.memory.erase(id=fact.id)).facts == [fact.id]


async def test_a_paused_run_keeps_all_that_it_needs_and_resumes(keeping, monkeypatch):
    monkeypatch.setattr("mishu.retention.runs._SESSIONS", 1)
    monkeypatch.setattr("mishu.retention.runs._BATCH", 1)
    services = await keeping(conversations_days=30, runs_days=30)
    [read] = await say(services, "read", "It was read.")
    for name in ("asking", "unrelated"):
        await say(services, name, "Some words.")
        await ran(services, "ends", name, session_id=name)
    await ran(services, "waits", "paused", sources=[run_source("asking"), read.source])
    await ran(services, "ends", "handed", sources=[run_source("paused")])

    assert await services.retention.sweep(later()) == {"conversations": 1, "runs": 1}
    assert sorted(await column(services, sessions.c.id)) == ["asking", "read"]
    left = set(await column(services, runs.c.id))
    assert len(left) == 4 and "unrelated" not in left and set(await column(services, contents.c.run_id)) == left

    [pause] = (await services.runtime.state("paused")).pauses
    await services.runtime.answer("paused", pause.id, ANN, True)
    assert (await services.runtime.wait("paused")).status == "done"
    monkeypatch.undo()
    assert await services.retention.sweep(later(29)) == {"conversations": 0, "runs": 0}
    assert await services.retention.sweep(later()) == {"conversations": 2, "runs": 4}
    assert not await column(services, events.c.seq)


async def test_an_erasure_still_reaches_what_repeats_an_expired_run(keeping):
    services = await keeping(runs_days=30)
    [message] = await say(services, "s", "The zebra escaped.")
    await ran(services, "ends", "old", sources=[message.source])
    await ran(services, "ends", "recent", sources=[run_source("old")])
    await change(services, runs.update().where(runs.c.id == "recent").values(updated_at=later(2)))
    await services.retention.sweep(later())
    assert set(await column(services, contents.c.run_id)) == {"recent"}
    await Mishu(services).user("ann").memory.erase(id=message.id)
    assert not await column(services, contents.c.run_id)


async def test_a_conversation_goes_on_after_its_runs_have_expired(keeping):
    services = await keeping(runs_days=30)
    ann = Mishu(services).user("ann")
    await ann.chat("I live in Hangzhou.", session_id="s")
    assert await services.retention.sweep(later()) == {"runs": 1}
    assert await services.retention.sweep(later()) == {"runs": 0}
    assert not await column(services, contents.c.run_id) and len(await ann.runs.all()) == 1
    assert "Hangzhou" in (await ann.chat("What do you remember about me?", session_id="s")).answer
    assert len(await ann.history("s")) == 4


async def test_two_servers_sweep_each_kind_by_its_own_period(keeping, monkeypatch):
    monkeypatch.setattr("mishu.retention.service._ROWS", 2)
    periods = {"conversations_days": 1, "runs_days": 1, "model_calls_days": 10, "audit_days": 20}
    one, other = await keeping(**periods), await keeping(**periods)
    for n, age in enumerate((5, 15, 15, 25, 25)):
        await say(one, f"s{n}", "Some words.")
        await ran(one, "ends", f"r{n}")
        for table in (audit, model_calls):
            await change(one, logged(table, later(2 - age)))
    first, second = await asyncio.gather(one.retention.sweep(later(2)), other.retention.sweep(later(2)))
    removed = {kind: first[kind] + second[kind] for kind in first}
    assert removed == {"conversations": 5, "runs": 5, "model_calls": 4, "audit": 2}


async def test_a_stuck_run_is_counted_and_reported_once(keeping, caplog):
    services = await keeping()
    await ran(services, "waits", "paused")
    await services.runtime.start("hangs", ANN, None, id="silent")
    await change(services, runs.update().values(updated_at=now() - timedelta(minutes=6)))
    await services.runtime.start("hangs", ANN, None, id="busy")
    watch = RunWatch(services.database, services.observer, 5)
    await watch.look()
    await watch.look()
    assert [record.args[0] for record in caplog.records if "is stuck" in record.msg] == ["silent"]
    gauge = services.observer.registry.get_sample_value
    assert [gauge("mishu_runs", {"status": status}) for status in ("running", "paused", "stuck")] == [2, 1, 1]


async def test_a_server_keeps_up_by_itself(keeping):
    await change(await keeping(), logged(audit, later(-5)))
    services = await keeping(recover=True, audit_days=1)
    async with asyncio.timeout(10):
        while await column(services, audit.c.id) or b'status="stuck"' not in services.observer.exposition():
            await asyncio.sleep(0.01)


async def test_the_words_of_a_removed_conversation_leave_the_run_logs_too(keeping):
    services = await keeping(conversations_days=30)
    ann = Mishu(services).user("ann")
    turn = (await ann.chat("Where did the zebra go?", session_id="old")).run_id
    await ran(services, "ends", "handed", sources=[run_source(turn)])
    await ran(services, "ends", "unrelated")
    kept = (await ann.chat("Hello", session_id="new")).run_id
    await change(services, sessions.update().where(sessions.c.id == "new").values(updated_at=later(2)))
    assert await services.retention.sweep(later()) == {"conversations": 1, "runs": 2}
    assert set(await column(services, contents.c.run_id)) == {"unrelated", kept}
