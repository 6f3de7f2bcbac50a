"""Tool calls as a node makes them."""

import asyncio
from concurrent.futures import CancelledError
from contextvars import ContextVar
from typing import Any, Protocol

from mishu.core import MishuError
from mishu.tools import Arguments, ToolError


class Declined(ToolError):
    """A person did not approve the call, so it was not made."""

    type = "declined"
    status = 409


class NodeContext(Protocol):
    loop: asyncio.AbstractEventLoop

    async def call(self, tool: str, arguments: Arguments) -> Any: ...


current_node: ContextVar[NodeContext] = ContextVar("current_node")


def call_tool(name: str, /, **arguments: Any) -> Any:
    """A tool's result, from inside a graph's node. Await it in an async node. Raises `ToolError`."""
    if not (node := current_node.get(None)):
        raise MishuError("mishu.call_tool works only inside a graph's node, and not in an edge or a tool.")
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        return _from_any_loop(node, name, arguments)
    try:
        return asyncio.run_coroutine_threadsafe(node.call(name, arguments), node.loop).result()
    except CancelledError:
        # The run has paused or stopped, which the node's `except Exception` must not take for a failed call.
        raise asyncio.CancelledError from None


async def _from_any_loop(node: NodeContext, name: str, arguments: Arguments) -> Any:
    """A sync node may run a loop of its own."""
    return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(node.call(name, arguments), node.loop))
