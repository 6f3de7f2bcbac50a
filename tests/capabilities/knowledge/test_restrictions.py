import shutil

import pytest

from mishu import Forbidden, NotFound
from mishu.capabilities.knowledge import KnowledgeQuery
from mishu.capabilities.knowledge.restrictions import is_misspelling, is_similar
from mishu.core import Principal, SettingsError
from mishu.evals.sandbox import sandbox
from mishu.ops.doctor import Doctor
from tests.capabilities.knowledge.test_knowledge import found
from tests.support.serving import error_of, ok, serving
from tests.support.workspaces import Workspace

GUARDED = {"roles": ["hr"], "approvers": ["chief"], "editors": ["clerk"]}


async def readers_of(app):
    people = {"ann": [], "hana": ["hr"]}
    return [name for name, roles in people.items() if await found(app.user(name, roles=roles), "bonus")]


async def readers_with(workspace, bases):
    workspace.configure(knowledge={"bases": bases})
    async with workspace.open() as app:
        return await readers_of(app)


async def test_only_an_explicit_empty_list_opens_a_restricted_base(workspace, caplog):
    workspace.write("knowledge/hr/pay.md", "Bonus bands.")
    assert await readers_with(workspace, {"hr": {"roles": ["hr"]}}) == ["hana"]
    for slip in ({"personnel": {"roles": ["hr"]}}, {"hr": {"examples": ["Pay?"]}}, {"hr": {"users": []}}):
        assert await readers_with(workspace, slip) == ["hana"], slip
    assert "personnel" in caplog.text and "restricted base 'hr'" in caplog.text
    assert await readers_with(workspace, {"hr": {"roles": None}}) == ["hana"]
    assert await readers_with(workspace, {"hr": {"users": ["ann"]}}) == ["ann"]
    assert await readers_with(workspace, {"hr": {"users": []}}) == []
    assert await readers_with(workspace, {"hr": {"roles": []}}) == ["ann", "hana"]


async def test_a_base_keeps_all_its_protection_when_the_settings_are_lost(plain_workspace):
    plain_workspace.configure(knowledge={"bases": {"hr": GUARDED, "acme": {"tenants": ["acme"]}}})
    plain_workspace.write("knowledge/hr/pay.md", "Bonus bands.")
    plain_workspace.write("knowledge/acme/pay.md", "Bonus at Acme.")
    async with plain_workspace.open():
        plain_workspace.write("mishu.yaml", "embedder: {provider: none}")
    async with plain_workspace.open() as app:
        assert await readers_of(app) == ["hana"]
        assert (await app.user("cy", roles=["clerk"]).knowledge.add_text("hr", "a", "Text.")).status == "pending"
        with pytest.raises(Forbidden):
            await app.user("ed", roles=["hr-editor"]).knowledge.add_text("hr", "b", "Text.")
        async with sandbox(app._services) as twin:
            assert not (await twin.knowledge.search(Principal(user_id="ann"), KnowledgeQuery(query="bonus"))).results


async def test_roles_left_blank_or_to_an_unset_variable_open_nothing(plain_workspace, monkeypatch):
    plain_workspace.write("knowledge/hr/pay.md", "Bonus bands.")
    plain_workspace.configure(llm=None)
    assert await readers_with(plain_workspace, {"hr": {"roles": None}}) == []
    monkeypatch.setenv("BLANK", "")
    for roles in ("${UNSET}", "${BLANK}", ["${BLANK}"]):
        with pytest.raises(SettingsError):
            await readers_with(plain_workspace, {"hr": {"roles": roles}})


async def test_a_name_that_is_mistyped_from_the_first_start_is_closed_and_named(workspace, caplog):
    workspace.configure(knowledge={"bases": {"hr-docs": {"roles": ["hr"]}}})
    workspace.write("knowledge/hr_docs/pay.md", "Bonus bands.")
    workspace.write("knowledge/handbook/leave.md", "Leave is ten days.")
    lines = {one.subject: one for one in await Doctor(workspace.path).examine()}
    assert lines["knowledge/hr_docs"].level == "warning" and "hr-docs" in lines["knowledge/hr_docs"].text
    async with workspace.open() as app, serving(app._services) as api:
        assert await readers_of(app) == ["hana"] and await found(app.user("ann"), "leave")
        warnings = ok(await (await api.user("root", "admin")).post("/v1/knowledge/sync"))["warnings"]
        assert [(one["kind"], one["kb"]) for one in warnings] == [("inherited", "hr_docs"), ("unmatched", "hr-docs")]
    assert "'hr_docs' looks like 'hr-docs'" in caplog.text
    assert await readers_with(workspace, {}) == ["hana"]
    assert await readers_with(workspace, {"hr_docs": {"roles": []}}) == ["ann", "hana"]


