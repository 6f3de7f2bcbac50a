import json
import re
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest

from mishu.core import InvalidInput, SettingsError, Unavailable
from mishu.runtime import Uncertain
from mishu.tools import NAME, ToolError
from tests.support.processes import closed_port

DOCUMENT = Path(__file__).with_name("office.yaml").read_bytes()
HEADERS = {"X-Api-Key": "Token hunter22"}
TEAM = {"name": "Audit"}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, body = self.server, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        server.seen.append(SimpleNamespace(line=f"{self.command} {self.path}", headers=self.headers, body=body))
        status, content, headers = server.reply
        if status == "hang":
            server.over.wait()
        elif status != "drop":
            self.send_response(status)
            for name, value in {"Content-Type": "application/json", **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            with suppress(ConnectionError):
                self.wfile.write(content)

    do_POST = do_PUT = do_DELETE = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def http():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen, server.reply, server.over = [], (200, b'{"ok": true}', {}), threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.005]).start()
        yield server
        server.over.set()
        server.shutdown()


@pytest.fixture
def described(connect, tmp_path, http):
    def described(document=DOCUMENT, **settings):
        if isinstance(document, dict):
            document = json.dumps({"openapi": "3.1.0", **document}).encode()
        (tmp_path / "api").write_bytes(document)
        return connect(**{"openapi": "api", "base_url": f"{http.url}/v1/", "headers": HEADERS, **settings})

    return described


def taking(schema):
    return {"post": {"requestBody": {"content": {"application/json": {"schema": schema}}}}}


async def test_the_method_decides_the_effect_and_an_unsupported_operation_is_skipped(described, caplog):
    tools = await described().tools()
    assert {tool.name: (tool.effect, tool.approval) for tool in tools} == {
        "office_getStaff": ("read", False),
        "office_staff_replace": ("idempotent", True),
        "office_delete_staff_id": ("idempotent", True),
        "office_createTeam": ("once", True),
    }
    assert {(tool.trusted, tool.tenants, tool.roles) for tool in tools} == {(False, ("default",), ())}
    assert "skips POST /photos: its body is image/png" in caplog.text


async def test_settings_choose_tools_and_override_their_rules(described):
    overrides = {"createTeam": {"effect": "read", "roles": [], "trusted": True}, "staff.replace": {"approval": "boss"}}
    source = described(include=["create*", "staff_*"], roles=["hr"], tenants=["acme"], timeout=5, tools=overrides)
    replace, create = await source.tools()
    assert (replace.approval, replace.roles, replace.tenants, replace.timeout) == ("boss", ("hr",), ("acme",), 5)
    assert (create.effect, create.approval, create.roles, create.trusted) == ("read", False, (), True)
    with pytest.raises(SettingsError, match=r"no tool 'createTeem'.*Did you mean 'createTeam'"):
        await described(tools={"createTeem": {}}).tools()


async def test_names_are_valid_unique_and_independent_of_order(described):
    ids = ["a.b", "a_b", "a b", "查询", "删除", "x" * 80, "x" * 81, "same", "same"]
    paths = [(f"/{at}", {"get": {"operationId": name}}) for at, name in enumerate(ids)]
    names = [tool.name for tool in await described({"paths": dict(paths)}).tools()]
    assert len(set(names)) == len(ids) and names[1] == "office_a_b"
    assert all(re.fullmatch(NAME, name) and name.startswith("office_") for name in names)
    assert [tool.name for tool in await described({"paths": dict(paths[::-1])}).tools()] == names[::-1]


async def test_a_read_carries_its_parameters_and_the_caller(described, call, http):
    arguments = {"id": "李 ?#%", "query_id": 7.0, "tags": ["a&b", "c"], "fields": ["x", "y"], "filter": {"on": True}}
    assert await call(described(), "getStaff", **arguments, **{"X-Trace": "t1"}) == {"ok": True}
    [request] = http.seen
    assert request.line == "GET /v1/staff/%E6%9D%8E%20%3F%23%25?id=7&tags=a%26b&tags=c&fields=x%2Cy&filter%5Bon%5D=true"
    assert {name: value for name, value in request.headers.items() if name.startswith(("X-", "Idem"))} == {
        "X-Trace": "t1",
        "X-Api-Key": "Token hunter22",
        "X-Mishu-Tenant": "default",
        "X-Mishu-User": "%E5%BC%A0%20%E4%B8%89",
        "X-Mishu-Roles": "hr,a%2Cb",
    }


