"""Teams of agents: a mediator hands out the tasks of a graph, and keeps the results in a versioned store."""

from mishu.teams.definition import TeamDefinition
from mishu.teams.loading import load_teams
from mishu.teams.mediator import Team
from mishu.teams.remote import Remote, load_sdk
from mishu.teams.report import TeamReport

__all__ = ["Remote", "Team", "TeamDefinition", "TeamReport", "load_sdk", "load_teams"]
