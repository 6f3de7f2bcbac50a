"""Making a workspace, and reading its plain files."""

import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import get_args

import filelock

from mishu.core import Conflict, NotFound, Principal, SettingsError, now, storable
from mishu.declarations import read_text, read_yaml
from mishu.i18n import Translations
from mishu.store import Bucket
from mishu.store.snapshots import embedded_file
from mishu.text import Language
from mishu.workspace.sample_data import create_databases

STATE = ".mishu"
SCRATCH = "backup.tmp"
ASIDE = ".mishu-before-restore-"
UNPACKED = ".mishu-restoring-"
RESTORING = ".mishu-restore-unfinished"
RESTORED_DATABASE = "restored-database"

_TEMPLATE = Path(__file__).with_name("template")
_SAMPLE = Path(__file__).with_name("sample")
_WORDS = ("persona.md", *(f"prompts/{language}.yaml" for language in get_args(Language)))
_MAX_WORDS = 2**20


def create_workspace(folder: Path) -> None:
    if (folder / "mishu.yaml").exists():
        raise Conflict(f"{folder} is a workspace already. Choose another folder, or edit its mishu.yaml.")
    _copy(_TEMPLATE, folder)


def create_demo(folder: Path) -> list[Principal]:
    """Returns the sample company's people. Files that are there already stay as they are."""
    if not (folder / "people.yaml").exists():
        if (folder / "mishu.yaml").exists() or (folder / ".mishu").exists():
            raise Conflict(f"{folder} holds another workspace. Give the demo a folder of its own with --workspace.")
        _copy(_SAMPLE, folder)
    people = [Principal(user_id=user_id, **details) for user_id, details in read_yaml(_SAMPLE / "people.yaml").items()]
    create_databases(folder, people, now().date())
    return people


def require_restored(workspace: Path, url: str | None = None) -> None:
    """A restore that is under way or was killed leaves half a workspace. One that is done must use its own database."""
    if (workspace / RESTORING).exists():
        raise Conflict(
            f"A restore into {workspace} is under way, or was interrupted. Wait for it, or run it again with --replace."
        )
    if url and (note := workspace / ".mishu" / RESTORED_DATABASE).exists():
        name = note.read_text(encoding="utf-8")
        if embedded_file(url, workspace) != (workspace / name).resolve():
            raise SettingsError(
                "The settings name another database than the restored one, and it may be the live one. Set "
                f"`database.url` (MISHU_DATABASE_URL) to sqlite:///{name}, or delete {note} to use the other."
            )
        note.unlink(missing_ok=True)


def state_folder(workspace: Path) -> Path:
    if not workspace.is_dir():
        raise SettingsError(f"There is no workspace at {workspace}. Check the path, or run `mishu init {workspace}`.")
    require_restored(workspace)
    state = workspace / ".mishu"
    try:
        state.mkdir(mode=0o700, exist_ok=True)
        if not (state / ".gitignore").exists():
            (state / ".gitignore").write_text("*\n")
    except OSError as error:
        raise SettingsError(f"{state} cannot be written: {error.strerror}. Check the folder's permissions.") from None
    return state


@contextmanager
def scratch_in(state: Path) -> Iterator[Path]:
    """Beside the originals, so that they can be linked and need not be copied."""
    scratch = state / SCRATCH
    try:
        held = filelock.FileLock(state / "backup.lock").acquire(timeout=0)
    except filelock.Timeout:
        raise Conflict("Another backup or migration of this workspace is under way. Wait for it.") from None
    with held:
        shutil.rmtree(scratch, ignore_errors=True)  # left by one that was killed
        scratch.mkdir(mode=0o700)
        try:
            yield scratch
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


async def load_prompts(workspace: Path, bucket: Bucket | None) -> tuple[Translations, str]:
    """The prompts and the persona. Each file that the bucket has stands in for the folder's."""
    if not bucket:
        return Translations(workspace / "prompts"), _read_persona(workspace)
    return await bucket.call(_fetch_words, workspace, bucket)


def _fetch_words(workspace: Path, bucket: Bucket) -> tuple[Translations, str]:
    """Only these names are ever asked for, so nothing that could run arrives from the bucket."""
    with tempfile.TemporaryDirectory(prefix="mishu-words-") as scratch:
        folder, origins = Path(scratch), {}
        (folder / "prompts").mkdir()
        for name in _WORDS:
            try:
                (folder / name).write_bytes(bucket.get(f"workspace/{name}", _MAX_WORDS))
                origins[name] = f"{bucket.place}workspace/{name}"
            except NotFound:
                if (workspace / name).exists():
                    (folder / name).write_text(read_text(workspace / name), encoding="utf-8")
                origins[name] = str(workspace / name)
        try:
            return Translations(folder / "prompts"), _read_persona(folder)
        except SettingsError as error:
            text = str(error)
            for name, origin in origins.items():
                text = text.replace(str(folder / name), origin)
            raise SettingsError(text) from None


def _read_persona(workspace: Path) -> str:
    file = workspace / "persona.md"
    return storable(re.sub(r"<!--.*?-->", "", read_text(file), flags=re.DOTALL)).strip() if file.exists() else ""


def _copy(source: Path, folder: Path) -> None:
    # people.yaml marks a demo as whole, so it comes last.
    files = sorted((file for file in source.rglob("*") if file.is_file()), key=lambda file: file.name == "people.yaml")
    try:
        for file in files:
            if not (target := folder / file.relative_to(source)).exists() and "__pycache__" not in file.parts:
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, target)
    except OSError as error:
        raise SettingsError(f"{folder} cannot be written: {error.strerror}. Choose another folder.") from None
