"""Teams of agents: a mediator hands out the tasks of a graph, and keeps the results in a versioned store."""

from mishu.agents.teams.definition import TeamDefinition
from mishu.agents.teams.mediator import Team, load_teams
from mishu.agents.teams.remote import Remote, load_sdk
from mishu.agents.teams.report import TeamReport

__all__ = ["Remote", "Team", "TeamDefinition", "TeamReport", "load_sdk", "load_teams"]
