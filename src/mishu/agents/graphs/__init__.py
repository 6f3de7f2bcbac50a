"""LangGraph graphs as flows. LangGraph chooses the next nodes; the run's log holds what each of them did."""

from mishu.agents.graphs.calls import Declined, call_tool
from mishu.agents.graphs.flow import GraphFlow, load_graphs

__all__ = ["Declined", "GraphFlow", "call_tool", "load_graphs"]
