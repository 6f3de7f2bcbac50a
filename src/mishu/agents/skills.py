"""Agent Skills: the folders of a workspace, and the tools through which a model reads and runs them.

A script is not sandboxed: it has all the rights of the server's user.
"""

import asyncio
import codecs
import os
import re
import signal
import subprocess
import sys
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mishu.core import SettingsError, storable
from mishu.declarations import parse_yaml
from mishu.runtime import Uncertain
from mishu.text import decode
from mishu.tools import Arguments, Tool, ToolContext, ToolError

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


_MAX_LISTED = 200
_SECONDS_TO_STOP = 5


class Skills:
    """`timeout` is how many seconds a script may run."""

    def __init__(self, folder: Path, timeout: float = 60) -> None:
        try:
            entries = sorted(folder.iterdir()) if folder.exists() else []
            found = [read_skill(entry) for entry in entries if entry.is_dir() and not entry.name.startswith((".", "_"))]
        except OSError as error:
            raise SettingsError(f"{error.filename}: {error.strerror}. Make it a folder that can be read.") from None
        self._folder = folder
        self._timeout = timeout
        self._skills = {skill.name: skill for skill in found}
        self._with_scripts = {skill.name for skill in found if any(list_files(skill.folder, "scripts"))}
        self.descriptions: dict[str, str] = {skill.name: skill.description for skill in found}

    def tools(self, names: Sequence[str]) -> list[Tool]:
        """Tools that reach the named skills and no others."""
        if unknown := [name for name in names if name not in self._skills]:
            raise SettingsError(f"There is no skill '{unknown[0]}'. Add {self._folder / unknown[0] / 'SKILL.md'}.")
        skills = {name: self._skills[name] for name in names}
        runnable = {name: skill for name, skill in skills.items() if name in self._with_scripts}
        return [
            *(_reading_tools(skills) if skills else []),
            *([_script_tool(runnable, self._timeout)] if runnable else []),
        ]


def _reading_tools(skills: dict[str, Skill]) -> list[Tool]:
    async def load(_: ToolContext, arguments: Arguments) -> str:
        return await asyncio.to_thread(_instructions, _chosen(skills, arguments))

    async def read(_: ToolContext, arguments: Arguments) -> str:
        return await asyncio.to_thread(read_file, _chosen(skills, arguments).folder, arguments["path"])

    path = {"type": "string", "description": "As `load_skill` lists it, such as references/rates.md."}
    return [
        Tool(name, description, parameters, call, effect="read", approval=False, tenants=None, trusted=True)
        for name, description, parameters, call in (
            ("load_skill", "Get a skill's instructions and the list of its files.", _parameters(skills), load),
            ("read_skill_file", "Read one of a skill's text files.", _parameters(skills, path=path), read),
        )
    ]


def _script_tool(skills: dict[str, Skill], seconds: float) -> Tool:
    async def run(_: ToolContext, arguments: Arguments) -> str:
        folder = _chosen(skills, arguments).folder
        return await run_script(folder, arguments["script"], arguments.get("arguments", []), seconds)

    parameters = _parameters(
        skills,
        script={"type": "string", "description": "As `load_skill` lists it, such as scripts/total.py."},
        arguments={"type": "array", "items": {"type": "string"}, "default": []},
    )
    description = "Run one of a skill's scripts, with no shell, and get what it prints."
    return Tool("run_skill_script", description, parameters, run, tenants=None, timeout=seconds + _SECONDS_TO_STOP)


def _parameters(skills: dict[str, Skill], **more: dict[str, Any]) -> dict[str, Any]:
    properties: dict[str, dict[str, Any]] = {"name": {"type": "string", "enum": list(skills)}, **more}
    required = [key for key, schema in properties.items() if "default" not in schema]
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}


def _chosen(skills: dict[str, Skill], arguments: Arguments) -> Skill:
    if arguments["name"] not in skills:
        raise ToolError(f"This tool has no skill {arguments['name']!r}. Choose from {', '.join(skills)}.")
    return skills[arguments["name"]]


def _instructions(skill: Skill) -> str:
    files = list(islice((path for path in list_files(skill.folder) if path != "SKILL.md"), _MAX_LISTED + 1))
    if len(files) > _MAX_LISTED:
        files[-1] = "(and more)"
    return "\n- ".join([f"{skill.body}\n\nFiles:", *files]) if files else skill.body


