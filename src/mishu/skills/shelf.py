"""Every skill of a workspace, and the tools through which a model uses them."""

import asyncio
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from mishu.core import SettingsError
from mishu.skills.files import list_files, read_file
from mishu.skills.manifest import Skill, read_skill
from mishu.skills.scripts import run_script
from mishu.tools import Arguments, Tool, ToolContext, ToolError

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
