import asyncio
import re
import signal
import threading

import httpx
import pytest
import sqlalchemy as sa

from mishu.capabilities.knowledge import Upload
from mishu.core import InvalidInput, Overloaded, SettingsError, Unavailable
from mishu.ops.checks import check_database
from mishu.sdk import Mishu
from mishu.store.tables import document_versions, events, runs
from mishu.workspace import open_services
from mishu.workspace.background import run_worker
from tests.support.model_server import Says
from tests.support.serving import events_of, ok, until


async def rows(services, query):
    return await services.database.read(lambda connection: connection.execute(query).all())


async def test_a_server_only_stores_a_run_and_a_worker_of_its_queue_does_it(services, app, working, model):
    ann = app.user("ann", roles=[])
    task = await ann.runs.start("payer", "pay 7")
    async with working("turns"):
        assert (await ann.chat("Hello", business_type="text_chat")).answer == "Noted."
        assert await rows(services, sa.select(runs.c.last_seq).where(runs.c.id == task.id)) == [(1,)]
    async with working("runs") as worker:
        assert (await ann.runs.wait(task.id)).output == "Done."
    [(intent,)] = await rows(services, sa.select(events.c.data).where(events.c.kind == "intent"))
    assert intent["worker"] == worker.database.worker


async def test_a_run_that_a_person_has_answered_goes_before_new_ones(workspace, stack, working):
    workspace.configure(cluster={"enabled": True, "runs": 1})
    ann = Mishu(await stack.enter_async_context(open_services(workspace.path, recover=True))).user("ann", roles=[])
    async with working("runs"):
        paused = await ann.runs.wait((await ann.runs.start("payer", "sign 1")).id)
    new = await ann.runs.start("payer", "pay 2")
    await ann.runs.resume(paused.id, paused.pause.id, True)
    async with working("runs"):
        first, second = await ann.runs.wait(paused.id), await ann.runs.wait(new.id)
    assert (first.status, second.status) == ("done", "done")
    assert first.updated_at < second.updated_at


async def test_a_run_whose_job_was_lost_is_offered_again(services, app, working):
    ann = app.user("ann", roles=[])
    task = await ann.runs.start("payer", "pay 7")
    assert await services.database.write(lambda c: c.exec_driver_sql("DELETE FROM procrastinate_jobs").rowcount) == 1
    async with working():
        assert (await ann.runs.wait(task.id)).output == "Done."


async def test_new_runs_are_refused_when_the_queue_is_full_or_nobody_serves_it(workspace, stack, working, monkeypatch):
    monkeypatch.setattr("mishu.cluster.queues._COUNT_SECONDS", -1)
    workspace.configure(cluster={"enabled": True, "max_queued": 1})
    services = await stack.enter_async_context(open_services(workspace.path, recover=True))
    ann = Mishu(services).user("ann", roles=[])
    await ann.runs.start("payer", "pay 1")
    with pytest.raises(Overloaded, match="1 runs wait in the queue 'runs'"):
        await ann.runs.start("payer", "pay 2")

    workspace.configure(cluster={"enabled": True, "absent_seconds": 3})
    queues = (await stack.enter_async_context(open_services(workspace.path, recover=True))).runtime.dispatcher

    async def refusal():
        try:
            await queues.admit("chat")
        except Unavailable as error:
            return str(error)

    async def is_served():
        return not await refusal()

    assert await until(refusal, 60) == "No worker is serving the queue 'turns'. Start `mishu worker`."
    async with working("turns"):
        await until(is_served, 60)


async def test_whoever_waits_for_a_run_is_told_when_no_worker_is_left(workspace, stack, working, caplog):
    async def doctor():
        found = await check_database(workspace.path, services.settings)
        return next(one.level for one in found if one.subject == "workers")

    async def is_well():
        return await doctor() == "ok"

    workspace.configure(cluster={"enabled": True, "absent_seconds": 3})
    services = await stack.enter_async_context(open_services(workspace.path, recover=True))
    ann = Mishu(services).user("ann", roles=[])
    services.runtime.dispatcher.listening()
    task = await ann.runs.start("payer", "pay 1")
    with pytest.raises(Unavailable, match=f"No worker .* {task.id} is stored"):
        await ann.runs.wait(task.id)
    assert await doctor() == "warning"

    workspace.write("agents/other.yaml", "instructions: Greet.\n")
    async with working("runs") as worker:
        await until(lambda: "workspace differs" in caplog.text, 60)
        await until(is_well, 60)
        assert (await Mishu(worker).user("ann", roles=[]).runs.wait(task.id)).output == "Done."


