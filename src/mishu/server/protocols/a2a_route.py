"""A2A's two addresses. Its SDK is an extra, and is loaded on first use."""

import asyncio
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from fastapi import APIRouter, Request, Response

from mishu.agents.teams import load_sdk
from mishu.core import Unavailable
from mishu.server.dependencies import ChatDep, MemoryDep, RunServiceDep
from mishu.server.protocols.forwarded import GuestNoticesDep, ProtocolRequest, resolve_user

router = APIRouter(include_in_schema=False)


@router.get("/.well-known/agent-card.json")
async def read_card(request: Request) -> dict[str, Any]:
    card: dict[str, Any] = (await asyncio.to_thread(_server)).card(f"{request.base_url}a2a")
    return card


@router.post("/a2a")
async def exchange(
    request: Request,
    ctx: ProtocolRequest,
    chat: ChatDep,
    run_service: RunServiceDep,
    memory: MemoryDep,
    notices: GuestNoticesDep,
) -> Response:
    me, ctx.on_repeat = await resolve_user(ctx, request.headers), "refuse"
    handler = (await asyncio.to_thread(_server)).A2aHandler(
        chat, run_service, memory, notices, me, ctx.audit_objects.append
    )
    response: Response = await handler.respond(request)
    await ctx.erase_guest()
    return response


def _server() -> Any:
    if not find_spec("a2a"):
        raise Unavailable("A2A needs its SDK on this server: pip install 'mishu[a2a]'")
    load_sdk()
    return import_module("mishu.server.protocols.a2a_server")