async def test_a_new_entry_closes_an_open_base_only_if_it_misspells_its_name(plain_workspace):
    plain_workspace.write("knowledge/finance/pay.md", "Bonus bands.")
    assert await readers_with(plain_workspace, {}) == ["ann", "hana"]
    assert await readers_with(plain_workspace, {"board": GUARDED, "finance-board": GUARDED}) == ["ann", "hana"]
    assert await readers_with(plain_workspace, {"finanse": GUARDED}) == ["hana"]


async def test_an_upload_to_a_mistyped_name_is_not_open(library):
    await library({"a.md": "Other."}, {"roles": ["hr"]}, llm=False)
    await library.admin.add_text("rh", "pay", "Bonus bands.")
    assert await readers_of(library.app) == ["hana"]


@pytest.mark.parametrize(
    ("one", "other", "misspelt", "similar"),
    [
        ("hr-docs", "HRdocs", True, True),
        ("hr-docs", "hr-dcos", True, True),
        ("人事制度", "人士制度", True, True),
        ("财务", "財務", True, True),
        ("hr", "hr-docs", False, True),
        ("hr", "human-resources", False, True),
        ("人事", "人士", False, True),
        ("hr-docs", "it-docs", False, False),
        ("team-a", "team-b", False, False),
        ("hr", "handbook", False, False),
    ],
)
def test_a_slip_is_told_from_another_name(one, other, misspelt, similar):
    assert (is_misspelling(one, other), is_similar(one, other)) == (misspelt, similar)


@pytest.mark.parametrize("move", [shutil.move, shutil.copytree])
async def test_a_renamed_or_copied_folder_keeps_its_restrictions(move, workspace):
    folder = workspace.write("knowledge/hr/pay.md", "Bonus bands.").parent
    assert await readers_with(workspace, {"hr": GUARDED}) == ["hana"]
    move(folder, folder.with_name("people"))
    async with workspace.open() as app:
        assert await readers_of(app) == ["hana"]
        assert (await app.user("root", roles=["admin"]).knowledge.add_text("people", "a", "Text.")).status == "pending"


async def test_a_folder_that_is_renamed_and_restricted_stops_answering_under_its_old_name(plain_workspace):
    plain_workspace.write("knowledge/open/other.md", "Bonus day.")
    folder = plain_workspace.write("knowledge/open/pay.md", "Bonus bands.").parent
    assert await readers_with(plain_workspace, {}) == ["ann", "hana"]
    folder.rename(folder.with_name("hr"))
    assert await readers_with(plain_workspace, {"hr": GUARDED}) == ["hana"]


async def test_the_newest_settings_hold_in_every_process(workspace, database_url, tmp_path):
    stale = Workspace(tmp_path / "stale", database={"url": database_url}, knowledge={"bases": {"hr": {"roles": []}}})
    workspace.write("knowledge/hr/pay.md", "Bonus bands.")
    async with workspace.open() as early:
        editor = early.user("ed", roles=["hr-editor"]).knowledge
        [document] = await editor.documents("hr")
        assert await readers_with(workspace, {"hr": GUARDED}) == ["hana"]
        async with stale.open() as late:
            assert await readers_of(early) == await readers_of(late) == ["hana"]
            warnings = await late.user("root", roles=["admin"]).knowledge.warnings()
            assert "hr" in [one.kb for one in warnings if one.kind in ("kept", "outdated")]
        assert not await early._services.knowledge.catalogue.standing(Principal(user_id="ann"), [document.id])
        with pytest.raises(NotFound):
            await editor.original("hr", "pay.md")
        with pytest.raises(Forbidden):
            await editor.add_text("hr", "a", "Text.")
        assert (await early.user("cy", roles=["clerk"]).knowledge.add_text("hr", "a", "Text.")).status == "pending"


async def test_an_upload_whose_readers_are_mistyped_or_blank_is_refused(api):
    root, path, file = await api.user("root", "admin"), "/v1/knowledge/hr/documents", {"file": ("a.md", "Bonus.")}
    for fields in ({"role": "hr"}, {"role": ""}, {"roles": ""}, {"roles": " , "}, {"users": ""}):
        error_of(await root.post(path, files=file, data=fields), 422)
    error_of(await root.post(path, files=file, params={"roles": "hr"}), 422)
    assert ok(await root.get("/v1/knowledge"))["bases"] == []
    ok(await root.post(path, files=file, data={"roles": "hr", "users": "", "metadata": ""}))
    assert ok(await root.post(path, files=file, data={"roles": ""}))["documents"][0]["roles"] == ["hr"]
