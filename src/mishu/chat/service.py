"""Starting a turn, and getting its reply whole or as it is written."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Literal

from pydantic import Field

from mishu.chat.turn import ChatRequest, Turns
from mishu.core import Principal, Reply, Value, new_id
from mishu.runtime import Runtime


class ChatEvent(Value):
    type: Literal["status", "delta", "reply"]
    status: str | None = Field(default=None, description="After `restart`, discard the deltas so far.")
    text: str = ""
    run_id: str
    session_id: str
    reply: Reply | None = None


class Chat:
    def __init__(self, runtime: Runtime, turns: Turns) -> None:
        self._runtime = runtime
        self._flow = turns.flow.name
        runtime.register(turns.flow)

    async def start(self, principal: Principal, request: ChatRequest, run_id: str | None = None) -> str:
        """Once this returns the turn is stored, and it finishes whether or not anyone waits for it."""
        input = request.model_dump(mode="json", include=set(ChatRequest.model_fields))
        return await self._runtime.start(self._flow, principal, input, request.session_id or new_id("session"), run_id)

    async def reply(self, run_id: str) -> Reply:
        return Reply.model_validate((await self._runtime.wait(run_id)).result())

    async def follow(self, run_id: str) -> AsyncGenerator[ChatEvent]:
        turn = {"run_id": run_id, "session_id": (await self._runtime.state(run_id)).session_id}
        yield ChatEvent.model_validate({**turn, "type": "status", "status": "started"})
        async with aclosing(self._runtime.follow(run_id)) as events:
            async for event in events:
                if event.kind in ("status", "delta") and isinstance(event.content, dict):
                    yield ChatEvent.model_validate({**turn, "type": event.kind, **event.content})
        yield ChatEvent.model_validate({**turn, "type": "reply", "reply": await self.reply(run_id)})
