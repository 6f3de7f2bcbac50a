import json
from textwrap import dedent

import pytest

TOOLS = """
import json, os
from pathlib import Path

import mishu


def note(*entry):
    with (Path(__file__).parent.parent / "ledger").open("a") as file:
        file.write(json.dumps(entry) + "\\n")


@mishu.tool(approval=False, trusted=True, compensate=lambda: note("refund"))
def pay(amount: int) -> dict:
    note("pay", amount)
    if amount == 137:
        os.kill(os.getpid(), 9)
    return {"paid": amount}


@mishu.tool(approval="cfo", roles=["finance"])
def wire(amount: int) -> str:
    note("wire", amount)
    return "wired"


@mishu.tool(effect="read", trusted=True)
def echo(value: int | str) -> int | str:
    return value


@mishu.tool(effect="read")
def fetch() -> str:
    return "a stranger's page"
"""

HEAD = """
import asyncio, operator, uuid
from typing import Annotated, TypedDict

from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.types import Command, Overwrite, RetryPolicy, Send, interrupt

import mishu


class State(TypedDict, total=False):
    task: str
    seen: Annotated[list, operator.add]
    answer: str


def line(*nodes, state=State, **schemas):
    return StateGraph(state, **schemas).add_sequence(nodes).add_edge(START, nodes[0].__name__)

"""


class GraphHarness:
    def __init__(self, workspace, stack):
        self.workspace = workspace
        self._stack = stack
        workspace.write("tools/office.py", TOOLS)

    @property
    def ledger(self):
        file = self.workspace.path / "ledger"
        return [json.loads(line) for line in file.read_text().splitlines()] if file.exists() else []

    def write(self, source, **offer):
        self.workspace.write("graphs/job.py", f"{HEAD}offer = {offer}\n{dedent(source)}")

    async def restart(self, roles=()):
        await self._stack.aclose()
        self.app = await self._stack.enter_async_context(self.workspace.open())
        self.ann = self.app.user("ann", roles=roles)

    async def run(self, source, task="Do it.", roles=()):
        self.write(source)
        await self.restart(roles)
        return await self.ann.runs.wait((await self.ann.runs.start("job", task)).id)

    async def answer(self, run, answer, user=None):
        await (user or self.ann).runs.resume(run.id, run.pause.id, answer)
        return await self.ann.runs.wait(run.id)


@pytest.fixture
def harness(plain_workspace, stack):
    return GraphHarness(plain_workspace, stack)


@pytest.fixture
def harness_on_each_database(workspace, stack):
    """On each database."""
    return GraphHarness(workspace, stack)
