import asyncio
import threading
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from mishu.core import SettingsError, Unavailable, now
from mishu.evals.sandbox import sandbox
from mishu.ops.backup import back_up
from mishu.ops.doctor import Doctor
from mishu.ops.restore import restore
from mishu.sdk import Mishu
from mishu.store import Bucket, StorageSettings
from mishu.store.tables import messages
from mishu.workspace import open_services
from tests.support.serving import error_of, ok, until

DOCUMENTS = "/v1/knowledge/hr/documents"


def file(name, data):
    return {"files": {"file": (name, data)}}


async def names(services, kb="hr"):
    return sorted(one.name for one in await Mishu(services).user("root", roles=["admin"]).knowledge.documents(kb))


async def test_originals_go_to_the_bucket_and_leave_it_with_their_documents(serve, s3, plain_workspace):
    ok(await (await (await serve()).user("ann", "admin")).post(DOCUMENTS, **file("old.md", b"From before.")))
    ann = await (await serve(storage=s3.settings)).user("ann")
    ok(await ann.post(DOCUMENTS, **file("new.md", b"Leave is ten days.")))
    ok(await ann.post("/v1/files", **file("mine.md", b"My peanut allergy.")))
    assert s3.originals == [b"Leave is ten days.", b"My peanut allergy."]
    for name, data in (("old.md", b"From before."), ("new.md", b"Leave is ten days.")):
        assert (await ann.get(f"{DOCUMENTS}/{name}")).content == data
        ok(await ann.delete(f"{DOCUMENTS}/{name}"))
    ok(await ann.post("/v1/memory/erase", json={"containing": "peanut"}))
    assert s3.originals == list((plain_workspace.path / ".mishu/files").iterdir()) == []


@pytest.mark.parametrize("fault", ["request", "answer"])
async def test_an_upload_in_an_outage_is_refused_and_leaves_nothing(serve, s3, fault):
    api = await serve(storage=s3.settings)
    ann = await api.user("ann", "admin")
    ok(await ann.post(DOCUMENTS, **file("a.md", b"Leave is ten days.")))
    s3.line.fault = fault
    message = error_of(await ann.post(DOCUMENTS, **file("b.md", b"Never acknowledged.")), 503)
    assert "The storage s3://mishu/" in message and s3.settings["secret_key"] not in message
    assert (b"Never acknowledged." in s3.originals) == (fault == "answer")
    error_of(await ann.get(f"{DOCUMENTS}/a.md"), 503)
    assert ok(await ann.post("/v1/knowledge/hr/search", json={"query": "leave"}))["results"]
    s3.line.fault = None
    await api.services.retention.sweep(now())
    assert (await names(api.services), s3.originals) == (["a.md"], [b"Leave is ten days."])


async def test_a_store_that_hangs_holds_up_only_those_who_need_it(serve, s3):
    ann = await (await serve(storage=s3.settings)).user("ann", "admin")
    s3.line.fault = "hang"
    uploads = [asyncio.create_task(ann.post(DOCUMENTS, **file(f"{n}.md", b"Text."))) for n in range(12)]
    await until(lambda: len(s3.line.asked) >= 8)
    ok(await ann.post(DOCUMENTS, json={"documents": [{"name": "a", "text": "Leave is ten days."}]}))
    assert ok(await ann.post("/v1/chat", json={"content": "How many days is leave?"}))["data"]["sources"] == ["a"]
    assert not any(upload.done() for upload in uploads)
    s3.line.cut()
    assert {response.status_code for response in await asyncio.gather(*uploads)} == {503}


async def test_an_erasure_in_an_outage_says_so_and_is_finished_by_any_server(serve, s3):
    ann = await (await serve(storage=s3.settings)).user("ann")
    ok(await ann.post("/v1/files", **file("mine.md", b"My peanut allergy.")))
    s3.line.fault = "request"
    for _ in range(2):
        assert "records are gone" in error_of(await ann.post("/v1/memory/erase", json={"all": True}), 503)
    assert (ok(await ann.get("/v1/files"))["files"], len(s3.originals)) == ([], 1)
    s3.line.fault = None
    ok(await (await (await serve()).user("ann")).post("/v1/memory/erase", json={"all": True}))
    assert s3.originals == []


async def test_an_evaluations_twin_writes_nothing_to_the_bucket(serve, s3):
    async with sandbox((await serve(storage=s3.settings)).services) as twin:
        assert await twin.files.load(await twin.files.store(b"a trial")) == b"a trial"
    assert s3.originals == []


async def test_retention_reaches_the_bucket(serve, s3):
    services = (await serve(storage=s3.settings, retention={"conversations_days": 1})).services
    await Mishu(services).user("ann").memory.add("s", [{"role": "user", "content": "A picture"}])
    picture = messages.update().values(file=await services.files.store(b"picture"))
    await services.database.write(lambda connection: connection.execute(picture))
    assert s3.originals == [b"picture"]
    await services.retention.sweep(now() + timedelta(2))
    assert s3.originals == []


async def test_a_backup_holds_the_buckets_originals_or_is_not_written(s3, plain_workspace, tmp_path):
    plain_workspace.configure(storage=s3.settings)
    async with plain_workspace.open() as app:
        await app.user("ann", roles=["admin"]).knowledge.add_file("hr", plain_workspace.write("a.md", "Ten days."))
    s3.line.fault = "request"
    with pytest.raises(Unavailable, match="The storage"):
        back_up(plain_workspace.path, tmp_path / "backup.zip")
    s3.line.fault = None
    assert back_up(plain_workspace.path, tmp_path / "backup.zip").warnings == []
    restore(tmp_path / "new", tmp_path / "backup.zip")
    s3.line.fault = "request"
    async with Mishu.open(tmp_path / "new") as app:
        assert await app.user("ann").knowledge.original("hr", "a.md") == b"Ten days."


