import json
import re
import threading

import httpx
import pytest

from tests.documents.files import pdf_bytes
from tests.support.model_server import Says
from tests.support.processes import closed_port
from tests.support.serving import events_of, ok

HEAVY = {"numpy", "sqlalchemy", "fastapi", "pydantic", "httpx", "onnxruntime", "pydantic_ai", "pdfminer", "uvicorn"}


def client(server, key):
    return httpx.AsyncClient(
        base_url=server.url, headers={"Authorization": f"Bearer {key}"}, timeout=60, trust_env=False
    )


def test_help_imports_no_heavy_library(processes):
    done = processes.run("--help", PYTHONPROFILEIMPORTTIME="1")
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "ingest" in done.stdout and "typer" in imported
    assert imported & HEAVY == set()


@pytest.mark.slow
def test_init_ingest_and_ask(processes, tmp_path, monkeypatch):
    monkeypatch.setenv("MISHU_EMBEDDER_PROVIDER", "none")
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs/broken.pdf").write_bytes(b"junk")
    (tmp_path / "docs/travel.pdf").write_bytes(pdf_bytes(["Welcome.", "The hotel limit is 450 yuan."]))
    assert processes.run("init", "ws").returncode == 0
    assert "already" in processes.run("init", "ws").stderr
    ingested = processes.run("ingest", "docs", "missing.md", "--kb", "hr", "--workspace", "ws")
    assert ingested.returncode == 1
    assert re.search(r"broken\.pdf.*damaged.*travel\.pdf: version 1.*missing\.md", ingested.stderr, re.DOTALL)
    answer = processes.run("ask", "What is the hotel limit?", "--workspace", "ws").stdout
    assert "450 yuan" in answer and "travel.pdf · page 2" in answer
    assert json.loads(processes.run("parse", "docs/travel.pdf", "--json").stdout)["blocks"][1]["page"] == 2


@pytest.mark.slow
def test_chat_keeps_one_session_and_survives_a_bad_line(processes, plain_workspace, model):
    plain_workspace.configure(llm=model.settings)
    model.says("First.\x1b[2J", "Second.")
    done = processes.run("chat", "--workspace", plain_workspace.path, input="Hello\n\na\0\nThanks\n")
    assert (done.returncode, done.stdout) == (0, "First.[2J\nSecond.\n")
    assert "U+0000" in done.stderr and "First." in model.prompts[1]


@pytest.mark.slow
def test_mistakes_get_a_message_and_no_traceback(processes, plain_workspace):
    assert "mishu init" in processes.run("ask", "Hi", "--workspace", "nowhere").stderr
    plain_workspace.configure(llm={"modle": "x"})
    done = processes.run("serve", "--port", 0, "--workspace", plain_workspace.path)
    assert done.returncode == 1 and "Did you mean `llm.model`?" in done.stderr


@pytest.mark.slow
async def test_keys_and_users_change_while_the_server_runs(processes, workspace):
    where = ("--workspace", workspace.path)
    server = processes.serve("serve", *where)
    key = processes.run("keys", "create", "--user", "ann", "--role", "hr", "--role", "x", *where).stdout
    assert re.fullmatch(r"\S+\n", key)
    processes.run("users", "set", "ann", "--drop-role", "x", "--attribute", "branch=杭州", *where)
    async with client(server, key.strip()) as ann:
        me = ok(await ann.get("/v1/me"))
        assert (me["roles"], me["attributes"]) == (["hr"], {"branch": "杭州"})
        processes.run("keys", "revoke", processes.run("keys", "list", *where).stdout.split()[0], *where)
        assert (await ann.get("/v1/me")).status_code == 401
    assert "--port" in processes.run("serve", "--port", server.url.rpartition(":")[2], *where).stderr
    server.process.terminate()
    assert server.process.wait(30) == 0


@pytest.mark.slow
async def test_a_turn_survives_kill_9(processes, workspace, llm, services):
    await services.runtime.close()
    key, where = (await services.keys.create("default", "ann")).key, ("--workspace", workspace.path)
    request = {"json": {"content": "Hi", "session_id": "s1", "stream": True}, "headers": {"Idempotency-Key": "k"}}
    llm.says(Says(["Hello. How", threading.Event()]), "Hello again.")
    server = processes.serve("serve", *where)
    async with client(server, key) as ann, ann.stream("POST", "/v1/chat", **request) as response:
        events = events_of(response)
        while (await anext(events))[0] != "delta":
            pass
        server.kill()
    async with client(processes.serve("serve", *where), key) as ann:
        async with ann.stream("POST", "/v1/chat", **request) as response:
            seen = [data.get("text") or data.get("status") async for _, data in events_of(response)]
        assert seen[-3:-1] == ["restart", "Hello again."]
        history = ok(await ann.get("/v1/sessions/s1/messages"))["messages"]
    assert [message["content"] for message in history] == ["Hi", "Hello again."]


@pytest.mark.slow
async def test_the_demo_answers_across_languages_under_roles_and_downloads_nothing(processes, local_embedder, stack):
    server = processes.serve("demo", HF_ENDPOINT=f"http://{closed_port(stack)}")
    keys = dict(re.findall(r"^  (\w+) +(mishu_\w+)", server.output, re.MULTILINE))

    async def ask(user, content):
        async with client(server, keys[user]) as person:
            return ok(await person.post("/v1/chat", json={"content": content}))["data"]

    leave = await ask("A9956", "年假可以结转吗？")
    assert leave["sources"][0] == "员工手册.md"
    assert [notice["type"] for notice in leave["notices"]] == ["no_model"]
    assert (await ask("A9956", "公司笔记本电脑丢了怎么办？"))["sources"][0] == "it-guide.md"
    assert "pay-policy.md" in (await ask("H2001", "What is the salary band for G4?"))["sources"]
    assert "pay-policy.md" not in (await ask("A9956", "What is the salary band for G4?"))["sources"]
    await ask("A9956", "我对花生过敏")
    assert "我对花生过敏" in (await ask("A9956", "What am I allergic to?"))["answer"]


@pytest.mark.slow
async def test_without_the_embedder_keywords_carry_on_and_say_so(processes, tmp_path, stack):
    (tmp_path / "knowledge/hr").mkdir(parents=True)
    (tmp_path / "knowledge/hr/travel.md").write_text("The hotel limit is 450 yuan.")
    offline = {"HF_ENDPOINT": f"http://{closed_port(stack)}", "HF_HOME": str(tmp_path / "empty")}
    done = processes.run("ask", "What is the hotel limit?", "--json", **offline)
    reply = json.loads(done.stdout)
    assert reply["sources"] == ["travel.md"]
    assert reply["notices"][-1]["type"] == "embedder_unavailable"
    assert "HF_ENDPOINT" in done.stderr and "HF_ENDPOINT" not in done.stdout
