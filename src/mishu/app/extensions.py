"""Loading a workspace's tools, connectors and agents."""

import os
import re
import sys
import traceback
from collections.abc import Container, Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from types import ModuleType

from mishu.agents import AgentDefinition
from mishu.app.declarations import M, expanded, validated
from mishu.connectors import ConnectorSettings, open_connector
from mishu.core import SettingsError, new_id
from mishu.skills import Skills
from mishu.text import read_yaml
from mishu.tools import NAME, Toolbox, declared_by


def declared(folder: Path, kind: type[M]) -> dict[str, M]:
    """Each `<name>.yaml` of a folder, checked."""
    found: dict[str, M] = {}
    for file in sorted(folder.glob("[!.]*")):
        if file.suffix.lower() in (".yaml", ".yml"):
            require_name(file, found)
            found[file.stem] = validated(kind, expanded(read_yaml(file), os.environ, file), lambda _: file)  # noqa: B023
    return found


def require_name(file: Path, taken: Container[str] = ()) -> None:
    if not re.fullmatch(r"\w[\w-]{0,63}", file.stem) or file.stem in taken:
        raise SettingsError(f"{file} needs a name of its own, of letters, digits, _ and -. Rename it.")


@contextmanager
def python_package(folder: Path) -> Iterator[str]:
    """The folder as a package under a name of its own, so that two open workspaces share no module."""
    package = ModuleType(new_id(f"mishu_{folder.name}"))
    package.__path__ = [str(folder)]
    sys.modules[package.__name__] = package
    try:
        yield package.__name__
    finally:
        for name in [name for name in list(sys.modules) if name.startswith(package.__name__)]:
            del sys.modules[name]


@contextmanager
def python_tools(folder: Path, toolbox: Toolbox) -> Iterator[None]:
    with python_package(folder) as package:
        seen = []
        for file in sorted(folder.glob("[!._]*.py")):
            for tool in filter(None, map(declared_by, vars(imported(package, file)).values())):
                if tool not in seen:
                    seen.append(tool)
                    toolbox.add(tool, file)
        yield


def imported(package: str, file: Path) -> ModuleType:
    try:
        return import_module(f"{package}.{file.stem}")
    except (Exception, SystemExit) as error:  # noqa: BLE001 (the workspace's own code can raise anything)
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(file)]
        place = f"{file}, line {lines[-1]}" if lines else file
        cause = error if isinstance(error, SettingsError) else f"{type(error).__name__}: {error}. Correct the file."
        raise SettingsError(f"{place}: {cause}") from None


def add_connectors(workspace: Path, toolbox: Toolbox) -> dict[str, ConnectorSettings]:
    connectors = declared(workspace / "connectors", ConnectorSettings)
    for name, settings in connectors.items():
        if not re.fullmatch(NAME, name) or len(name) > 24:
            raise SettingsError(f"Rename connectors/{name}.yaml: it needs up to 24 ASCII letters, digits, _ and -.")
        toolbox.connect(open_connector(name, settings, workspace))
    return connectors


def read_agents(workspace: Path, toolbox: Toolbox, skills: Skills) -> dict[str, AgentDefinition]:
    agents = declared(workspace / "agents", AgentDefinition)
    for name, agent in agents.items():
        file = workspace / "agents" / f"{name}.yaml"
        toolbox.check(agent.tools, file)
        if unknown := set(agent.skills or ()) - skills.descriptions.keys():
            raise SettingsError(f"{file}: there is no skill '{min(unknown)}'. Add skills/{min(unknown)}/SKILL.md.")
    return agents
