"""An MCP server's tools, resources and prompts as operations. Importing this loads the SDK."""

from collections.abc import Awaitable, Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any, cast

from mcp import Client, MCPError, types
from pydantic import JsonValue

from mishu.tools import EffectClass, ToolError
from mishu.tools.connectors.mcp_session import McpSession
from mishu.tools.connectors.operations import OperationCall, RemoteOperation
from mishu.tools.connectors.settings import ConnectorSettings

_MAX_PAGES = 100
_TEXT = {"type": "string"}

Action = Callable[[OperationCall, Client], Awaitable[JsonValue]]


class McpServer:
    def __init__(self, name: str, settings: ConnectorSettings, workspace: Path) -> None:
        self._name = name
        self._settings = settings
        self._session = McpSession(name, settings, workspace)

    async def offers(self) -> list[RemoteOperation]:
        return await self._session.inspect(self._offers)

    async def close(self) -> None:
        await self._session.close()

    async def _offers(self, client: Client) -> list[RemoteOperation]:
        has = client.server_capabilities
        tools: list[types.Tool] = await _paged(client.list_tools, "tools") if has.tools else []
        offers = {tool.name: self._offer(tool) for tool in tools}

        def add(name: str, action: Action, description: str, *required: str, **optional: Any) -> None:
            while name in offers:
                name = f"mcp_{name}"
            properties = dict.fromkeys(required, _TEXT) | optional
            schema = {
                "type": "object",
                "properties": properties,
                "required": [*required],
                "additionalProperties": False,
            }
            offers[name] = RemoteOperation(name, description, schema, "read", partial(self._perform, action))

        if has.resources:
            add("list_resources", _list_resources, f"List the documents and data that {self._name} holds.")
            add("read_resource", _read_resource, f"Read one of the resources of {self._name}.", "uri")
        if has.prompts:
            texts = {"type": "object", "additionalProperties": _TEXT}
            add("list_prompts", _list_prompts, f"List the prompt templates of {self._name}.")
            add("get_prompt", _get_prompt, f"Fill in a prompt template of {self._name}.", "name", arguments=texts)
        return list(offers.values())

    def _offer(self, tool: types.Tool) -> RemoteOperation:
        hints = (tool.annotations if self._settings.trusted else None) or types.ToolAnnotations()
        effect: EffectClass = "read" if hints.read_only_hint else "idempotent" if hints.idempotent_hint else "once"
        perform = partial(self._perform, partial(self._call_tool, tool.name))
        return RemoteOperation(
            tool.name, tool.description or tool.title or tool.name, tool.input_schema, effect, perform
        )

    async def _perform(self, action: Action, call: OperationCall) -> JsonValue:
        return await self._session.send(call, partial(action, call))

    async def _call_tool(self, name: str, call: OperationCall, client: Client) -> JsonValue:
        result = await client.call_tool(name, call.arguments, meta=_meta(call))
        text = text_of(result.content)
        if result.is_error:
            raise ToolError(f"'{self._name}' failed: {self._settings.excerpt(text) or 'no reason given'}")
        data: JsonValue = result.structured_content
        if isinstance(data, dict) and set(data) == {"result"}:  # how the SDK's servers wrap what is not an object
            return data["result"]
        return text if data is None else data


async def _list_resources(call: OperationCall, client: Client) -> JsonValue:
    found = await _paged(partial(client.list_resources, meta=_meta(call)), "resources")
    try:
        found += await _paged(partial(client.list_resource_templates, meta=_meta(call)), "resource_templates")
    except MCPError as error:
        if error.code != types.METHOD_NOT_FOUND:
            raise
    shown = {"uri", "uri_template", "name", "description", "mime_type"}
    return [one.model_dump(mode="json", include=shown, exclude_none=True) for one in found]


async def _read_resource(call: OperationCall, client: Client) -> JsonValue:
    return text_of((await client.read_resource(call.arguments["uri"], meta=_meta(call))).contents)


async def _list_prompts(call: OperationCall, client: Client) -> JsonValue:
    found = await _paged(partial(client.list_prompts, meta=_meta(call)), "prompts")
    return [
        one.model_dump(mode="json", include={"name", "description", "arguments"}, exclude_none=True) for one in found
    ]


async def _get_prompt(call: OperationCall, client: Client) -> JsonValue:
    prompt = await client.get_prompt(call.arguments["name"], call.arguments.get("arguments"), meta=_meta(call))
    return [{"role": message.role, "text": text_of([message.content])} for message in prompt.messages]


async def _paged(fetch: Callable[..., Awaitable[types.PaginatedResult]], field: str) -> list[Any]:
    found, cursor = [], None
    for _ in range(_MAX_PAGES):
        page = await fetch(cursor=cursor)
        found += getattr(page, field)
        if not (cursor := page.next_cursor):
            return found
    raise ToolError(f"The list of {field} does not end within {_MAX_PAGES} pages.")


def _meta(call: OperationCall) -> types.RequestParamsMeta:
    caller = call.context.principal
    meta = {"mishu/tenant": caller.tenant, "mishu/user": caller.user_id, "mishu/roles": list(caller.roles)}
    if call.acts:
        meta["mishu/idempotency-key"] = call.context.idempotency_key
    return cast(types.RequestParamsMeta, meta)


Contents = types.TextResourceContents | types.BlobResourceContents


def text_of(parts: Iterable[types.ContentBlock | Contents]) -> str:
    return "\n\n".join(map(_text, parts))


def _text(part: types.ContentBlock | Contents) -> str:
    if isinstance(part, types.TextContent | types.TextResourceContents):
        return part.text
    if isinstance(part, types.EmbeddedResource):
        return _text(part.resource)
    if isinstance(part, types.ResourceLink):
        return f"[The resource {part.name}: {part.uri}]"
    return f"[Left out: {part.mime_type or 'binary data'}, which is not text.]"
