"""What `agents/<name>.yaml` says, and loading a workspace's agents."""

from collections.abc import Collection
from pathlib import Path
from typing import Literal

from pydantic import Field

from mishu.core import Name, Offer, SettingsError, Value
from mishu.declarations import load_folder
from mishu.tools import Toolbox

Strategy = Literal["react", "plan", "reflexion", "combined", "self_refine", "tree_of_thoughts"]


class AgentBudget(Value):
    steps: int = Field(default=30, ge=1, description="Calls of the model.")
    tool_calls: int = Field(default=40, ge=0)
    seconds: float = Field(default=600, gt=0, description="Waiting for people does not count.")
    tokens: int = Field(default=300_000, ge=1)


class AgentDefinition(Offer):
    strategy: Strategy = "react"
    instructions: str = ""
    tools: list[Name] = []
    skills: list[Name] | None = Field(default=None, description="All of the workspace's if absent.")
    budget: AgentBudget = AgentBudget()
    on_tool_error: Literal["continue", "fail"] = "continue"
    retries: int = Field(default=2, ge=0, le=10, description="New plans, new attempts or rewrites.")
    breadth: int = Field(default=3, ge=2, le=8)
    depth: int = Field(default=2, ge=1, le=6)
    max_tools: int = Field(default=12, ge=1, description="With more, only those that fit the task are offered.")

    @property
    def summary(self) -> str:
        return " ".join((self.description or self.instructions).split())[:300]


def load_agents(folder: Path, toolbox: Toolbox, skills: Collection[str]) -> dict[str, AgentDefinition]:
    def check(_: str, agent: AgentDefinition) -> None:
        toolbox.check(agent.tools)
        if unknown := set(agent.skills or ()).difference(skills):
            raise SettingsError(f"there is no skill '{min(unknown)}'. Add skills/{min(unknown)}/SKILL.md.")

    return load_folder(folder, AgentDefinition, check)