async def test_an_effect_carries_its_body_and_key_and_no_earlier_cookie(described, call, http):
    office, http.reply = described(), (204, b"", {"Set-Cookie": "session=someone"})
    assert await call(office, "createTeam", body={"name": "审计"}) == {"status": 204}
    await call(office, "staff_replace", id="7", body={"name": "A&B", "tags": [1, 2], "gone": None})
    created, replaced = http.seen
    assert (json.loads(created.body), created.headers["Idempotency-Key"]) == ({"name": "审计"}, "key-1")
    assert (replaced.line, replaced.body) == ("PUT /v1/staff/7", b"name=A%26B&tags=1&tags=2")
    assert replaced.headers["Content-Type"] == "application/x-www-form-urlencoded"
    assert "Cookie" not in replaced.headers


async def test_an_argument_cannot_change_the_path_or_the_headers(described, call, http):
    office = described()
    for text in ("..", ".", "", "../teams", "a/b", "a\\b", "..;x"):
        with pytest.raises(ToolError, match="one part of a path"):
            await call(office, "getStaff", id=text)
    with pytest.raises(ToolError, match="one line"):
        await call(office, "getStaff", id="7", **{"X-Trace": "a\r\nX-Mishu-User: boss"})
    for header in ("x_mishu_user", "x-api-key", "Idempotency-Key", "X-HTTP-Method-Override"):
        with pytest.raises(InvalidInput, match="not allowed"):
            await call(office, "getStaff", id="7", **{header: "boss"})
    assert not http.seen


async def test_schemas_keep_their_meaning(described):
    read, *_, create = await described().tools()
    assert read.parameters["properties"]["country"]["enum"] == ["NO", "2025-01-31", "12:30", "007"]
    assert '"id"' not in json.dumps(create.parameters)
    create.checked({"body": {**TEAM, "size": None, "parent": None, "teams": [{**TEAM, "parent": TEAM}]}})
    for bad in ({}, {**TEAM, "size": 0}, {"name": None}, {**TEAM, "teams": [{**TEAM, "parent": {"name": 1}}]}):
        with pytest.raises(InvalidInput):
            create.checked({"body": bad})


async def test_a_parent_and_its_subtypes_may_refer_to_each_other(described):
    schemas = {"Pet": {"oneOf": [{"$ref": "#/s/Cat"}]}, "Cat": {"allOf": [{"$ref": "#/s/Pet"}, {"required": ["fur"]}]}}
    [tool] = await described({"paths": {"/": taking({"items": {"$ref": "#/s/Pet"}})}, "s": schemas}).tools()
    tool.checked({"body": [{"fur": 1}]})
    with pytest.raises(InvalidInput, match="fur"):
        tool.checked({"body": [{}]})


async def test_broken_operations_are_skipped_and_nothing_is_fetched_for_them(described, http, caplog):
    doubling = {str(at): {"allOf": [{"$ref": f"#/s/{at + 1}"}] * 2} for at in range(40)} | {"40": {}}
    broken = {
        "/remote": taking({"$ref": f"{http.url}/schema.json"}),
        "/missing": taking({"items": {"$ref": "#/nothing"}}),
        "/huge": taking({"$ref": "#/s/0"}),
        "/invalid": taking({"type": "text"}),
        "/loop": {"$ref": "#/paths/~1loop"},
        "/odd": {"get": {"parameters": "id"}},
        "/{undeclared}": {"get": {}},
        ".example/": {"get": {}},
    }
    tools = await described({"paths": {**broken, "/fine": {"get": {}}}, "s": doubling}).tools()
    assert [tool.name for tool in tools] == ["office_get_fine"]
    assert caplog.text.count("skips") == len(broken) and not http.seen


