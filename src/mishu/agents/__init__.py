"""Agents: a model, tools and a strategy, as a flow."""

from mishu.agents.definition import AgentDefinition, Budget
from mishu.agents.loading import load_agents
from mishu.agents.loop import react
from mishu.agents.report import Report
from mishu.agents.service import Agents, Assignment, RunRequest
from mishu.agents.sources import Sources, cite
from mishu.agents.work import LOST_ACCESS, Brief, Draft, Means, Work

__all__ = [
    "LOST_ACCESS",
    "AgentDefinition",
    "Agents",
    "Assignment",
    "Brief",
    "Budget",
    "Draft",
    "Means",
    "Report",
    "RunRequest",
    "Sources",
    "Work",
    "cite",
    "load_agents",
    "react",
]