async def test_workers_read_slow_files_embed_them_and_draw_facts(workspace, stack, working, model):
    workspace.configure(embedder=model.embedder())
    services = await stack.enter_async_context(open_services(workspace.path, recover=True))
    services.knowledge.ingestion.patience = 0
    ann = Mishu(services).user("ann", roles=["admin"])
    model.extractions.otherwise = {"facts": [{"text": "Ann keeps bees.", "quote": "I keep bees", "confidence": 0.9}]}
    await ann.memory.add("s", [{"role": "user", "content": "I keep bees on the roof."}])
    principal = await services.users.principal("default", "ann")
    admin = principal.model_copy(update={"roles": ("admin",)})
    [document] = await services.knowledge.ingestion.add(admin, "hr", [Upload(name="a.md", data=b"Leave is ten days.")])
    assert await rows(services, sa.select(document_versions.c.state, document_versions.c.worker)) == [("reading", None)]

    async def is_ready():
        return (await services.knowledge.catalogue.described([document.id]))[0].status == "ready"

    async with working("documents", "memory"):
        await until(is_ready, 60)
        await until(lambda: model.extractions.requests, 60)
    assert [hit.text for hit in await ann.knowledge.search("leave", kb="hr")] == ["Leave is ten days."]


async def test_a_restart_of_the_database_neither_repeats_a_call_nor_leaves_it_in_doubt(
    services, app, working, postgres, cluster
):
    ann, hold = app.user("ann", roles=[]), cluster.home / "hold"
    hold.touch()
    async with working("runs") as worker:
        task = await ann.runs.start("payer", "pay 7")
        await until((cluster.home / "began-7").exists, 60)
        await asyncio.to_thread(postgres.crash)
        hold.unlink()
        await until(cluster.payments, 60)
        await asyncio.to_thread(postgres.start)
        assert await services.database.is_alive(worker.database.worker)
        assert (await ann.runs.wait(task.id)).output == "Done."
    assert cluster.payments() == [7]
    [(outcome,)] = await rows(services, sa.select(events.c.data).where(events.c.kind == "effect"))
    assert "settled_by" not in outcome


async def test_a_stream_moves_between_servers_and_a_worker_drains_before_it_stops(cluster, model):
    worker, first, second = await asyncio.gather(
        cluster.worker("--metrics-port", 0), cluster.server(), cluster.server()
    )
    key, gate = await cluster.key("ann"), threading.Event()
    one, other = await cluster.client(first, key), await cluster.client(second, key)
    model.says(Says(["Good day. ", gate, "Good night."]))
    body = {"content": "Hello", "business_type": "text_chat", "stream": True}
    async with one.stream("POST", "/v1/chat", json=body, headers={"Idempotency-Key": "k"}) as response:
        heard = [await anext(stream := events_of(response))]
        while heard[-1][0] != "delta":
            heard.append(await anext(stream))
        await stream.aclose()
    first.kill()
    assert [data.get("status") for _, data in heard] == ["started", "writing", None]
    address = re.search(r"Metrics are at (\S+)", cluster.logs[0].read_text())[1]
    async with httpx.AsyncClient(trust_env=False) as scraper:
        assert "mishu_operation_seconds" in (await scraper.get(address)).text

    worker.send_signal(signal.SIGTERM)
    async with other.stream("POST", "/v1/chat", json=body, headers={"Idempotency-Key": "k"}) as response:
        gate.set()
        again = [event async for event in events_of(response)]
    assert again[-1][1]["data"]["answer"] == "Good day. Good night."
    assert await asyncio.to_thread(worker.wait, 60) == 0
    assert len(model.requests) == 1
    assert ok(await other.get(f"/v1/runs/{heard[0][1]['run_id']}"))["status"] == "done"


async def test_a_cluster_says_what_it_lacks(plain_workspace):
    async with open_services(plain_workspace.path) as services:
        with pytest.raises(SettingsError, match="MISHU_CLUSTER_ENABLED"):
            await run_worker(services, [], print, asyncio.Event())
        with pytest.raises(InvalidInput, match="The queues are turns, runs"):
            await run_worker(services, ["chat"], print, asyncio.Event())
    plain_workspace.configure(cluster={"enabled": True})
    with pytest.raises(SettingsError, match="needs PostgreSQL"):
        async with plain_workspace.open():
            pass
