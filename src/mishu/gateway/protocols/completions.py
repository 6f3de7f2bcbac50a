"""OpenAI's chat completions, so that existing chat clients work."""

import time
from collections.abc import AsyncGenerator
from contextlib import aclosing
from functools import partial
from typing import Any

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from mishu.chat import ChatRequest
from mishu.core import InvalidInput, Name, NotFound, Reply, checked
from mishu.gateway.caller import Asker, Call, ThisCall
from mishu.gateway.protocols.histories import place_of
from mishu.gateway.sse import ServerEvent, event_stream

router = APIRouter(tags=["OpenAI-compatible"])

_ITSELF = "mishu"
_TABLE_ROWS = 50


class Part(BaseModel):
    type: str
    text: str = ""


class ClientMessage(BaseModel):
    role: str
    content: str | list[Part] | None = None

    @property
    def text(self) -> str:
        return "\n".join(part.text for part in self.content) if isinstance(self.content, list) else self.content or ""


class CompletionRequest(BaseModel):
    model: Name = _ITSELF
    messages: list[ClientMessage] = Field(min_length=1, max_length=2000)
    stream: bool | None = None
    user: str | None = Field(default=None, description="With a service key, the person to act for.")


@router.get("/models")
async def list_models(call: ThisCall, asker: Asker) -> dict[str, Any]:
    """`mishu`, and each agent that you may use."""
    names = dict.fromkeys([_ITSELF, *call.services.agents.available(asker)])
    return {
        "object": "list",
        "data": [{"id": id, "object": "model", "created": 0, "owned_by": _ITSELF} for id in names],
    }


@router.get("/models/{name}")
async def read_model(name: Name, call: ThisCall, asker: Asker) -> dict[str, Any]:
    if not (found := [one for one in (await list_models(call, asker))["data"] if one["id"] == name]):
        raise NotFound(f"There is no model '{name}'. GET /v1/models lists them.")
    return dict(found[0])


@router.post("/chat/completions", response_model=None)
async def complete(body: CompletionRequest, call: ThisCall) -> dict[str, Any] | Response:
    """One turn. System messages, tools and sampling options are ignored, and `mishu` holds the whole reply."""
    principal, chat = await call.act_for(body.user if call.credential.service else None), call.services.chat
    *earlier, last = [one for one in body.messages if one.role in ("user", "assistant")] or body.messages
    if last.role != "user" or (isinstance(last.content, list) and any(part.type != "text" for part in last.content)):
        raise InvalidInput("messages: the last must be the user's, and hold only text.")
    agent = body.model if body.model in call.services.agents.available(principal) else None
    request = checked(ChatRequest, content=last.text, agent=agent)
    said = [(one.role, one.text) for one in earlier if one.text.strip()]
    session_id, run_id = await place_of(call.services, principal, said, last.text)
    request = request.model_copy(update={"session_id": session_id})
    run_id = run_id or await chat.start(principal, request, call.id.replace("req_", "run_"))
    call.on_repeat, call.unfinished = "rerun", partial(chat.reply, run_id)
    call.touched.append(f"run:{run_id}")
    head = {"id": f"chatcmpl-{run_id}", "created": int(time.time()), "model": body.model}
    if body.stream:
        return event_stream(_chunks(call, run_id, head))
    reply = await chat.reply(run_id)
    choice = {
        "index": 0,
        "message": {"role": "assistant", "content": reply.answer + _appendix(reply)},
        "finish_reason": "stop",
    }
    return {**head, "object": "chat.completion", "choices": [choice], "mishu": reply.model_dump(mode="json")}


async def _chunks(call: Call, run_id: str, head: dict[str, Any]) -> AsyncGenerator[ServerEvent]:
    def chunk(delta: dict[str, str], finish: str | None = None, **more: Any) -> ServerEvent:
        choice = {"index": 0, "delta": delta, "finish_reason": finish}
        return ServerEvent("", {**head, "object": "chat.completion.chunk", "choices": [choice], **more})

    yield chunk({"role": "assistant", "content": ""})
    has_begun = False
    async with aclosing(call.services.chat.follow(run_id)) as events:
        async for event in events:
            if event.reply:
                yield chunk({"content": _appendix(event.reply)})
                yield chunk({}, "stop", mishu=event.reply.model_dump(mode="json"))
            elif event.text or (event.status == "restart" and has_begun):  # this protocol cannot take text back
                has_begun = True
                yield chunk({"content": event.text or "\n\n---\n\n"})
    yield ServerEvent("", "[DONE]")


def _appendix(reply: Reply) -> str:
    """What a client that shows only text would lose, as Markdown."""
    parts = []
    if (table := reply.table) and len(table.rows) > 1:
        grid: list[list[Any]] = [table.columns, ["---"] * len(table.columns), *table.rows[:_TABLE_ROWS]]
        grid += [["…"]] * (len(table.rows) > _TABLE_ROWS)
        parts.append("\n".join(f"| {' | '.join(map(_cell, row))} |" for row in grid))
    places = [(one.n, one.document, one.page) for one in reply.citations]
    parts.append("  \n".join(f"[{n}] {_cell(document)}{f', p. {page}' * bool(page)}" for n, document, page in places))
    parts += [f"_{_cell(notice.message)}_" for notice in reply.notices if notice.type != "no_model"]
    return "".join(f"\n\n{part}" for part in parts if part)


def _cell(value: object) -> str:
    text = " ".join(str("" if value is None else value).split())
    return "".join(f"\\{char}" if char in "\\|[]<*" else char for char in text)
