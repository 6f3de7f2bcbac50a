import asyncio
import secrets
from functools import partial

import sqlalchemy as sa

from mishu.runtime import read_log, rewrite, runs_containing
from mishu.store import shared_text, tables
from tests.runtime.conftest import ANN, value
from tests.support.serving import until

RULES = 'Answer "briefly".\n请简短回答。' * 9


async def stored_bytes(database):
    rows = await database.read(lambda connection: connection.execute(tables.contents.select()).all())
    return sum(len(row.packed or str(row.body)) for row in rows)


async def test_what_a_run_repeats_takes_room_once_and_is_read_back_from_any_place(worker, database):
    noise = secrets.token_hex(1000)

    async def body(run, _):
        await run.parallel([partial(run.step, f"{n}", partial(value, f"{n} {noise}"), str) for n in range(2)])
        for n in range(2, 70):
            await run.step(f"{n}", partial(value, f"{n} {noise}"), str, deferred=bool(n % 10))
        return noise

    runtime = await worker(body)
    run_id = await runtime.start("flow", ANN, None)

    assert (await runtime.wait(run_id)).result() == noise
    for after in (1, 30, 64, 70):
        *steps, _ = await runtime.events(run_id, after)
        assert [step.content for step in steps] == [f"{step.key} {noise}" for step in steps] != []
    assert await stored_bytes(database) < 5 * len(noise)


async def test_rewriting_a_content_keeps_those_that_repeated_it(worker, database):
    said, kept = f"My code is {secrets.token_hex(80)}.", secrets.token_hex(80)

    async def body(run, _):
        await run.step("first", partial(value, [said, kept]), list[str])
        run.refer_to(shared_text(RULES))
        await run.emit("prompt", [RULES, kept])
        return kept

    runtime = await worker(body)
    await runtime.wait(run_id := await runtime.start("flow", ANN, None))
    holding = partial(runs_containing, principal=ANN, text=said.upper(), since=None)
    assert await database.read(holding) == {run_id}

    await database.write(lambda connection: rewrite(connection, read_log(connection, run_id), {2: ["", kept]}))

    assert [event.content for event in await runtime.events(run_id)] == [None, ["", kept], [RULES, kept], kept]
    assert await database.read(holding) == set()


async def test_a_content_that_spells_out_a_name_is_not_given_its_text(worker):
    [name] = shared_text(RULES)
    forged = f"{'.' * 200} \0{name}\0"

    async def body(run, _):
        run.refer_to(shared_text(RULES))
        await run.emit("prompt", [RULES, forged])

    runtime = await worker(body)
    await runtime.wait(run_id := await runtime.start("flow", ANN, None))
    assert (await runtime.events(run_id))[1].content == [RULES, forged]


async def test_a_deferred_step_is_done_again_unless_a_later_event_was_stored(worker, database):
    done, gate = [], asyncio.Event()

    async def work(name):
        done.append(name)

    async def body(run, _):
        await run.step("early", partial(work, "early"), None, deferred=True)
        await run.step("kept", partial(work, "kept"), None)
        await run.step("late", partial(work, "late"), None, deferred=True)
        await gate.wait()

    first = await worker(body)
    run_id = await first.start("flow", ANN, None)
    await until(lambda: "late" in done)
    await first.close()
    gate.set()

    assert (await (await worker(body)).wait(run_id)).status == "done"
    assert done == ["early", "kept", "late", "late"]


async def test_a_last_write_is_not_made_by_a_run_that_is_cancelled_before_it_ends(worker, database):
    reached, gate = asyncio.Event(), asyncio.Event()

    def add(connection):
        connection.execute(tables.erased_sources.insert(), {"source": "written"})

    async def body(run, _):
        await run.write_last("add", partial(value, add))
        reached.set()
        await gate.wait()

    runtime, other = await worker(body), await worker(body)
    count = sa.select(sa.func.count()).select_from(tables.erased_sources)
    run_id = await runtime.start("flow", ANN, None)
    await reached.wait()
    await other.cancel(run_id, "ann")
    gate.set()

    assert (await runtime.wait(run_id)).status == "cancelled"
    assert await database.read(lambda connection: connection.scalar(count)) == 0
    await runtime.wait(await runtime.start("flow", ANN, None))
    assert await database.read(lambda connection: connection.scalar(count)) == 1
