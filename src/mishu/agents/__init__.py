"""Agents: a model, tools and a strategy, as a flow."""

from mishu.agents.definition import AgentDefinition
from mishu.agents.report import Report
from mishu.agents.service import Agents, Assignment, RunRequest
from mishu.agents.work import Means

__all__ = ["AgentDefinition", "Agents", "Assignment", "Means", "Report", "RunRequest"]
