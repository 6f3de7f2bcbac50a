"""An HTTP API that an OpenAPI document describes."""

import asyncio
import json
import logging
import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

import httpx
from pydantic import JsonValue

from mishu.tools import Arguments, EffectClass, ToolError
from mishu.tools.connectors.http import perform
from mishu.tools.connectors.openapi_document import (
    OpenApiDocument,
    Schema,
    Schemas,
    Unsupported,
    base_url_of,
    expect,
    load_document,
)
from mishu.tools.connectors.operations import OperationCall, RemoteOperation
from mishu.tools.connectors.settings import HEADER_NAME, ConnectorSettings, caller_headers, is_reserved

BODY = "body"
FORM = "application/x-www-form-urlencoded"
PLACEHOLDER = re.compile(r"\{([^{}]+)\}")

_JSON = re.compile(r"application/([\w.-]+\+)?json")
_ANY_JSON = ("*/*", "application/*", "application/*+json")
# The first of each is the default.
_STYLES = {
    "path": ("simple",),
    "header": ("simple",),
    "query": ("form", "spaceDelimited", "pipeDelimited", "deepObject"),
}


@dataclass(frozen=True)
class OperationParameter:
    name: str
    place: str = "query"
    style: str = "form"
    explode: bool = True


@dataclass(frozen=True)
class Operation:
    """`parameters` is keyed by argument. `fields` holds those of a form that say how they are written."""

    method: str
    path: str
    schema: Schema
    parameters: dict[str, OperationParameter]
    media_type: str | None
    fields: dict[str, OperationParameter]


def read_operation(document: OpenApiDocument, method: str, path: str, headers: Collection[str]) -> Operation:
    """`headers` names those that the settings supply."""
    item = document.mapping(document.root["paths"][path])
    node, schemas = expect(dict, item[method]), Schemas(document)
    properties, required, parameters, fields = dict[str, Schema](), [], {}, {}
    body = document.mapping(None if method in ("get", "head") else node.get("requestBody"))
    media_type, content = _content(body)
    for one in _declared(document, item, node, headers):
        argument = re.sub(r"[^A-Za-z0-9_.-]+", "_", one["name"]).strip("_")[:48] or one["in"]
        while argument in properties or (media_type and argument == BODY):
            argument = f"{one['in']}_{argument}"
        parameters[argument] = _parameter(one["name"], one["in"], one)
        described = next(iter(expect(dict, one.get("content")).values()), one)
        properties[argument] = schemas.convert(expect(dict, described).get("schema")) | _about(one, argument)
        required += [argument] if one.get("required") or one["in"] == "path" else []
    if media_type:
        properties[BODY] = schemas.convert(content.get("schema")) | _about(body, BODY)
        required += [BODY] if body.get("required") else []
        encodings = expect(dict, content.get("encoding")) if media_type == FORM else {}
        fields = {name: _parameter(name, "query", expect(dict, one)) for name, one in encodings.items()}
    _check_path(path, parameters.values())
    schema = {"type": "object", "properties": properties, "required": required, "additionalProperties": False}
    if definitions := schemas.definitions():
        schema["$defs"] = definitions
    return Operation(method.upper(), path, schema, parameters, media_type, fields)


def _declared(document: OpenApiDocument, item: Schema, node: Schema, headers: Collection[str]) -> list[Schema]:
    """The parameters that are the model's to give. An operation's own replace its path's."""
    found = {}
    for one in map(document.mapping, [*expect(list, item.get("parameters")), *expect(list, node.get("parameters"))]):
        name, place = expect(str, one.get("name")), expect(str, one.get("in"))
        if place == "cookie":
            if one.get("required") and "cookie" not in map(str.lower, headers):
                raise Unsupported(f"it needs the cookie '{name}'; set `Cookie` under `headers`")
        elif not name or place not in _STYLES or (place == "header" and not re.fullmatch(HEADER_NAME, name)):
            raise Unsupported(f"the parameter '{name}' has no valid `name` or `in`")
        elif place != "header" or not is_reserved(name, headers):
            found[place, name.lower() if place == "header" else name] = one
    return list(found.values())


