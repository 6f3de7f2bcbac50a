"""Run with a released `mishu`: uses each workspace as a company would, and prints what it left there as JSON."""

import asyncio
import json
import sys
from pathlib import Path

import yaml
from mishu.app import Mishu, open_services
from mishu.app.backup import back_up

import mishu
from tests.agents.conftest import Office
from tests.support.model_server import ModelServer, calls
from tests.support.serving import ok, serving, until
from tests.support.workspaces import Workspace

PEOPLE = {"root": ["admin"], "ann": ["finance"], "hal": ["hr"], "meg": ["manager", "cfo"]}
FORM = {
    "title": "Leave request",
    "fields": {"days": {"type": "number"}},
    "approver": "manager",
    "submit": {"tool": "file_form"},
}
FILING = '''
import json
from pathlib import Path

import mishu


@mishu.tool(effect="once")
def file_form(process: str, applicant: dict, fields: dict) -> str:
    """File a form."""
    with (Path(__file__).parent.parent / "ledger").open("a") as file:
        file.write(json.dumps(["file", fields["days"]]) + "\\n")
    return "filed"
'''


async def use(path, url, model):
    workspace = Workspace(path, database={"url": url}, llm=model.settings, embedder=model.embedder())
    workspace.configure(knowledge={"bases": {"pay": {"roles": ["hr"]}}})
    Office(workspace, None)
    workspace.write("tools/filing.py", FILING)
    workspace.write("processes/leave.yaml", yaml.safe_dump(FORM))
    workspace.write("knowledge/pay/bands.md", "The top salary band is 90,000 yuan.")
    async with open_services(path, recover=True) as services, serving(services) as api:
        await services.read_folders()
        keys = {name: (await services.keys.create("default", name, roles)).key for name, roles in PEOPLE.items()}
        root, ann = await api.client(keys["root"]), Mishu(services).user("ann")
        for text in ("Annual leave is ten days.", "Annual leave is twelve days."):
            ok(await root.post("/v1/knowledge/handbook/documents", files={"file": ("leave.md", text.encode())}))
        await Mishu(services).user("root").knowledge.add_text("handbook", "audit", "The audit is in May.", roles=["hr"])

        for text in ("I live in Hangzhou.", "I live in Suzhou."):
            await ann.memory.add("moving", [{"role": "user", "content": text}], wait=True)
        attached = await ann.attach(workspace.write("notes.md", "My locker is number 417."))
        model.says("It is number 417 [1].", "Annual leave is twelve days [1].")
        await ann.chat("Which locker is mine?", session_id="talk", attachments=[attached.id])
        reply = await ann.chat("How many days is annual leave?", session_id="talk")
        await ann.close_session("talk")
        http = await api.client(keys["ann"])
        ok(await http.post(f"/v1/runs/{reply.run_id}/feedback", json={"rating": "down", "review": True}))

        forms = {}
        for session, days in (("unconfirmed", 2), ("confirmed", 3)):
            forms[session] = await ann.chat("Leave request", session_id=session, business_type="process_init")
            forms[session] = await ann.chat(session_id=session, form_data={"days": days})
        await ann.chat(session_id="confirmed", action="confirm", pause_id=forms["confirmed"].pause.id)
        model.says(calls("wire", amount=70))
        agent = await ann.runs.wait((await ann.runs.start("clerk", "Wire 70.")).id)

        async def all_wait():
            return len(await ann.runs.all(status="paused")) == 4 and not await ann.runs.all(status="running")

        await until(all_wait)
        return {
            "keys": keys,
            "attachment": attached.id,
            "form": forms["unconfirmed"].pause.id,
            "agent": agent.id,
            "facts": sorted(fact.text for fact in await ann.memory.facts()),
            "sessions": {one.id: [m.content for m in await ann.history(one.id)] for one in await ann.sessions()},
        }


async def main(folder, *urls):
    assert not Path(mishu.__file__).is_relative_to(Path(__file__).parents[2] / "src")
    left = {}
    with ModelServer() as model:
        for url in urls:
            name = url.partition(":")[0].partition("+")[0]
            left[name] = await use(Path(folder, name), url, model)
    back_up(Path(folder, "sqlite"), Path(folder, "backup.zip"))
    # What a kill between storing an original and recording it leaves.
    for name in left:
        async with open_services(Path(folder, name)) as services:
            await services.files.store(b"An orphan.")
    print(json.dumps(left))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
