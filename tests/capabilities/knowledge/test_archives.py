"""A .zip file is a folder of documents, however it arrives."""

from typer.testing import CliRunner

from mishu.cli import app as cli
from tests.capabilities.knowledge.test_knowledge import found
from tests.documents.files import zip_bytes
from tests.support.serving import error_of, ok

FILES = {"制度/餐补.md": "餐补35元。", "hotel.txt": "The hotel cap is 550.", "setup.exe": b"MZ\x00\x01"}
NAMES = ["all.zip/hotel.txt", "all.zip/制度/餐补.md"]


async def test_an_upload_gives_each_file_its_readers_and_names_those_that_fail(api):
    root, route = await api.user("root", "admin"), "/v1/knowledge/hr/documents"
    added = ok(await root.post(route, files={"file": ("all.zip", zip_bytes(FILES))}, data={"roles": "hr"}))
    assert sorted((one["name"], one["roles"]) for one in added["documents"]) == [(name, ["hr"]) for name in NAMES]
    assert [one["name"] for one in added["failed"]] == ["all.zip/setup.exe"]
    assert (await (await api.user("hana", "hr")).get(f"{route}/all.zip/hotel.txt")).text == FILES["hotel.txt"]
    assert "damaged" in str(error_of(await root.post(route, files={"file": ("b.zip", b"PK\x03\x04")}), 422))


async def test_a_name_that_belongs_to_others_does_not_keep_the_rest_out(api):
    root, editor, route = (
        await api.user("root", "admin"),
        await api.user("ed", "hr-editor"),
        "/v1/knowledge/hr/documents",
    )
    ok(await root.post(route, json={"documents": [{"name": NAMES[1], "text": "Bonus.", "users": ["hana"]}]}))
    added = ok(await editor.post(route, files={"file": ("all.zip", zip_bytes(FILES))}))
    assert ([one["name"] for one in added["documents"]], added["failed"][0]["name"]) == ([NAMES[0]], NAMES[1])


def test_the_command_reports_each_file_and_passes_over_the_unchanged(plain_workspace):
    archive = plain_workspace.write("all.zip", zip_bytes(FILES))
    command = ["ingest", str(archive), "--kb", "hr", "-w", str(plain_workspace.path)]
    first, second = (CliRunner().invoke(cli, command).output for _ in range(2))
    assert "all.zip/hotel.txt: version 1, 1 passage" in first and "2 of 3 documents" in first
    assert "all.zip/hotel.txt: version 1, unchanged" in second


async def test_a_folders_archive_is_followed_file_by_file_and_a_damaged_one_loses_nothing(
    workspace, app, admin, services
):
    async def sync(content):
        workspace.write("knowledge/hr/all.zip", content)
        skipped = await services.read_folders()
        return {one.name: (one.version, one.status) for one in await admin.documents("hr")}, list(skipped)

    assert await sync(zip_bytes(FILES)) == (dict.fromkeys(NAMES, (1, "ready")), ["hr/all.zip/setup.exe"])
    documents, skipped = await sync(b"PK\x03\x04 half copied")
    assert (documents, len(skipped)) == (dict.fromkeys(NAMES, (1, "ready")), 1)
    documents, _ = await sync(zip_bytes({"hotel.txt": "The hotel cap is 600."}))
    assert documents == {NAMES[0]: (2, "ready"), NAMES[1]: (1, "missing")}
    assert (await found(app.user("ann"), "hotel"), await found(app.user("ann"), "餐补")) == (
        ["The hotel cap is 600."],
        [],
    )


async def test_a_new_file_in_an_archive_that_comes_again_gets_the_archives_readers(workspace, admin):
    async def add(files, **options):
        await admin.add_file("hr", workspace.write("pay.zip", zip_bytes(dict.fromkeys(files, "Pay."))), **options)
        return {one.name.removeprefix("pay.zip/"): one.roles for one in await admin.documents("hr")}

    await add(["a.txt"], roles=["admin"])
    assert await add(["a.txt", "b.txt"]) == {"a.txt": ["admin"], "b.txt": ["admin"]}
    await admin.amend("hr", "pay.zip/a.txt", roles=[])
    assert await add(["a.txt", "b.txt", "c.txt"]) == {"a.txt": [], "b.txt": ["admin"]}
