"""MCP over streamable HTTP."""

import asyncio
from importlib import import_module
from typing import Annotated

from fastapi import APIRouter, Request, Response
from starlette.types import Receive, Scope, Send

from mishu.gateway.caller import Call
from mishu.gateway.dependencies import injected
from mishu.gateway.protocols.forwarded import ProtocolCall, person_of
from mishu.gateway.protocols.mcp_tools import McpService

router = APIRouter()

McpServiceDep = Annotated[McpService, injected("mcp_service")]


class _Exchange(Response):
    def __init__(self, service: McpService, call: Call) -> None:
        super().__init__()
        self._service = service
        self._call = call

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # The SDK takes a second to import, which neither the start nor other requests should wait for.
        await asyncio.to_thread(import_module, "mishu.gateway.protocols.mcp_server")
        from mishu.gateway.protocols.mcp_server import serve_request

        call = self._call
        await serve_request(self._service, call.principal, call.touched.append, scope, receive, send)


@router.post("/mcp", include_in_schema=False)
async def exchange(call: ProtocolCall, request: Request, service: McpServiceDep) -> Response:
    await person_of(call, request.headers)
    call.on_repeat = "refuse"
    return _Exchange(service, call)