# The files of one skill, and none from outside it. `root` is always a resolved path.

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


MAX_OUTPUT_BYTES = 200_000

_MAX_ERROR_BYTES = 1500
_DRAIN_SECONDS = 1
_INTERPRETERS = {".py": [sys.executable], ".sh": ["sh"]}


class _Output(asyncio.SubprocessProtocol):
    """Keeps the start of stdout and the end of stderr. Unlike `Process.wait`, it tells exit from the pipes' end."""

    def __init__(self) -> None:
        self.stdout = self.stderr = b""
        self.exited = asyncio.Event()
        self.drained = asyncio.Event()

    def pipe_data_received(self, fd: int, data: bytes | str) -> None:
        assert isinstance(data, bytes)
        if fd == 2:
            self.stderr = (self.stderr + data)[-_MAX_ERROR_BYTES:]
        elif len(self.stdout) <= MAX_OUTPUT_BYTES:
            self.stdout += data

    def process_exited(self) -> None:
        self.exited.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self.drained.set()


async def run_script(root: Path, script: str, arguments: list[str], seconds: float) -> str:
    command = [*await asyncio.to_thread(_command, root, script), *arguments]
    with TemporaryDirectory(prefix="mishu-skill-", ignore_cleanup_errors=True) as home:
        try:
            process, output = await _start(command, root, home)
        except (OSError, ValueError) as error:
            raise ToolError(f"{script!r} could not start: {error}. Check its `#!` line and the arguments.") from None
        try:
            await asyncio.wait_for(output.exited.wait(), seconds)
        except TimeoutError:
            raise Uncertain(
                f"{script!r} was stopped after {seconds:g} s, perhaps with part of its work done."
            ) from None
        finally:
            await _end(process, output)
    if status := process.get_returncode():
        said = (output.stderr or output.stdout[-_MAX_ERROR_BYTES:]).decode(errors="replace").strip()
        raise ToolError(f"{script!r} ended with status {status}: {said or 'it printed nothing.'}")
    text = output.stdout[:MAX_OUTPUT_BYTES].decode(errors="replace")
    if len(output.stdout) > MAX_OUTPUT_BYTES:
        return f"{text}\n[The rest was not kept: it is too long.]"
    return text or "The script succeeded and printed nothing."


def _command(root: Path, script: str) -> list[str]:
    """`script` is named from the skill's folder, as SKILL.md does, or from scripts/."""
    file = locate(root, script if "/" in script else f"scripts/{script}")
    if not file.is_relative_to(root / "scripts"):
        raise ToolError(f"{script!r} is not under scripts/, and nothing else can be run.")
    if file.suffix not in _INTERPRETERS and not os.access(file, os.X_OK):
        raise ToolError(f"{script!r} is neither .py nor .sh, and is not executable. It needs `chmod +x`.")
    return [*_INTERPRETERS.get(file.suffix, []), str(file)]


def _environment(home: str) -> dict[str, str]:
    return {
        "PATH": os.environ.get("PATH", os.defpath),
        "HOME": home,
        "TMPDIR": home,
        "LANG": "C.UTF-8",
        "PYTHONUTF8": "1",
        "PYTHONDONTWRITEBYTECODE": "1",
    }


async def _start(command: list[str], root: Path, home: str) -> tuple[asyncio.SubprocessTransport, _Output]:
    """Shielded, because asyncio answers a cancelled start by killing the script but not its children."""
    starting = asyncio.create_task(
        asyncio.get_running_loop().subprocess_exec(
            _Output, *command, stdin=subprocess.DEVNULL, cwd=root, env=_environment(home), start_new_session=True
        )
    )
    try:
        return await asyncio.shield(starting)
    except asyncio.CancelledError:
        with suppress(OSError, ValueError):
            await _end(*await starting)
        raise


async def _end(process: asyncio.SubprocessTransport, output: _Output) -> None:
    """Also after a normal exit, for whatever the script left running."""
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.get_pid(), signal.SIGKILL)
    try:
        with suppress(TimeoutError):  # a process that left the group can hold the pipes open
            await asyncio.wait_for(output.drained.wait(), _DRAIN_SECONDS)
    finally:
        process.close()
