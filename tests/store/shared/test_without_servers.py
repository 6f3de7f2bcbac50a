import os
import shutil

import pytest

from mishu.core import SettingsError, Unavailable
from mishu.sdk import Mishu
from mishu.workspace import open_services
from mishu.workspace.settings import load_settings

KEYS = {"STORAGE_BUCKET": "b", "STORAGE_ACCESS_KEY": "k", "STORAGE_SECRET_KEY": "hunter2"}


@pytest.mark.parametrize(
    ("variables", "advice"),
    [
        ({"REDIS_URL": "http://:hunter2@cache"}, "redis://"),
        ({"REDIS_URL": "redis://:hunter2@cache:port"}, "redis://"),
        ({"REDIS_SECRET": "hunter2"}, "32 random"),
        ({"STORAGE_BUCKET": "b"}, "credential_chain"),
        ({"STORAGE_SECRET_KEY": "hunter2"}, "MISHU_STORAGE_BUCKET"),
        (KEYS | {"STORAGE_CREDENTIAL_CHAIN": "true"}, "either"),
        (KEYS | {"STORAGE_ENDPOINT": "https://k:hunter2@store"}, "no keys in it"),
        (KEYS | {"STORAGE_PREFIX": "a/../b"}, "MISHU_STORAGE_PREFIX"),
    ],
)
def test_a_bad_setting_is_explained_without_its_secret(tmp_path, variables, advice):
    with pytest.raises(SettingsError, match=advice) as refused:
        load_settings(tmp_path, {f"MISHU_{name}": value for name, value in variables.items()})
    assert "hunter2" not in str(refused.value)


async def test_a_folder_that_is_absent_or_unreadable_is_not_taken_for_emptied(workspace, monkeypatch):
    base, scandir = workspace.write("knowledge/hr/deep/a.md", "Ten days.").parents[1], os.scandir

    def forbidding(path):
        if str(path).endswith("deep"):
            raise PermissionError(13, "Permission denied", path)
        return scandir(path)

    async with open_services(workspace.path) as services:
        ann = Mishu(services).user("ann").knowledge
        await services.read_folders()
        with monkeypatch.context() as patch:
            patch.setattr(os, "scandir", forbidding)
            assert "Permission denied" in (await services.read_folders())["hr/"]
        shutil.rmtree(base.parent)
        assert "This machine lacks" in (await services.read_folders())["hr/"]
        base.parent.symlink_to("unmounted")
        with pytest.raises(Unavailable, match="cannot be listed"):
            await services.read_folders()
        assert len(await ann.documents("hr")) == 1
        base.parent.unlink()
        base.mkdir(parents=True)
        assert (list(await services.read_folders()), await ann.documents("hr")) == (["hr/"], [])


async def test_an_original_that_a_kill_left_behind_goes_at_the_next_purge(services):
    gone, kept = await services.files.store(b"gone"), await services.files.store(b"kept")
    await services.database.write(lambda connection: services.files.drop(connection, [gone]))
    await services.files.purge()
    assert [file.name for file in (services.workspace / ".mishu/files").iterdir()] == [kept]
