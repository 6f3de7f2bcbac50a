import os
import shutil
from datetime import timedelta

import pytest
from typer.testing import CliRunner

from mishu import Conflict, Mishu, NotFound
from mishu.cli import app as cli
from mishu.core import Principal, now
from mishu.ops.doctor import Doctor
from mishu.workspace import open_services
from tests.capabilities.knowledge.test_knowledge import found
from tests.support.serving import error_of, ok
from tests.support.workspaces import Workspace

NAMES = ["a.md", "b.md", "c.md", "deep/d.md", "deep/e.md"]


def fill(workspace):
    for name in NAMES:
        workspace.write(f"knowledge/hr/{name}", f"Bonus {name}")
    return workspace.path / "knowledge/hr"


@pytest.fixture
async def folder(workspace, services):
    folder = fill(workspace)
    await services.read_folders()
    return folder


def forbid(monkeypatch, folder):
    """Permissions would not stop a test that runs as root."""
    scandir = os.scandir

    def listing(path):
        if path == str(folder):
            raise PermissionError(13, "Permission denied", path)
        return scandir(path)

    monkeypatch.setattr(os, "scandir", listing)


async def searched(app):
    return sorted(hit.document for hit in await app.user("ann").knowledge.search("bonus", k=20))


async def listed(admin):
    return {document.name: document for document in await admin.documents("hr")}


async def swept(services, days):
    return (await services.retention.sweep(now() + timedelta(days))).get("documents", 0)


async def test_a_removed_file_leaves_search_and_returns_with_its_versions(folder, services, app, admin):
    (folder / "a.md").write_text("Bonus, second.")
    await services.read_folders()
    before = (await listed(admin))["a.md"]
    (folder / "a.md").unlink()
    assert await services.read_folders() == {}
    gone, ann = (await listed(admin))["a.md"], app.user("ann").knowledge
    assert (gone.status, gone.deletes_at - gone.missing_since) == ("missing", timedelta(30))
    await admin.amend("hr", "a.md", enabled=True)
    await admin.activate("hr", "a.md", 2)
    assert await searched(app) == list(await listed(ann)) == NAMES[1:]
    assert not await services.knowledge.catalogue.standing(Principal(user_id="ann"), [gone.id])
    with pytest.raises(NotFound):
        await ann.original("hr", "a.md", version=1)
    (folder / "a.md").write_text("Bonus, second.")
    await services.read_folders()
    assert (await listed(admin))["a.md"] == before and await searched(app) == NAMES
    assert await ann.original("hr", "a.md", version=1) == b"Bonus a.md"


async def test_the_graph_does_not_lead_to_a_missing_document(plain_workspace):
    plain_workspace.configure(knowledge={"bases": {"hr": {"graph": True}}})
    fill(plain_workspace)
    file = plain_workspace.write("knowledge/hr/meals.md", "餐补的标准是35元")
    async with plain_workspace.open() as app:
        assert await app.user("ann").knowledge.graph("hr", "餐补")
        file.unlink()
        await app._services.read_folders()
        assert await app.user("ann").knowledge.graph("hr", "餐补") == []


async def test_the_sweep_deletes_after_30_days_what_is_still_gone(folder, services, admin, workspace):
    for name in ("a.md", "b.md"):
        (folder / name).unlink()
    await services.read_folders()
    (folder / "b.md").write_text("Back, and not yet synced.")
    assert await swept(services, 29) == 0
    folder.rename(aside := workspace.path / "aside")
    assert await swept(services, 31) == 0
    aside.rename(folder)
    assert (await swept(services, 31), list(await listed(admin))) == (1, NAMES[1:])
    assert await workspace.places_holding("Bonus a.md", services.database) == []


@pytest.mark.parametrize("slip", ["absent", "empty", "dangling", "unreadable"])
async def test_a_folder_that_cannot_be_seen_goes_on_answering(
    slip, workspace, folder, services, app, admin, monkeypatch, caplog
):
    with monkeypatch.context() as patch:
        if slip == "unreadable":
            forbid(patch, folder)
        else:
            shutil.rmtree(folder)
            {"absent": lambda: None, "empty": folder.mkdir, "dangling": lambda: folder.symlink_to("nowhere")}[slip]()
        assert "keeps its documents" in (await services.read_folders())["hr/"] and "hr/" in caplog.text
        assert (await swept(services, 400), await searched(app)) == (0, NAMES)
        assert [(one.kind, one.documents, one.answering) for one in await admin.warnings()] == [(slip, 5, 5)]
    if slip == "dangling":
        folder.unlink()
    fill(workspace)
    assert (await services.read_folders(), await admin.warnings()) == ({}, [])


