"""Taking a graph from its start to its end, one round of nodes at a time."""

from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any

from langchain_core.runnables import RunnableConfig, RunnableLambda
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import interrupt

from mishu.core import MishuError, SettingsError
from mishu.graphs.caller import GraphCaller
from mishu.graphs.node import Node
from mishu.graphs.records import Update, commands_of, updates_of
from mishu.graphs.visit import Visit

_MAX_ROUNDS = 200


def checked(graph: object, origin: object) -> Any:
    """The graph's builder. What Mishu would not honour is refused, since it may be there to guard something."""
    try:
        compiled = graph.compile() if isinstance(graph, StateGraph) else graph
    except ValueError as error:
        raise SettingsError(f"{origin}: {error}. Correct the graph.") from None
    if not isinstance(compiled, CompiledStateGraph):
        raise SettingsError(f"{origin} needs `graph = StateGraph(...)`.")
    if compiled.interrupt_before_nodes or compiled.interrupt_after_nodes:
        raise SettingsError(f"{origin}: call interrupt() in a node, in place of interrupt_before or interrupt_after.")
    for spec in compiled.builder.nodes.values():
        if spec.is_error_handler:
            raise SettingsError(f"{origin}: catch errors inside the node, in place of error_handler.")
        if isinstance(spec.runnable, CompiledStateGraph):
            checked(spec.runnable, origin)
    return compiled.builder


class Walk:
    """LangGraph runs the edges and reducers over stand-ins for the nodes, which stop it until their updates are known.

    Its own checkpoints last for one pass. The next pass rebuilds the state from the updates in the run's log.
    """

    def __init__(self, builder: Any, caller: GraphCaller, prefix: str = "") -> None:
        self._builder = builder
        self._caller = caller
        self._prefix = prefix
        self._due: dict[str, tuple[str, Any]] = {}
        self._updates: dict[str, list[Update]] = {}

    async def final_state(self, input: Any) -> Any:
        outline = copy(self._builder)
        outline.nodes = {
            name: replace(spec, runnable=RunnableLambda(partial(self._stand_in, name)), timeout=None)
            for name, spec in self._builder.nodes.items()
        }
        graph = outline.compile(InMemorySaver())
        for _ in range(_MAX_ROUNDS + 1):
            state = await graph.ainvoke(input, {"configurable": {"thread_id": "walk"}}, durability="exit") or {}
            if len(state.get("__interrupt__", ())) != len(self._due):
                raise MishuError("An edge calls interrupt(). Ask in a node, and route from its result.")
            if not self._due:
                return state
            due, self._due, input = dict(sorted(self._due.items())), {}, None
            updates = await self._caller.run.parallel([partial(self._visit, key, *due[key]) for key in due])
            self._updates = dict(zip(due, updates, strict=True))
        raise MishuError(f"The graph did not end within {_MAX_ROUNDS} rounds of nodes. Check its loops.")

    async def _stand_in(self, name: str, state: Any, config: RunnableConfig) -> Any:
        step, (_, place, *_) = config["metadata"]["langgraph_step"], config["metadata"]["langgraph_path"]
        key = f"{self._prefix}{step}/{name}" + (f"#{place}" if isinstance(place, int) else "")
        if key not in self._updates:
            self._due[key] = (name, state)
            interrupt(key)
        return commands_of(self._updates[key])

    async def _visit(self, key: str, name: str, state: Any) -> list[Update]:
        spec = self._builder.nodes[name]
        if isinstance(spec.runnable, CompiledStateGraph):
            return updates_of(await Walk(spec.runnable.builder, self._caller, f"{key}/").final_state(state), name)
        return await Visit(self._caller, key, Node(name, spec)).updates(state)
