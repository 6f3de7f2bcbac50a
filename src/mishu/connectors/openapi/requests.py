"""From an operation and a model's arguments to a request, in which every argument stays a value."""

import json
import re
from typing import Any
from urllib.parse import quote, urlencode

import httpx

from mishu.connectors.openapi.operations import BODY, FORM, PLACEHOLDER, Operation, Parameter
from mishu.tools import Arguments, ToolError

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
            operation.fields.get(name, Parameter(name, style="json" if isinstance(item, dict) else "form")), item
        )
    return urlencode(pairs).encode()


def _pairs(parameter: Parameter, value: Any) -> list[tuple[str, str]]:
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


def _joined(parameter: Parameter, value: Any) -> str:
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