async def test_an_unreadable_subfolder_does_not_keep_a_removed_file_in_search(folder, services, app, monkeypatch):
    forbid(monkeypatch, folder / "deep")
    (folder / "a.md").unlink()
    assert "cannot be listed" in (await services.read_folders())["hr/"]
    assert (await searched(app), await swept(services, 400)) == (NAMES[1:], 0)


async def test_a_base_that_goes_file_by_file_waits_for_an_admin(folder, services, app, admin, api):
    for name in NAMES[:3]:
        (folder / name).unlink()
        await services.read_folders()
    assert await searched(app) == NAMES[3:]
    for n in range(4):
        (folder / f"new-{n}.md").write_text("Other.")
    await services.read_folders()
    root, editor = await api.user("root", "admin"), await api.user("ed", "hr-editor")
    [warning] = ok(await root.post("/v1/knowledge/sync"))["warnings"]
    assert (warning["kind"], warning["documents"], await swept(services, 400)) == ("mostly_gone", 3, 0)
    assert (await listed(admin))["a.md"].deletes_at is None
    error_of(await editor.delete("/v1/knowledge/hr/missing"), 403)
    (folder / "c.md").write_text("Bonus c.md")
    error_of(await root.delete("/v1/knowledge/hr/missing?count=2"), 409)
    assert ok(await root.delete("/v1/knowledge/hr/missing?count=3")) == {"deleted": ["a.md", "b.md"]}


async def test_a_missing_document_can_be_deleted_for_good_or_replaced_by_an_upload(folder, services, app, admin):
    before = await listed(admin)
    for name in ("a.md", "b.md"):
        (folder / name).unlink()
    await services.read_folders()
    await admin.delete("hr", "a.md")
    assert (await admin.add_text("hr", "b.md", "Bonus for the board.", roles=["board"])).version == 2
    (folder / "a.md").write_text("Bonus a.md")
    await services.read_folders()
    assert (await listed(admin))["a.md"].id != before["a.md"].id and await swept(services, 31) == 0
    assert "b.md" not in await searched(app)
    assert "Bonus for the board." in await found(app.user("bo", roles=["board"]), "bonus")
    with pytest.raises(Conflict):
        await admin.delete("hr", "c.md")


async def test_a_tenant_that_loses_a_folder_loses_its_answers_and_no_document(plain_workspace):
    fill(plain_workspace)
    for tenants, expected in ((["default"], NAMES), (["defualt"], []), (["default"], NAMES)):
        plain_workspace.configure(knowledge={"bases": {"hr": {"tenants": tenants}}})
        async with plain_workspace.open() as app:
            assert (await searched(app), await swept(app._services, 400)) == (expected, 0)


async def test_a_machine_with_an_old_copy_brings_nothing_old_back(workspace, database_url, tmp_path):
    folder, stale = fill(workspace), Workspace(tmp_path / "stale", database={"url": database_url})
    shutil.copytree(folder, stale.path / "knowledge/hr")
    async with workspace.open() as app, open_services(stale.path) as other:
        (folder / "a.md").write_text("Bonus, second.")
        (folder / "later.md").write_text("Bonus, later.")
        await app._services.read_folders()
        assert "old copy" in (await other.read_folders())["hr/a.md"]
        texts = [hit.text for hit in await Mishu(other).user("ann").knowledge.search("bonus", k=20)]
        assert {"Bonus, second.", "Bonus, later."} < set(texts)
        (folder / "a.md").write_text("Bonus a.md")
        await app._services.read_folders()
        assert await app.user("ann").knowledge.original("hr", "a.md") == b"Bonus a.md"


def test_the_command_shows_what_would_go_and_waits_for_a_yes(plain_workspace):
    def run(*arguments, answer=None):
        return CliRunner().invoke(cli, ["sync", *arguments, "-w", str(plain_workspace.path)], input=answer)

    folder = fill(plain_workspace)
    assert run().exit_code == 0
    shutil.rmtree(folder)
    declined = run("--delete-missing", "hr", answer="n\n")
    assert declined.exit_code == 1 and "deep/e.md" in declined.stdout
    assert "Deleted: 5" in run("--delete-missing", "hr", answer="y\n").stdout


async def test_the_doctor_sees_a_folder_that_went_after_the_last_sync(plain_workspace):
    folder = fill(plain_workspace)
    async with plain_workspace.open():
        shutil.rmtree(folder)
    [line] = [one for one in await Doctor(plain_workspace.path).examine() if one.subject == "knowledge/hr"]
    assert line.level == "warning" and "lacks its folder" in line.text
