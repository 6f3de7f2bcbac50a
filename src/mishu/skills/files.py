"""The files of one skill, and none from outside it. `root` is always a resolved path."""

import codecs
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from mishu.text import decode
from mishu.tools import ToolError

MAX_BYTES = 1_000_000

_BINARY = re.compile(rb"\A%PDF-|[\x00-\x06]")


def locate(root: Path, path: str) -> Path:
    """Links are followed first, so that what is judged is what would be opened."""
    try:
        found = (root / path).resolve()
        if Path(path).is_absolute() or ".." in Path(path).parts or not found.is_relative_to(root):
            raise ToolError(f"{path!r} is not a path within the skill's folder.")
        if found.is_file() and not any(map(_is_hidden, found.relative_to(root).parts)):
            return found
    except (OSError, ValueError, RuntimeError):  # a name too long, a NUL, a loop of links
        pass
    raise ToolError(f"The skill has no file {path[:200]!r}. `load_skill` lists its files.")


def list_files(root: Path, below: str = "") -> Iterator[str]:
    for folder, folders, names in os.walk(root / below):
        folders[:] = sorted(name for name in folders if not _is_hidden(name))
        for name in sorted(names):
            path = Path(folder, name).relative_to(root).as_posix()
            with suppress(ToolError):
                locate(root, path)
                yield path


def read_file(root: Path, path: str) -> str:
    try:
        with locate(root, path).open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ToolError(f"{path!r} cannot be read: {error.strerror}.") from None
    if _BINARY.search(data) and not data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise ToolError(f"{path!r} is a binary file, and only text can be read.")
    if len(data) > MAX_BYTES:
        raise ToolError(f"{path!r} is larger than {MAX_BYTES:,} bytes, the most that can be read.")
    return decode(data)


def _is_hidden(name: str) -> bool:
    """`.env` and `.git` often come along with a copied folder."""
    return name.startswith(".") or name == "__pycache__"