@pytest.mark.parametrize(
    ("status", "outcome"),
    [(409, ToolError), (307, ToolError), (303, Uncertain), (503, Uncertain), ("drop", Uncertain), ("hang", Uncertain)],
)
async def test_only_an_effect_that_may_have_happened_is_in_doubt(described, call, http, status, outcome):
    office = described(timeout=0.3 if status == "hang" else 30)
    http.reply = (status, b"bad key hunter22 " * 1000, {"Location": f"{http.url}/elsewhere"})
    with pytest.raises(outcome) as caught:
        await call(office, "createTeam", body=TEAM)
    assert "hunter22" not in str(caught.value) and len(str(caught.value)) < 600
    assert status != 409 or "409: bad key [secret]" in str(caught.value)
    with pytest.raises(ToolError):
        await call(office, "getStaff", id="7")
    assert len(http.seen) == 2


async def test_an_effect_that_never_connected_has_failed(described, call, stack):
    with pytest.raises(ToolError, match="cannot be reached"):
        await call(described(base_url=f"http://{closed_port(stack)}"), "createTeam", body=TEAM)


async def test_a_success_stays_one_whatever_its_body(described, call, http):
    office, http.reply = described(), (200, b"x" * 5_000_000, {})
    result = await call(office, "createTeam", body=TEAM)
    assert "too long" in result and len(result) < 2_000_100
    http.reply = (200, b"{broken", {})
    assert await call(office, "createTeam", body=TEAM) == "{broken"
    http.reply = (200, b"\x89PNG", {"Content-Type": "image/png"})
    assert "not text" in (await call(office, "createTeam", body=TEAM))["note"]


async def test_a_document_is_fetched_on_first_use_and_again_after_a_failure(connect, call, http):
    office, http.reply = connect(openapi=f"{http.url}/api?key=hunter22", headers=HEADERS), (503, b"", {})
    with pytest.raises(Unavailable, match="/api: it answered 503"):
        await office.tools()
    http.reply = (200, DOCUMENT, {})
    await call(office, "getStaff", id="7")
    await office.tools()
    assert [request.line for request in http.seen] == ["GET /api?key=hunter22"] * 2 + ["GET /v1/staff/7"]
    assert http.seen[1].headers["X-Api-Key"]


async def test_keys_go_only_to_the_server_that_the_settings_name(connect, http, stack):
    other = f"http://{closed_port(stack)}"
    http.reply = (200, DOCUMENT.replace(b"/{version}", other.encode()), {})
    with pytest.raises(SettingsError, match=r"another server.*Set `base_url`"):
        await connect(openapi=http.url, headers=HEADERS).tools()
    await connect(openapi=http.url, base_url=other, headers=HEADERS).tools()
    assert "X-Api-Key" not in http.seen[-1].headers


@pytest.mark.parametrize(
    ("document", "settings", "problem"),
    [
        (b"swagger: '2.0'", {}, "not OpenAPI 3.0 or 3.1"),
        (b"openapi: 3.1.0\npaths: [", {}, "line 2"),
        (b'{"openapi": "3.1.0",\n}', {}, "Correct the JSON"),
        (b"openapi: 3.1.0", {}, "no `paths`"),
        (None, {}, "larger than"),
        (b"openapi: 3.1.0\npaths: {}", {"base_url": None}, "Set `base_url`"),
        (b"", {"openapi": "absent.yaml"}, "cannot read"),
        (b"", {"openapi": "../api"}, "outside the workspace"),
    ],
)
async def test_a_bad_document_is_a_settings_error(described, document, settings, problem):
    with pytest.raises(SettingsError, match=problem):
        await described(b" " * 20_000_001 if document is None else document, **settings).tools()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gb18030"])
async def test_a_document_saved_on_windows_reads_the_same(described, encoding):
    tools = await described(DOCUMENT.decode().replace("\n", "\r\n").encode(encoding)).tools()
    assert tools[0].description == "查询员工的资料和部门"
