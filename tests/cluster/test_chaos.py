"""Three workers and two servers under load, while workers are killed and PostgreSQL crashes."""

import asyncio
import itertools
import random
import uuid
from collections import Counter

import httpx
import sqlalchemy as sa

from mishu.store.tables import extractions, runs
from mishu.workspace import open_services
from tests.support.serving import ok, until

PEOPLE = 8


class Load:
    """Repeats each request, under one key and at either server, until it is acknowledged."""

    def __init__(self, chance):
        self.chance = chance
        self.numbers = itertools.count(1)
        self.payments, self.turns, self.notes, self.documents = {}, [], [], []
        self.refusals = Counter()
        self.going = True

    async def post(self, clients, path, **body):
        headers = {"Idempotency-Key": uuid.uuid4().hex}
        while True:
            try:
                response = await self.chance.choice(clients).post(path, json=body, headers=headers)
            except httpx.TransportError as error:
                raise AssertionError(f"A server dropped {path}") from error
            if response.status_code != 503:
                return ok(response)
            self.refusals[path] += 1
            await asyncio.sleep(0.3)

    async def note(self, clients, n):
        messages = [{"role": "user", "content": f"I like tea {n}."}]
        await self.post(clients, "/v1/memory/messages", session_id=f"n{n}", messages=messages)
        self.notes.append((clients[1], n))

    async def person(self, clients):
        while self.going:
            n = next(self.numbers)
            self.payments[n] = clients[0], (await self.post(clients, "/v1/runs", flow="payer", input=f"pay {n}"))["id"]
            await self.note(clients, n)
            await self.post(clients, "/v1/knowledge/hr/documents", documents=[{"name": f"d{n}", "text": f"Rule {n}."}])
            self.documents.append(f"d{n}")
            reply = await self.post(
                clients, "/v1/chat", content=f"Turn {n}", session_id=f"t{n}", business_type="text_chat"
            )
            self.turns.append((clients[0], n, reply["data"]["answer"]))


async def test_nothing_acknowledged_is_lost_or_repeated_or_stranded(cluster, postgres, pytestconfig):
    rounds = 12 if pytestconfig.getoption("--all-crash-points") else 2
    # They all start on an empty database, so they all migrate at once.
    started = await asyncio.gather(*(cluster.worker() for _ in range(3)), cluster.server(), cluster.server())
    workers, servers, load = started[:3], started[3:], Load(random.Random(1))
    keys = [await cluster.key(f"p{n}", "admin") for n in range(PEOPLE)]
    people = [[await cluster.client(server, key) for server in servers] for key in keys]

    async def more_turns():
        enough = len(load.turns) + PEOPLE
        await until(lambda: len(load.turns) >= enough, 180)

    async def outage():
        """Everyone may be waiting for the killed worker's runs, so it lasts until a new request has been refused."""
        before = load.refusals.total()
        await asyncio.to_thread(postgres.crash)
        group.create_task(load.note(people[0], next(load.numbers)))
        await asyncio.gather(asyncio.sleep(2), until(lambda: load.refusals.total() > before, 180))
        await asyncio.to_thread(postgres.start)

    async with asyncio.TaskGroup() as group:
        for clients in people:
            group.create_task(load.person(clients))
        for round in range(rounds):
            await more_turns()
            workers[round % 3].kill()
            workers[round % 3] = await cluster.worker()
            if round % 2 == 0:
                await outage()
        await more_turns()
        load.going = False

    doubts = 0
    for invoice, (client, run_id) in load.payments.items():

        async def settled(client=client, run_id=run_id):
            run = ok(await client.get(f"/v1/runs/{run_id}"))
            return run["status"] != "running" and run

        while (run := await until(settled, 180))["status"] == "paused":
            assert run["pause"]["kind"] == "in_doubt"
            doubts += 1
            answer = "done" if invoice in cluster.payments() else "retry"
            ok(await client.post(f"/v1/runs/{run_id}/resume", json={"pause_id": run["pause"]["id"], "answer": answer}))
        assert (run["status"], run["output"]) == ("done", "Done."), run
    assert cluster.payments() == sorted(load.payments)

    async def said(client, session):
        return [message["content"] for message in ok(await client.get(f"/v1/sessions/{session}/messages"))["messages"]]

    for client, n, answer in load.turns:
        assert await said(client, f"t{n}") == [f"Turn {n}", answer]
    for client, n in load.notes:
        assert await said(client, f"n{n}") == [f"I like tea {n}."]
    async with open_services(cluster.workspace.path) as services:
        stored = await services.knowledge.catalogue.documents(await services.users.principal("default", "p0"), "hr")
        assert sorted((one.name, one.version) for one in stored) == sorted((name, 1) for name in load.documents)
        statuses = await services.database.read(lambda c: Counter(c.scalars(sa.select(runs.c.status))))
        assert statuses == {"done": len(load.payments) + len(load.turns)}
        unclaimed = sa.select(extractions).where(extractions.c.claim.is_(None))

        async def remembered():
            return not await services.database.read(lambda c: c.execute(unclaimed).first())

        await until(remembered, 180)
        taken_over = await services.database.read(
            lambda c: len(c.execute(runs.select().where(runs.c.attempts > 1)).all())
        )
    assert all(process.poll() is None for process in (*workers, *servers))
    print(f"{statuses['done']} runs, {taken_over} taken over, {doubts} in doubt, {load.refusals.total()} refusals")
