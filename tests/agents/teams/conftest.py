import re
from collections import defaultdict

import pytest
import yaml

from mishu.agents.teams.remote import load_sdk
from mishu.sdk import Mishu
from mishu.workspace import open_services
from tests.agents.conftest import TOOLS, Office

load_sdk()

AGENTS = ["ana", "bob", "cyd", "dee"]


class TeamHarness:
    """Members run at the same time, so each agent has a script of its own."""

    ledger = Office.ledger

    def __init__(self, workspace, model, stack):
        self.workspace, self._stack = workspace, stack
        self.scripts, self.prompts, self.order = defaultdict(list), defaultdict(list), []
        workspace.configure(llm=model.settings)
        workspace.write("tools/office.py", TOOLS)
        model.otherwise = self._reply
        for name in AGENTS:
            self.agent(name)

    def agent(self, name, **more):
        definition = {"instructions": f"You are <{name}>.", "tools": ["pay", "send", "fetch"], **more}
        self.workspace.write(f"agents/{name}.yaml", yaml.safe_dump(definition))

    def says(self, **scripts):
        for name, replies in scripts.items():
            self.scripts[name] += replies

    def declare(self, tasks, members=None, **more):
        tasks = {name: {"do": f"Do {name}.", **task} for name, task in tasks.items()}
        definition = {"members": {name: {} for name in AGENTS} | (members or {}), "tasks": tasks, **more}
        self.workspace.write("teams/crew.yaml", yaml.safe_dump(definition, sort_keys=False))

    async def open(self, tasks, members=None, **more):
        self.declare(tasks, members, **more)
        await self.restart()

    async def restart(self):
        await self._stack.aclose()
        services = await self._stack.enter_async_context(open_services(self.workspace.path))
        if services.model:
            await services.model.load()  # so that loading it is not taken for silence
        self.app = Mishu(services)
        self.ann = self.app.user("ann")

    async def run(self, request="Report on May.", user=None):
        user = user or self.ann
        return await user.runs.wait((await user.runs.start("crew", request)).id)

    async def answer(self, run, answer):
        await self.ann.runs.resume(run.id, run.pause.id, answer)
        return await self.ann.runs.wait(run.id)

    def _reply(self, body):
        name = re.search(r"You are <(\w+)>", body["messages"][0]["content"])[1]
        self.order.append(name)
        self.prompts[name].append(body["messages"][-1]["content"])
        reply = self.scripts[name].pop(0) if self.scripts[name] else f"From {name}."
        return reply() if callable(reply) else reply


@pytest.fixture
def team(plain_workspace, model, stack):
    return TeamHarness(plain_workspace, model, stack)


@pytest.fixture
def team_on_each_database(workspace, model, stack):
    """On each database."""
    return TeamHarness(workspace, model, stack)


def faults(run):
    return [(fault["kind"], fault["task"], fault["agent"], fault["version"]) for fault in run.details["faults"]]
