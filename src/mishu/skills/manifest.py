"""SKILL.md, checked against the Agent Skills specification."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mishu.core import SettingsError, storable
from mishu.declarations import parse_yaml
from mishu.skills.files import read_file
from mishu.tools import ToolError

_FRONT = re.compile(r"\s*---[ \t]*\n(?:.*?\n)??(?=---[ \t]*(?:\n|\Z))", re.DOTALL)
_FIELDS = ("name", "description", "license", "compatibility", "metadata", "allowed-tools")
_LONGEST = {"name": 64, "description": 1024, "compatibility": 500}


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    body: str
    folder: Path


def read_skill(folder: Path) -> Skill:
    file, root = folder / "SKILL.md", folder.resolve()
    if not file.is_file():
        raise SettingsError(f"{file} is missing. Add it under exactly that name, or move the folder elsewhere.")
    try:
        text = re.sub(r"\r\n?", "\n", read_file(root, file.name))
    except ToolError as error:
        raise SettingsError(f"{file}: {error} Make it a short text file in the folder itself.") from None
    if not (front := _FRONT.match(text)):
        raise SettingsError(f"{file} has no front matter. Start it with `name` and `description` between `---` lines.")
    # The opening line is parsed too, so that an error's line number is the file's.
    fields = {key: value for key, value in parse_yaml(front[0], file).items() if value is not None}
    if problem := next(_problems(fields, folder.name), None):
        raise SettingsError(f"{file}: {problem}")
    body = text[front.end() :].partition("\n")[2].strip()
    return Skill(fields["name"], storable(" ".join(fields["description"].split())), body, root)


def _problems(fields: dict[str, Any], folder: str) -> Iterator[str]:
    for key, value in fields.items():
        if key not in _FIELDS:
            yield f"`{key}` is not one of {', '.join(_FIELDS)}. Correct it, or move it under `metadata`."
        elif key == "metadata":
            if not isinstance(value, dict) or any(isinstance(item, dict | list) for item in value.values()):
                yield "`metadata` must hold only `name: text` lines. Indent them below it, one level deep."
        elif not isinstance(value, str):
            yield f"`{key}` must be text. Write it on one line, in quotes."
        elif key in _LONGEST and len(value.strip()) > _LONGEST[key]:
            yield f"`{key}` has {len(value.strip())} characters. Shorten it to {_LONGEST[key]}."
    for key in ("name", "description"):
        if not fields.get(key, "").strip():
            yield f"`{key}` is missing or empty. Add it."
    name = fields["name"]
    if name != name.lower() or not all(word.isalnum() for word in name.split("-")):
        yield f"'{name}' is not a valid name. Use lower-case letters and digits, with single hyphens between words."
    # macOS stores a folder's accents decomposed.
    if unicodedata.normalize("NFKC", name) != unicodedata.normalize("NFKC", folder):
        yield f"the name is '{name}' but the folder is '{folder}'. Make them the same."
