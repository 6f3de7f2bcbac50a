"""Making a workspace, and reading its plain files."""

import re
import shutil
from pathlib import Path

from mishu.app.sample_data import create_databases
from mishu.core import Conflict, Principal, SettingsError, now, storable
from mishu.text import read_text, read_yaml

_TEMPLATE = Path(__file__).with_name("template")
_SAMPLE = Path(__file__).with_name("sample")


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


def state_folder(workspace: Path) -> Path:
    if not workspace.is_dir():
        raise SettingsError(f"There is no workspace at {workspace}. Check the path, or run `mishu init {workspace}`.")
    state = workspace / ".mishu"
    try:
        state.mkdir(mode=0o700, exist_ok=True)
        if not (state / ".gitignore").exists():
            (state / ".gitignore").write_text("*\n")
    except OSError as error:
        raise SettingsError(f"{state} cannot be written: {error.strerror}. Check the folder's permissions.") from None
    return state


def read_persona(workspace: Path) -> str:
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
