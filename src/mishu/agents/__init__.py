"""Agents: a model, tools and a strategy, as a flow."""

from mishu.agents.definition import AgentDefinition, Budget
from mishu.agents.executor import Executor, Task, TaskGraph
from mishu.agents.loading import load_agents
from mishu.agents.loop import react
from mishu.agents.report import AgentReport, CallSummary
from mishu.agents.service import FLOW_PREFIX, Agents, Assignment, RunRequest
from mishu.agents.sources import Sources, cite
from mishu.agents.work import LOST_ACCESS, Brief, Draft, Means, Work

__all__ = [
    "FLOW_PREFIX",
    "LOST_ACCESS",
    "AgentDefinition",
    "AgentReport",
    "Agents",
    "Assignment",
    "Brief",
    "Budget",
    "CallSummary",
    "Draft",
    "Executor",
    "Means",
    "RunRequest",
    "Sources",
    "Task",
    "TaskGraph",
    "Work",
    "cite",
    "load_agents",
    "react",
]
