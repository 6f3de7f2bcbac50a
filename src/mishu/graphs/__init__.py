"""LangGraph graphs as flows. LangGraph chooses the next nodes; the run's log holds what each of them did."""

from mishu.graphs.calls import Declined, call_tool
from mishu.graphs.declaration import load_graphs
from mishu.graphs.flow import GraphFlow

__all__ = ["Declined", "GraphFlow", "call_tool", "load_graphs"]