def _parameter(name: str, place: str, node: Schema) -> OperationParameter:
    if content := expect(dict, node.get("content")):
        if not all(map(_JSON.match, content)):
            raise Unsupported(f"the parameter '{name}' has content that is not JSON")
        return OperationParameter(name, place, "json")
    style = node.get("style", _STYLES[place][0])
    if style not in _STYLES[place]:
        raise Unsupported(f"the parameter '{name}' has the style '{style}'")
    return OperationParameter(name, place, style, bool(node.get("explode", style == "form")))


def _content(body: Schema) -> tuple[str | None, Schema]:
    content = {key.partition(";")[0].strip().lower(): one for key, one in expect(dict, body.get("content")).items()}
    for key in ("application/json", *filter(_JSON.fullmatch, content), FORM, *_ANY_JSON):
        if key in content:
            return "application/json" if key in _ANY_JSON else key, expect(dict, content[key])
    if content:
        raise Unsupported(f"its body is {', '.join(content)}, and only JSON and URL-encoded forms can be sent")
    return None, {}


def _about(node: Schema, argument: str) -> Schema:
    """A name that had to be changed may be all that says what the argument is."""
    text = node.get("description") or (node.get("name") if node.get("name") != argument else None)
    return {"description": text} if isinstance(text, str) else {}


def _check_path(path: str, parameters: Collection[OperationParameter]) -> None:
    if not re.fullmatch(r"/[^?#\x00-\x1f]*", path):
        raise Unsupported("its path must start with / and hold no ? or #")
    if odd := set(PLACEHOLDER.findall(path)) ^ {one.name for one in parameters if one.place == "path"}:
        raise Unsupported(f"'{min(odd)}' must be both in its path and among its path parameters")


logger = logging.getLogger(__name__)

_EFFECTS: dict[str, EffectClass] = {
    "get": "read",
    "head": "read",
    "put": "idempotent",
    "delete": "idempotent",
    "post": "once",
    "patch": "once",
}


class Api:
    def __init__(self, name: str, settings: ConnectorSettings, workspace: Path) -> None:
        self._name = name
        self._settings = settings
        self._workspace = workspace
        # A kept connection that the server has just dropped would put a call in doubt for nothing.
        self._client = httpx.AsyncClient(limits=httpx.Limits(max_connections=None, max_keepalive_connections=0))

    async def offers(self) -> list[RemoteOperation]:
        document = await load_document(self._client, self._name, self._settings, self._workspace)
        return await asyncio.to_thread(self._offers, document, base_url_of(document, self._name, self._settings))

    async def close(self) -> None:
        await self._client.aclose()

    def _offers(self, document: OpenApiDocument, base_url: str) -> list[RemoteOperation]:
        found = list(self._operations(document))
        names = [str(node.get("operationId") or _name_from_path(operation)) for operation, node in found]
        uses = Counter(names)
        return [
            RemoteOperation(
                name=name if uses[name] == 1 else f"{operation.method.lower()}{operation.path}",
                description=_description(operation, node),
                parameters=operation.schema,
                effect=_EFFECTS[operation.method.lower()],
                perform=partial(self._perform, base_url, operation),
            )
            for name, (operation, node) in zip(names, found, strict=True)
        ]

    def _operations(self, document: OpenApiDocument) -> Iterator[tuple[Operation, dict[str, Any]]]:
        for path, node in document.root["paths"].items():
            try:
                item = {} if path.startswith("x-") else document.mapping(node)
            except Unsupported as problem:
                logger.warning("The connector '%s' skips %s: %s", self._name, path, problem)
                continue
            for method in (one for one in _EFFECTS if item.get(one) is not None):
                try:
                    operation = read_operation(document, method, path, self._settings.headers)
                    servers = item[method].get("servers") or item.get("servers")
                    if servers and servers != document.root.get("servers") and not self._settings.base_url:
                        raise Unsupported("it names a server of its own; set `base_url`")
                except (Unsupported, RecursionError) as problem:
                    why = problem if isinstance(problem, Unsupported) else "its schema is nested too deeply"
                    logger.warning("The connector '%s' skips %s %s: %s", self._name, method.upper(), path, why)
                else:
                    yield operation, item[method]

    async def _perform(self, base_url: str, operation: Operation, call: OperationCall) -> JsonValue:
        headers = self._settings.plain_headers() | caller_headers(call.context, call.acts)
        request = build_request(base_url, operation, call.arguments, headers)
        return await perform(self._client, request, call, self._name, self._settings)


