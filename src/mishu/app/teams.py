"""Loading a workspace's teams."""

from collections.abc import Mapping
from contextlib import AsyncExitStack
from typing import TYPE_CHECKING

from mishu.app.extensions import declared
from mishu.core import Offer, SettingsError
from mishu.teams import Remote, Team, TeamDefinition

if TYPE_CHECKING:
    from mishu.app.wiring import Services


def add_teams(services: "Services", stack: AsyncExitStack) -> None:
    folder, agents = services.workspace / "teams", dict(services.agents.offers)
    for name, definition in declared(folder, TeamDefinition).items():
        try:
            _add(services, name, definition, agents)
        except SettingsError as error:
            raise SettingsError(f"{next(folder.glob(f'{name}.[yY]*[lL]'))}: {error}") from None


def _add(services: "Services", name: str, definition: TeamDefinition, agents: Mapping[str, Offer]) -> None:
    for label, member in definition.members.items():
        if member.a2a:
            Remote(name, label, member.a2a, member.silence).register(services.runtime)
        elif (agent := definition.agent_of(label)) not in agents:
            raise SettingsError(f"there is no agent '{agent}'. Add agents/{agent}.yaml.")
    services.agents.add(definition, Team(name, definition, agents, services.runtime, services.wording).flow)
