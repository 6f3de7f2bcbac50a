import json

import pytest
import yaml

TOOLS = '''
import json, os, time
from pathlib import Path

import mishu


def note(*entry):
    with (Path(__file__).parent.parent / "ledger").open("a") as file:
        file.write(json.dumps(entry) + "\\n")


def refund(amount, result):
    note("refund", amount)


@mishu.tool(effect="once", approval=False, trusted=True, compensate=refund, timeout=2)
def pay(amount: int) -> str:
    """Pay an invoice."""
    note("pay", amount)
    if amount == 9:
        os.kill(os.getpid(), 9)
    if amount == 408:
        time.sleep(5)
    return f"receipt R-{amount}"


@mishu.tool
async def send(to: str, context: mishu.ToolContext) -> str:
    """Send a letter."""
    note("send", to, context.principal.user_id)
    return "sent"


@mishu.tool(effect="once", approval="cfo", roles=["finance"])
def wire(amount: int) -> str:
    """Wire money abroad."""
    note("wire", amount)
    return "wired"


@mishu.tool(effect="read")
def fetch(url: str, times: int = 1) -> str:
    """Read a web page."""
    if url == "broken":
        raise mishu.ToolError("The page is gone.")
    return " ".join(f"Line {n} of {url}." for n in range(times))
'''


class Office:
    def __init__(self, workspace, stack):
        self.workspace = workspace
        self._stack = stack
        workspace.write("tools/office.py", TOOLS)
        self.declare()

    def declare(self, **definition):
        definition = {"instructions": "Do office work.", "tools": ["pay", "send", "wire", "fetch"], **definition}
        self.workspace.write("agents/clerk.yaml", yaml.safe_dump(definition))

    @property
    def ledger(self):
        file = self.workspace.path / "ledger"
        return [json.loads(line) for line in file.read_text().splitlines()] if file.exists() else []

    async def run(self, task="Do it.", roles=(), **definition):
        """Declares the agent, opens the workspace, and runs the task until it ends or pauses."""
        self.declare(**definition)
        self.app = await self._stack.enter_async_context(self.workspace.open())
        self.ann = self.app.user("ann", roles=roles)
        return await self.again(task)

    async def again(self, task):
        return await self.ann.runs.wait((await self.ann.runs.start("clerk", task)).id)

    async def answer(self, run, answer, user=None):
        await (user or self.ann).runs.resume(run.id, run.pause.id, answer)
        return await self.ann.runs.wait(run.id)


@pytest.fixture
def office(plain_workspace, model, stack):
    plain_workspace.configure(llm=model.settings)
    return Office(plain_workspace, stack)


@pytest.fixture
def both_offices(workspace, llm, stack):
    """On each database."""
    return Office(workspace, stack)


def offered(request):
    return [tool["function"]["name"] for tool in request.get("tools", [])]