async def test_documents_and_words_come_from_the_bucket_and_code_never_does(s3, plain_workspace, model):
    plain_workspace.configure(storage={**s3.settings, "workspace": True}, llm=model.settings)
    plain_workspace.write("persona.md", "You are the folder's.")
    plain_workspace.write("prompts/zh.yaml", "handed_over: 本地")
    s3.put("persona.md", "You are the bucket's.")
    s3.put("prompts/en.yaml", "handed_over: Remote")
    s3.put("knowledge/hr/假期/年假 a+b.md", "Leave is ten days.")
    for name in ("tools/a.py", "graphs/a.py", "connectors/a.yaml", "mishu.yaml", "prompts/a.py", "knowledge/hr/.a.md"):
        s3.put(name, "raise SystemExit")
    async with plain_workspace.open() as app:
        await app.user("ann").chat("Hello")
        assert await names(app._services) == ["假期/年假 a+b.md"]
        said = [app._services.translations.say("handed_over", language) for language in ("en", "zh")]
    assert said == ["Remote", "本地"] and "the bucket's" in model.prompts[0] and "the folder's" not in model.prompts[0]
    assert len([line for line in s3.line.asked if line.startswith("GET") and "/workspace/" in line]) == 4
    s3.put("prompts/en.yaml", "handed_ovre: Remote")
    with pytest.raises(SettingsError, match=r"s3://mishu/\w+/workspace/prompts/en.yaml: unknown key"):
        await plain_workspace.open().__aenter__()


async def test_bases_follow_the_bucket_and_outlast_a_listing_that_fails(s3, workspace, stack):
    workspace.configure(storage={**s3.settings, "workspace": True}, limits={"max_upload_mb": 0.001})
    for name, text in (("hr/a.md", "One."), ("hr/b.md", "Two."), ("it/c.md", "Three."), ("hr/big.md", "x" * 2000)):
        s3.put(f"knowledge/{name}", text)
    services, other = [await stack.enter_async_context(open_services(workspace.path)) for _ in range(2)]
    for skipped in await asyncio.gather(services.read_folders(), other.read_folders()):
        assert list(skipped) == ["hr/big.md"]
    assert s3.originals == [b"One.", b"Three.", b"Two."]
    s3.put("knowledge/hr/a.md", "New.")
    for name in ("it/c.md", "hr/big.md"):
        s3.bucket.delete(f"workspace/knowledge/{name}")
    s3.line.asked.clear()
    await services.read_folders()
    assert [line.rpartition("/")[2] for line in s3.line.asked if "/knowledge/" in line] == ["a.md"]
    assert s3.originals == [b"New.", b"One.", b"Three.", b"Two."]

    s3.line.fault = "request"
    with pytest.raises(Unavailable, match="The storage"):
        await services.read_folders()
    await services.warm_up(30)
    s3.line.fault = None
    for name in ("a.md", "b.md"):
        s3.bucket.delete(f"workspace/knowledge/hr/{name}")
    assert "nothing at all" in (await services.read_folders())["hr/"]
    assert await names(services) == ["a.md", "b.md"]
    admin = Mishu(services).user("root", roles=["admin"]).knowledge
    assert (await admin.delete_missing("hr"), await names(services)) == (["a.md", "b.md"], [])


@pytest.fixture
def page():
    """The address of a server that answers everything with `body`."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(server.body.encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        server.settings = {"bucket": "b", "access_key": "k", "secret_key": "s"}
        server.settings["endpoint"] = f"http://127.0.0.1:{server.server_port}"
        yield server
        server.shutdown()


def test_a_page_that_is_no_whole_list_does_not_pass_for_one(page, stack):
    bucket = Bucket(StorageSettings(**page.settings))
    stack.callback(bucket.close)
    for page.body in ("<html>Sign in</html>", "Welcome", "<List><IsTruncated>true</IsTruncated></List>"):
        with pytest.raises(Unavailable, match="The storage"):
            bucket.listing("")


async def test_keys_that_lead_elsewhere_are_never_fetched(page, plain_workspace):
    keys = ("../../tools/a.md", "hr/../../a.md", "/etc/a.md", "hr//a.md", "hr/", "hr/./a.md", "hr/a.md")
    objects = "".join(f"<Contents><Key>workspace/knowledge/{key}</Key><ETag>1</ETag></Contents>" for key in keys)
    plain_workspace.configure(storage={**page.settings, "workspace": True})
    page.body = "{}"
    async with open_services(plain_workspace.path) as services:
        page.body = f"<List><IsTruncated>false</IsTruncated>{objects}</List>"
        listing = await services.knowledge.folders.bucket.listing()
    assert [(one.kb, one.name) for one in listing.files] == [("hr", "a.md")]


async def test_the_doctor_tries_the_bucket(plain_workspace, s3):
    async def line(**changes):
        plain_workspace.configure(storage=s3.settings | changes)
        return next(
            f"{one.level} {one.text}"
            for one in await Doctor(plain_workspace.path).examine()
            if one.subject == "storage"
        )

    assert (await line()).startswith("ok") and s3.bucket.listing("") == []
    refused = await line(secret_key="not-the-secret")
    assert refused.startswith("broken") and "storage.secret_key" in refused and "not-the-secret" not in refused
