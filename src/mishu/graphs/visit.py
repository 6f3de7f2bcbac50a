"""One execution of one node, which outlives pauses and restarts."""

import asyncio
from copy import deepcopy
from typing import Any

from pydantic import JsonValue

from mishu.graphs.caller import GraphCaller
from mishu.graphs.calls import current_node
from mishu.graphs.node import Node
from mishu.graphs.records import InterruptRequest, NodeUpdate, ToolRequest, interrupt_of, to_json, updates_of
from mishu.runtime import FlowChanged
from mishu.tools import Arguments, ToolError

NodeRequest = ToolRequest | InterruptRequest
NodeReply = JsonValue | ToolError


class NodeExecution:
    """Each call and question is stored before it is served, and served once. A re-entered node gets the same replies.

    The node has a task of its own and this one serves it, so a pause never passes through the author's `except`.
    """

    def __init__(self, caller: GraphCaller, key: str, node: Node) -> None:
        self.loop = asyncio.get_running_loop()
        self._caller = caller
        self._run = caller.run
        self._key = key
        self._node = node
        self._served: list[tuple[NodeRequest, NodeReply]] = []
        self._met: set[int] = set()
        self._taken: set[int] = set()
        self._inbox: asyncio.Queue[tuple[NodeRequest, asyncio.Future[NodeReply]] | None] = asyncio.Queue()
        self._waiting: list[asyncio.Future[NodeReply]] = []
        self._over = False

    async def updates(self, state: Any) -> list[NodeUpdate]:
        # Even a finished node's effects are met again, since the run starts no new one while any is unmatched.
        while request := self._recorded():
            await self._serve(request)
        return await self._run.step(f"{self._key}/update", lambda: self._execute(state), list[NodeUpdate])

    async def call(self, tool: str, arguments: Arguments) -> JsonValue:
        return await self._request(ToolRequest(tool=tool, arguments=to_json(arguments, f"The arguments of '{tool}'")))

    async def _ask(self, value: Any) -> JsonValue:
        return await self._request(interrupt_of(value, self._node.name))

    async def _request(self, request: NodeRequest) -> JsonValue:
        if self._over:
            raise asyncio.CancelledError
        self._waiting.append(future := self.loop.create_future())
        self._inbox.put_nowait((request, future))
        if isinstance(reply := await future, ToolError):
            raise reply
        result: JsonValue = deepcopy(reply)
        return result

    def _enter(self) -> None:
        """LangGraph remembers the answers from one entry to the next, but calls are made again."""
        self._taken = {at for at in self._taken if isinstance(self._served[at][0], InterruptRequest)}
        current_node.set(self)

    async def _execute(self, state: Any) -> list[NodeUpdate]:
        task = asyncio.create_task(self._node.execute(state, self._enter, self._ask))
        task.add_done_callback(lambda _: self._inbox.put_nowait(None))
        try:
            while waiting := await self._inbox.get():
                request, future = waiting
                reply = await self._reply(request)
                if not future.done():
                    future.set_result(reply)
        finally:
            self._over = True
            for unfinished in (task, *self._waiting):
                unfinished.cancel()
            await asyncio.gather(task, return_exceptions=True)
        updates = updates_of(task.result(), self._node.name)
        self._require_all_met()
        return updates

    async def _reply(self, request: NodeRequest) -> NodeReply:
        same = (at for at, (served, _) in enumerate(self._served) if served == request and at not in self._taken)
        if (at := next(same, len(self._served))) == len(self._served):
            self._require_all_met()
            await self._serve(request)
        self._met.add(at)
        self._taken.add(at)
        return self._served[at][1]

    def _require_all_met(self) -> None:
        if len(self._met) < len(self._served):
            raise FlowChanged(
                f"The node '{self._node.name}' was entered again, and did not make the calls and questions that it "
                "made before. Nothing was repeated. Work out values that vary in an earlier node."
            )

    def _recorded(self) -> NodeRequest | None:
        key = f"{self._next_key()}/request"
        kind: Any = NodeRequest
        return self._run.recorded(key, kind).get(key)

    async def _serve(self, request: NodeRequest) -> None:
        key = self._next_key()
        await self._run.step(f"{key}/request", lambda: asyncio.sleep(0, request), type(request))
        if isinstance(request, ToolRequest):
            reply = await self._caller.result(key, request.tool, request.arguments)
        else:
            reply = (await self._run.ask(f"{key}/question", request.kind, request.shown, request.role)).value
            if request.kind == "approval" and isinstance(reply, dict):
                reply = reply["approved"]
        self._served.append((request, reply))

    def _next_key(self) -> str:
        return f"{self._key}/{len(self._served) + 1}"
