import asyncio

import pytest

from mishu.core import ERASED, Conflict, RunFailed, now
from mishu.runtime import erase_runs
from mishu.store import tables
from tests.runtime.conftest import ANN, value
from tests.support.serving import until


async def test_a_run_logs_its_input_steps_and_output(worker):
    async def body(run, input):
        doubled = await run.step("double", lambda: value(input * 2), int)
        await run.emit("delta", {"text": "hi"})
        return doubled + 1

    runtime = await worker(body)
    run_id = await runtime.start("flow", ANN, 20)
    events = [(event.seq, event.kind, event.key, event.content) async for event in runtime.follow(run_id)]
    assert events == [
        (1, "started", None, 20),
        (2, "step", "double", 40),
        (3, "delta", None, {"text": "hi"}),
        (4, "done", None, 41),
    ]
    assert [event.seq async for event in runtime.follow(run_id, after=2)] == [3, 4]


async def test_another_worker_finishes_a_run_without_repeating_its_steps(worker, database):
    calls, gate = [], asyncio.Event()

    async def work():
        calls.append("work")
        return "result"

    def add_base(connection):
        return connection.execute(tables.bases.insert(), {"tenant": "t", "name": "b", "created_at": now()}).rowcount

    async def body(run, _):
        result = await run.step("work", work, str)
        await run.write("add", lambda: value(add_base), int)
        calls.append("waiting")
        await gate.wait()
        return result

    first = await worker(body)
    run_id = await first.start("flow", ANN, None)
    await until(lambda: "waiting" in calls)
    await first.close()
    gate.set()
    assert (await (await worker(body)).wait(run_id)).result() == "result"
    assert calls == ["work", "waiting", "waiting"]


async def test_a_stalled_worker_cannot_write_after_a_takeover(worker):
    stalled, gate = asyncio.Event(), asyncio.Event()

    async def slow(run, _):
        stalled.set()
        await gate.wait()
        return await run.step("who", lambda: value("stale"), str)

    first = await worker(slow, lease=0.01)
    second = await worker(lambda run, _: run.step("who", lambda: value("fresh"), str))
    run_id = await first.start("flow", ANN, None)
    await stalled.wait()
    await second.wait(run_id)
    gate.set()
    await until(lambda: not first._held)
    assert [event.content for event in await first.events(run_id) if event.kind in ("step", "done")] == ["fresh"] * 2


async def test_starting_an_id_twice_runs_once(worker):
    calls = []
    runtime = await worker(lambda run, input: value(calls.append(input)))
    await asyncio.gather(*(runtime.start("flow", ANN, n, id="run_1") for n in range(5)))
    await runtime.wait("run_1")
    assert len(calls) == 1


async def test_a_session_takes_one_turn_at_a_time_across_workers(worker):
    order = []

    async def body(run, n):
        order.append(f"start {n}")
        await asyncio.sleep(0.05)
        order.append(f"end {n}")

    workers = [await worker(body), await worker(body)]
    ids = [await workers[n % 2].start("flow", ANN, n, "s1") for n in range(3)]
    await workers[0].wait(ids[-1])
    assert order == [f"{edge} {n}" for n in range(3) for edge in ("start", "end")]


@pytest.mark.parametrize(
    ("error", "status", "message"), [(Conflict("Taken."), 409, "Taken."), (KeyError("secret"), 500, "KeyError")]
)
async def test_a_failure_is_stored_and_raised(worker, error, status, message):
    async def body(run, _):
        raise error

    runtime = await worker(body)
    state = await runtime.wait(await runtime.start("flow", ANN, None))
    with pytest.raises(RunFailed, match=message) as failure:
        state.result()
    assert (state.status, failure.value.status) == ("failed", status)
    assert "secret" not in str(failure.value)


async def test_an_erased_run_keeps_its_shape_and_loses_its_words(worker, database):
    runtime = await worker(lambda run, input: run.step("echo", lambda: value(input), str))
    run_id = await runtime.start("flow", ANN, "4417")
    await runtime.wait(run_id)
    await database.write(lambda connection: erase_runs(connection, [run_id], []))
    events = await runtime.events(run_id)
    assert [(event.kind, event.content) for event in events] == [
        ("started", ERASED),
        ("step", ERASED),
        ("done", ERASED),
    ]


async def test_a_step_is_redone_if_what_it_read_is_erased_meanwhile(worker, database):
    reads = [["message:1"], []]

    async def read():
        await database.write(lambda connection: erase_runs(connection, [], ["message:1"]))
        return reads.pop(0)

    runtime = await worker(lambda run, _: run.step("read", read, list[str], sources=lambda found: found))
    assert (await runtime.wait(await runtime.start("flow", ANN, None))).result() == []
