"""A workspace's `agents/` folder."""

from collections.abc import Collection
from pathlib import Path

from mishu.agents.definition import AgentDefinition
from mishu.core import SettingsError
from mishu.declarations import load_folder
from mishu.tools import Toolbox


def load_agents(folder: Path, toolbox: Toolbox, skills: Collection[str]) -> dict[str, AgentDefinition]:
    def check(_: str, agent: AgentDefinition) -> None:
        toolbox.check(agent.tools)
        if unknown := set(agent.skills or ()).difference(skills):
            raise SettingsError(f"there is no skill '{min(unknown)}'. Add skills/{min(unknown)}/SKILL.md.")

    return load_folder(folder, AgentDefinition, check)