def _name_from_path(operation: Operation) -> str:
    return "_".join([operation.method.lower(), *re.findall(r"[\w-]+", operation.path)])


def _description(operation: Operation, node: dict[str, Any]) -> str:
    parts = dict.fromkeys(str(node[key]).strip() for key in ("summary", "description") if node.get(key))
    return "\n".join(parts) or f"{operation.method} {operation.path}"


_SEPARATORS = {"spaceDelimited": " ", "pipeDelimited": "|"}


def build_request(base_url: str, operation: Operation, arguments: Arguments, headers: dict[str, str]) -> httpx.Request:
    """Not the client's `build_request`, which would send one caller the cookies that were set for another."""
    segments, query = {}, []
    sent = httpx.Headers(
        {"Accept": "application/json, */*;q=0.5", "Accept-Encoding": "identity", "User-Agent": "mishu"}
    )
    for argument, parameter in operation.parameters.items():
        value = arguments.get(argument)
        if parameter.place == "path":
            segments[parameter.name] = _segment(argument, _joined(parameter, value))
        elif parameter.place == "query":
            query += _pairs(parameter, value)
        elif value is not None:
            sent[parameter.name] = _header(argument, _joined(parameter, value))
    content = None
    if operation.media_type and BODY in arguments:
        sent["Content-Type"], content = operation.media_type, _body(operation, arguments[BODY])
    sent.update(headers)
    url = base_url + PLACEHOLDER.sub(lambda found: segments[found[1]], operation.path)
    try:
        return httpx.Request(
            operation.method,
            f"{url}?{urlencode(query, quote_via=quote)}" if query else url,
            headers=sent,
            content=content,
        )
    except httpx.InvalidURL:
        raise ToolError("The arguments are too long for an address. Shorten them.") from None


def _segment(argument: str, text: str) -> str:
    """Encoding is not enough, since many servers decode a path before they route it."""
    if text.partition(";")[0].strip() in ("", ".", "..") or re.search(r"[/\\\x00-\x1f]", text):
        raise ToolError(f"`{argument}` is one part of a path. It cannot be empty, '.' or '..', or hold a slash.")
    return quote(text, safe=",")


def _header(argument: str, text: str) -> str:
    if not re.fullmatch(r"[ -~]*", text):
        raise ToolError(f"`{argument}` is sent as a header. Give it one line of ASCII text.")
    return text.strip()


def _body(operation: Operation, value: Any) -> bytes:
    if operation.media_type != FORM:
        return json.dumps(value, ensure_ascii=False).encode()
    if not isinstance(value, dict):
        raise ToolError(f"`{BODY}` is a form. Give an object of its fields.")
    pairs = []
    for name, item in value.items():
        pairs += _pairs(
            operation.fields.get(name, OperationParameter(name, style="json" if isinstance(item, dict) else "form")),
            item,
        )
    return urlencode(pairs).encode()


def _pairs(parameter: OperationParameter, value: Any) -> list[tuple[str, str]]:
    if value is None:
        return []
    if parameter.style == "deepObject":
        return _bracketed(parameter.name, value)
    if parameter.explode and parameter.style != "json":
        if isinstance(value, list):
            return [(parameter.name, _text(item)) for item in value]
        if isinstance(value, dict):
            return [(key, _text(item)) for key, item in value.items() if item is not None]
    return [(parameter.name, _joined(parameter, value))]


def _bracketed(name: str, value: Any) -> list[tuple[str, str]]:
    if not isinstance(value, dict | list):
        return [] if value is None else [(name, _text(value))]
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return [pair for key, item in items for pair in _bracketed(f"{name}[{key}]", item)]


def _joined(parameter: OperationParameter, value: Any) -> str:
    if parameter.style == "json":
        return json.dumps(value, separators=(",", ":"))
    separator = _SEPARATORS.get(parameter.style, ",")
    if isinstance(value, dict):
        value = [f"{key}{'=' if parameter.explode else separator}{_text(item)}" for key, item in value.items()]
    return separator.join(map(_text, value)) if isinstance(value, list) else _text(value)


def _text(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)  # JSON Schema takes 7.0 for an integer, and few servers do
    return "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
