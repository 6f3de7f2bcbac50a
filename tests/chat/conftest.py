import sqlite3
from contextlib import closing
from dataclasses import dataclass

import pytest

from mishu.sdk import Mishu
from mishu.workspace import open_services
from tests.support.saga import Ledger

TOOLS = """
import json
from pathlib import Path
import mishu

def note(*entry):
    with open(Path(__file__).parents[1] / "world", "a") as world:
        world.write(json.dumps(entry) + "\\n")

@mishu.tool(effect="read", trusted=True)
def leave_balance() -> int:
    '''Days of leave left.'''
    return 7

@mishu.tool(approval=False, trusted=True)
def send_mail(to: str) -> str:
    '''Send a mail.'''
    note("mail", to)
    return "sent"

@mishu.tool(approval="manager")
def pay(amount: int) -> str:
    '''Pay.'''
    note("pay", amount)
    return "paid"

@mishu.tool(effect="read")
def salaries() -> str:
    '''For the payroll agent.'''
    return "zq9 earns 91000"

@mishu.tool
def file_it(process: str, applicant: dict, fields: dict) -> str:
    '''Files a form.'''
    note("filed", fields)
    return "R-1"
"""
CLAIM = """
title: [报销, Expense claim]
fields: {amount: {type: number, label: Amount}, reason: {label: Reason}}
submit: {tool: file_it}
"""
LOANS = """
url: sqlite:///loans.db
model_sql: true
tables:
  loans: {rows: {auditor: "true", "*": "owner = :user_id"}}
"""


@dataclass
class Office:
    """A small fictional company, with a scripted model."""

    workspace: object
    model: object
    services: object

    @property
    def world(self):
        return Ledger(self.workspace.path / "world").read()

    @property
    def told(self):
        """What the model was given as the results of its last calls."""
        return [one["content"] for one in self.model.requests[-1]["messages"] if one["role"] == "tool"]

    @property
    def offered(self):
        return {tool["function"]["name"] for tool in self.model.requests[-1].get("tools", ())}

    def user(self, name, *roles):
        return Mishu(self.services).user(name, roles=list(roles) or None)

    async def attach(self, name, file, text):
        return await self.user(name).attach(self.workspace.write(file, text))

    async def say(self, text, *script, user=None, **options):
        self.model.script[:] = script
        return await (user or self.user("ann")).chat(text, **{"session_id": "s1", **options})


@pytest.fixture
def open_office(plain_workspace, model, stack):
    async def open_with(**settings):
        write = plain_workspace.write
        write("tools/office.py", TOOLS)
        write("processes/claim.yaml", CLAIM)
        write("processes/hire.yaml", CLAIM.replace("报销, Expense claim", "Hiring") + "roles: [hr]")
        write("agents/payroll.yaml", "description: Runs payroll.\ntools: [salaries]\nroles: [hr]")
        write("datasources/loans.yaml", LOANS)
        write("knowledge/handbook/travel.md", "# Travel\n\nThe hotel limit is 450 yuan a night. Claim within 5 days.")
        write("knowledge/handbook/credit.md", "# Credit\n\nA loan over 300 yuan needs the president's approval.")
        write("knowledge/hr/pay.md", "# Pay\n\nThe director's bonus is 77000 yuan.")
        with closing(sqlite3.connect(plain_workspace.path / "loans.db")) as loans, loans:
            loans.execute("CREATE TABLE loans (id INTEGER PRIMARY KEY, owner TEXT, amount INTEGER)")
            loans.execute("INSERT INTO loans VALUES (1, 'ann', 200), (2, 'ann', 640), (3, 'bob', 98765)")
        plain_workspace.configure(llm=model.settings, knowledge={"bases": {"hr": {"roles": ["hr"]}}}, **settings)
        services = await stack.enter_async_context(open_services(plain_workspace.path, recover=True))
        await services.read_folders()
        await services.data_service.check()
        return Office(plain_workspace, model, services)

    return open_with


@pytest.fixture
async def office(open_office):
    return await open_office()
