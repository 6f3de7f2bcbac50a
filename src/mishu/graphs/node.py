"""Running an author's node until it returns."""

from collections.abc import Awaitable, Callable
from contextvars import copy_context
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from typing import Any, TypedDict

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command

from mishu.core import MishuError, run_in_thread


class _EmptyState(TypedDict, total=False):
    nothing: None


@dataclass(frozen=True)
class Node:
    """It runs as a graph of its own, so that `interrupt`, its retry policy and its time-out are LangGraph's."""

    name: str
    spec: Any

    async def execute(self, state: Any, enter: Callable[[], None], ask: Callable[[Any], Awaitable[Any]]) -> Any:
        returned = []

        async def body(_: Any, config: RunnableConfig) -> None:
            enter()
            returned.append(await self._invoke(deepcopy(state), config))

        alone: Any = StateGraph(_EmptyState)
        alone.add_node(self.name, body, retry_policy=self.spec.retry_policy, timeout=self.spec.timeout)
        graph = alone.add_edge(START, self.name).compile(InMemorySaver())
        config = {"configurable": {"thread_id": "node"}}
        given: Any = {"nothing": None}
        while asked := (await graph.ainvoke(given, config, durability="exit") or {}).get("__interrupt__"):
            if asked[0].response_schema:
                raise MishuError(f"The node '{self.name}' gives `response_schema`. Check the answer in the node.")
            given = Command(resume={asked[0].id: await ask(asked[0].value)})
        return returned[-1]

    async def _invoke(self, state: Any, config: RunnableConfig) -> Any:
        runnable = self.spec.runnable
        function, async_function = getattr(runnable, "func", None), getattr(runnable, "afunc", None)
        try:
            if function and (not async_function or getattr(async_function, "__wrapped__", None) is function):
                return await run_in_thread(partial(copy_context().run, runnable.invoke, state, config), "mishu-node")
            return await runnable.ainvoke(state, config)
        except SystemExit:
            raise MishuError(f"The node '{self.name}' tried to exit the server.") from None
