import os

import pytest
import sqlalchemy as sa

from mishu.core import SettingsError, now
from mishu.evals import evaluate
from mishu.store import tables
from mishu.workspace import open_services
from tests.evals.support import BAND, PAY, run, set_of

TOOL = """
from pathlib import Path
import mishu

@mishu.tool(effect="once", approval=False)
def order(process: str = "", applicant: dict | None = None, fields: dict | None = None) -> str:
    "Orders."
    Path(__file__).with_name("ordered").touch()
    return "done"
"""
FORM = "title: Order\nkeywords: [pencils]\nfields: {count: {type: number, default: 1}}\nsubmit: {tool: order}\n"
HOME = {"question": "Where do I live?", "user": "ann"}


def everything(connection):
    return {name: connection.execute(table.select()).all() for name, table in tables.metadata.tables.items()}


async def test_real_memory_is_neither_read_nor_changed_and_live_use_is_counted(services, app):
    await services.users.put("default", "ann", ["hr"], {})
    await app.user("root", roles=["admin"]).knowledge.add_text("hr", "pay.md", PAY, roles=["hr"])
    ann = app.user("ann")
    await ann.chat("I live in Suzhou.", session_id="one")
    await ann.chat("Thanks", session_id="one")
    await ann.chat("Hello")
    await ann.memory.add("imported", [{"role": "user", "content": "I like tea."}])
    given = [("default", 1), ("default", 1), ("default", 1), ("default", -1), ("other", -1)]
    thumbs = [{"run_id": str(n), "tenant": one[0], "rating": one[1], "at": now()} for n, one in enumerate(given)]
    await services.database.write(lambda connection: connection.execute(sa.insert(tables.ratings), thumbs))
    before = await services.database.read(everything)
    cases = set_of(
        {**HOME, "told": "I live in Chengdu.", "points": "Chengdu", "forbidden": "Suzhou"},
        {**HOME, "answerable": False},
        {**BAND, "user": "ann", "points": "21100"},
    )
    result = await evaluate(services, cases)
    assert [one.diagnosis for one in result.outcomes] == ["correct"] * 3
    assert await services.database.read(everything) == before
    assert (result.live.follow_up.value, result.live.satisfaction.value) == (0.5, 0.75)
    assert result.conditions.configuration == services.observer.configuration
    assert "MISHU_DATABASE_URL" not in os.environ


async def test_a_form_that_a_script_confirms_is_not_submitted(plain_workspace):
    ordered = plain_workspace.write("tools/shop.py", TOOL).with_name("ordered")
    plain_workspace.write("processes/order.yaml", FORM)
    await run(plain_workspace, {"before": "I need pencils", "question": "confirm"})
    assert not ordered.exists()
    async with plain_workspace.open() as app:
        for text in ("I need pencils", "confirm"):
            await app.user("ann").chat(text, session_id="real")
    assert ordered.exists()


async def test_an_unknown_user_is_refused_before_anything_is_asked(plain_workspace):
    async with open_services(plain_workspace.path) as services:
        with pytest.raises(SettingsError, match=r"set\.yaml, case 1: there is no user 'ann'"):
            await evaluate(services, set_of(HOME))


async def test_an_earlier_configuration_can_be_evaluated(plain_workspace, monkeypatch):
    async with open_services(plain_workspace.path) as services:
        earlier = services.observer.configuration
    plain_workspace.write("prompts/en.yaml", "greeting: Ahoy.")
    monkeypatch.setenv("MISHU_CONFIGURATION", earlier)
    result = await run(plain_workspace, {"question": "Hello"})
    assert result.conditions.configuration == earlier and "Ahoy" not in result.outcomes[0].exchange.reply.answer
