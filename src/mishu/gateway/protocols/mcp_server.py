"""An MCP server for one person: tools, their documents as resources, and skills as prompts."""

import base64
import json
import mimetypes
from collections.abc import Awaitable, Callable
from importlib.metadata import version
from typing import Any
from urllib.parse import quote, unquote

from mcp import MCPError, types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.types import Receive, Scope, Send

from mishu.app import Services
from mishu.core import MishuError, Principal, new_id
from mishu.gateway.protocols.mcp_tools import tools_for
from mishu.text import decode
from mishu.tools import ToolContext, as_text

_SCHEME = "mishu://documents/"
_PAGE = 200
_TEXT = (".md", ".txt", ".csv", ".json", ".html")


class _Handlers:
    """The person is looked up at each request, so that a role which is taken away is gone at once."""

    def __init__(
        self, services: Services, who: Callable[[], Awaitable[Principal]], touch: Callable[[str], None]
    ) -> None:
        self._services = services
        self._who = who
        self._touch = touch

    async def list_tools(self, *_: Any) -> types.ListToolsResult:
        return types.ListToolsResult(
            tools=[
                types.Tool(
                    name=tool.name,
                    description=tool.description,
                    input_schema=tool.parameters,
                    annotations=types.ToolAnnotations(
                        read_only_hint=tool.effect == "read", destructive_hint=tool.effect == "once"
                    ),
                )
                for tool in tools_for(self._services, await self._who(), self._touch)
            ]
        )

    async def call_tool(self, _: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        me = await self._who()
        if not (tool := {one.name: one for one in tools_for(self._services, me, self._touch)}.get(params.name)):
            raise MCPError(types.INVALID_PARAMS, f"There is no tool '{params.name[:80]}' that you may use.")
        try:
            result: Any = await tool.call(ToolContext(me, "", new_id("call")), tool.checked(params.arguments or {}))
        except MishuError as error:
            return types.CallToolResult(content=[types.TextContent(text=str(error))], is_error=True)
        return types.CallToolResult(
            content=[types.TextContent(text=json.dumps(result, ensure_ascii=False))], structured_content=result
        )

    async def list_resources(self, _: Any, params: types.PaginatedRequestParams | None) -> types.ListResourcesResult:
        me, catalogue, after = await self._who(), self._services.knowledge.catalogue, (params and params.cursor) or ""
        documents = [one for base in await catalogue.bases(me) for one in await catalogue.documents(me, base.name)]
        standing = {id for id, _ in await catalogue.standing(me, [one.id for one in documents])}
        named = {f"{_SCHEME}{quote(one.kb)}/{quote(one.name)}": one.name for one in documents if one.id in standing}
        uris = sorted(uri for uri in named if uri > after)
        resources = [types.Resource(uri=uri, name=named[uri]) for uri in uris[:_PAGE]]
        return types.ListResourcesResult(
            resources=resources, next_cursor=uris[_PAGE - 1] if len(uris) > _PAGE else None
        )

    async def read_resource(self, _: Any, params: types.ReadResourceRequestParams) -> types.ReadResourceResult:
        uri = str(params.uri)
        kb, _, name = map(unquote, uri.removeprefix(_SCHEME).partition("/"))
        self._touch(f"document:{kb}/{name}")
        try:
            data = await self._services.knowledge.catalogue.original(await self._who(), kb, name)
        except MishuError as error:
            raise MCPError(types.INVALID_PARAMS, str(error)) from None
        if not (kind := mimetypes.guess_type(name)[0]) or name.lower().endswith(_TEXT):
            return types.ReadResourceResult(contents=[types.TextResourceContents(uri=uri, text=decode(data))])
        return types.ReadResourceResult(
            contents=[types.BlobResourceContents(uri=uri, mime_type=kind, blob=base64.b64encode(data).decode())]
        )

    async def list_prompts(self, *_: Any) -> types.ListPromptsResult:
        return types.ListPromptsResult(
            prompts=[types.Prompt(name=name, description=about) for name, about in (await self._skills()).items()]
        )

    async def get_prompt(self, _: Any, params: types.GetPromptRequestParams) -> types.GetPromptResult:
        if params.name not in await self._skills():
            raise MCPError(types.INVALID_PARAMS, f"There is no skill '{params.name[:80]}'.")
        load = await self._services.toolbox.get("load_skill")
        text: Any = await load.call(ToolContext(await self._who(), "", new_id("call")), {"name": params.name})
        return types.GetPromptResult(
            messages=[types.PromptMessage(role="user", content=types.TextContent(text=as_text(text)))]
        )

    async def _skills(self) -> dict[str, str]:
        skills = self._services.skills.descriptions
        return skills if skills and (await self._services.toolbox.get("load_skill")).allows(await self._who()) else {}


def _server(services: Services, who: Callable[[], Awaitable[Principal]], touch: Callable[[str], None]) -> Server[Any]:
    own = _Handlers(services, who, touch)
    return Server(
        "mishu",
        version=version("mishu"),
        on_list_tools=own.list_tools,
        on_call_tool=own.call_tool,
        on_list_resources=own.list_resources,
        on_read_resource=own.read_resource,
        on_list_prompts=own.list_prompts,
        on_get_prompt=own.get_prompt,
    )


async def serve_request(
    services: Services,
    who: Callable[[], Awaitable[Principal]],
    touch: Callable[[str], None],
    scope: Scope,
    receive: Receive,
    send: Send,
) -> None:
    """It keeps no session, so any server can take any request."""
    manager = StreamableHTTPSessionManager(_server(services, who, touch), json_response=True, stateless=True)
    async with manager.run():
        await manager.handle_request(scope, receive, send)


async def serve_stdio(services: Services, who: Callable[[], Awaitable[Principal]]) -> None:
    server = _server(services, who, lambda _: None)
    async with stdio_server() as (reading, writing):
        await server.run(reading, writing, server.create_initialization_options())
