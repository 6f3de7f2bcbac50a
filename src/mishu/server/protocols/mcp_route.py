"""MCP over streamable HTTP."""

import asyncio
from importlib import import_module
from typing import Annotated

from fastapi import APIRouter, Request, Response
from starlette.types import Receive, Scope, Send

from mishu.server.dependencies import RequestContext, injected
from mishu.server.protocols.forwarded import ProtocolRequest, resolve_user
from mishu.server.protocols.mcp_tools import McpService

router = APIRouter()

McpServiceDep = Annotated[McpService, injected("mcp_service")]


class _McpResponse(Response):
    def __init__(self, service: McpService, ctx: RequestContext) -> None:
        super().__init__()
        self._service = service
        self._call = ctx

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # The SDK takes a second to import, which neither the start nor other requests should wait for.
        await asyncio.to_thread(import_module, "mishu.server.protocols.mcp_server")
        from mishu.server.protocols.mcp_server import serve_request

        ctx = self._call
        await serve_request(self._service, ctx.principal, ctx.audit_objects.append, scope, receive, send)


@router.post("/mcp", include_in_schema=False)
async def exchange(ctx: ProtocolRequest, request: Request, service: McpServiceDep) -> Response:
    await resolve_user(ctx, request.headers)
    ctx.on_repeat = "refuse"
    return _McpResponse(service, ctx)
