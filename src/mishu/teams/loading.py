"""A workspace's `teams/` folder."""

from pathlib import Path

from mishu.agents import Agents
from mishu.core import SettingsError
from mishu.declarations import load_folder
from mishu.runtime import Runtime
from mishu.teams.definition import TeamDefinition
from mishu.teams.mediator import Team
from mishu.teams.remote import Remote
from mishu.wording import Wording


def load_teams(folder: Path, agents: Agents, runtime: Runtime, wording: Wording) -> None:
    members = dict(agents.offers)

    def add(name: str, definition: TeamDefinition) -> None:
        for label, member in definition.members.items():
            if member.a2a:
                Remote(name, label, member.a2a, member.silence).register(runtime)
            elif (agent := definition.agent_of(label)) not in members:
                raise SettingsError(f"there is no agent '{agent}'. Add agents/{agent}.yaml.")
        agents.add(definition, Team(name, definition, members, runtime, wording).flow)

    load_folder(folder, TeamDefinition, add)
