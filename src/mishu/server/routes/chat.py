"""The one endpoint that a front end needs."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Response
from pydantic import ConfigDict, Field

from mishu.chat import Chat, ChatRequest, Classified, Context, ContextRequest
from mishu.core import Reply, Text, Value
from mishu.server.dependencies import (
    Acting,
    ChatDep,
    ContextBuilderDep,
    CurrentRequest,
    IntentRouterDep,
    RequestContext,
)
from mishu.server.responses import STREAM_RESPONSE, LastEventId, ServerEvent, event_stream

router = APIRouter(tags=["Chat"])


class ChatBody(Acting, ChatRequest):
    model_config = ConfigDict(json_schema_extra={"examples": [{"content": "年假可以结转吗？"}]})

    stream: bool = Field(default=False, description="Send the events `status` and `delta`, then `reply` or `error`.")


class ContextBody(Acting, ContextRequest):
    pass


class ClassifyBody(Acting):
    text: Annotated[Text, Field(max_length=100_000)]


class ChatResponse(Value):
    code: int = 200
    data: Reply


@router.post("/chat", response_model=ChatResponse, responses=STREAM_RESPONSE)
async def chat(
    body: ChatBody, ctx: CurrentRequest, service: ChatDep, last_event_id: LastEventId = 0
) -> ChatResponse | Response:
    """Take one turn of a conversation. It finishes and is stored even if you disconnect."""
    run_id = await service.start(await ctx.act_for(body.user_id), body, ctx.derived_id("run"))
    ctx.on_repeat = "rerun"
    ctx.audit_objects += [f"run:{run_id}", *(f"file:{id}" for id in body.attachments)]
    if body.stream:
        ctx.pending = partial(service.reply, run_id)
        return event_stream(_events(service, ctx, run_id, last_event_id))
    return ChatResponse(data=await service.reply(run_id))


@router.post("/context")
async def build_context(body: ContextBody, ctx: CurrentRequest, context_builder: ContextBuilderDep) -> Context:
    """Messages for your own model, within a budget: the profile, memories, passages, the session and the query."""
    ctx.on_repeat = "rerun"
    return await context_builder.build(await ctx.act_for(body.user_id), body)


@router.post("/intents/classify")
async def classify(body: ClassifyBody, ctx: CurrentRequest, intent_router: IntentRouterDep) -> Classified:
    """By rules and examples, among the intents that you may use. No language model is asked."""
    ctx.on_repeat = "rerun"
    return await intent_router.classify(await ctx.act_for(body.user_id), body.text)


async def _events(chat: Chat, ctx: RequestContext, run_id: str, after: int) -> AsyncGenerator[ServerEvent]:
    async with aclosing(chat.follow(run_id, after)) as events:
        async for event in events:
            if event.reply:
                ctx.outcome, ctx.pending = event.reply.model_dump(mode="json"), None
                yield ServerEvent("reply", ChatResponse(data=event.reply).model_dump(mode="json"))
            else:
                status = {"status", "run_id", "session_id", *["step"] * bool(event.step)}
                data = event.model_dump(include={"text"} if event.type == "delta" else status)
                yield ServerEvent(event.type, data, event.seq)
