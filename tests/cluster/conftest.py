import asyncio
import json
import os
import sys
from contextlib import asynccontextmanager

import httpx
import pytest

from mishu.workspace import open_services
from mishu.workspace.background import run_worker
from tests.cluster.postgres import Postgres
from tests.support.model_server import calls
from tests.support.processes import SERVING, printed
from tests.support.workspaces import Workspace

# The bank is a file. A payment lands at the end of a call, which a lookup made too early would miss.
BANK = """
import time
from pathlib import Path

import mishu

HOME = Path({home!r})


def find(invoice: int) -> str | None:
    return "Paid." if str(invoice) in (HOME / "bank").read_text().split() else None


@mishu.tool(effect="once", approval=False, lookup=find, timeout=300)
def pay(invoice: int) -> str:
    'Pay an invoice.'
    (HOME / f"began-{{invoice}}").touch()
    while (HOME / "hold").exists():
        time.sleep(0.02)
    time.sleep(0.2)
    with (HOME / "bank").open("a") as bank:
        bank.write(f"{{invoice}}\\n")
    time.sleep(0.2)
    return "Paid."


@mishu.tool(effect="once")
def sign(invoice: int) -> str:
    'Sign an invoice.'
    return "Signed."
"""


def reply_to(body):
    if body["messages"][-1]["role"] == "tool":
        return "Done."
    if not body.get("tools") or not body["messages"][-1]["content"][-1].isdigit():
        return "Noted."
    tool, invoice = json.dumps(body["messages"][-1]["content"]).strip('"').split()[-2:]
    return calls(tool, invoice=int(invoice))


class Cluster:
    """Real processes on one workspace."""

    def __init__(self, workspace, processes, stack):
        self.workspace = workspace
        self.home = workspace.path.parent
        self.logs = []
        self._processes = processes
        self._stack = stack

    def payments(self):
        return sorted(map(int, (self.home / "bank").read_text().split()))

    async def worker(self, *arguments):
        return (await self._start("is working for", "worker", *arguments))[0]

    async def server(self):
        process, found = await self._start(SERVING, "serve", "--port", 0)
        process.url = found[1]
        return process

    async def key(self, user, *roles):
        async with open_services(self.workspace.path) as services:
            return (await services.keys.create("default", user, roles, False)).key

    async def client(self, server, key):
        headers = {"Authorization": f"Bearer {key}"}
        client = httpx.AsyncClient(base_url=server.url, headers=headers, timeout=120, trust_env=False, verify=False)
        return await self._stack.enter_async_context(client)

    async def _start(self, pattern, *arguments):
        process, log = self._processes.start(sys.executable, "-m", "mishu", *arguments, "-w", self.workspace.path)
        self.logs.append(log)
        return process, await asyncio.to_thread(printed, process, log, pattern)


def furnish(workspace, model):
    model.otherwise = reply_to
    workspace.configure(cluster={"enabled": True}, llm=model.settings, limits={"requests_per_minute": 0})
    workspace.write("tools/bank.py", BANK.format(home=str(workspace.path.parent)))
    workspace.write("agents/payer.yaml", "strategy: react\ninstructions: Pay invoices.\ntools: [pay, sign]\n")
    (workspace.path.parent / "bank").touch()
    return workspace


@pytest.fixture
def postgres(lacking):
    if not (programs := os.environ.get("MISHU_TEST_POSTGRES_BIN")):
        lacking("needs a PostgreSQL that it can restart: run scripts/with-postgres scripts/test")
    with Postgres(programs) as server:
        yield server


@pytest.fixture
def workspace(tmp_path, postgres, model):
    return furnish(Workspace(tmp_path / "workspace", database={"url": postgres.url}), model)


@pytest.fixture
def cluster(workspace, processes, stack):
    return Cluster(workspace, processes, stack)


@pytest.fixture
def working(workspace):
    """A worker in the test's own process, which has drained when the block ends."""

    @asynccontextmanager
    async def working(*queues):
        async with open_services(workspace.path) as services:
            stop, ready = asyncio.Event(), asyncio.Event()
            task = asyncio.create_task(run_worker(services, queues, ready.set, stop))
            waiting = asyncio.create_task(ready.wait())
            await asyncio.wait([task, waiting], return_when=asyncio.FIRST_COMPLETED)
            waiting.cancel()
            try:
                yield services
            finally:
                stop.set()
                await task

    return working
