"""A tool that posts its arguments to an address."""

import json
from contextlib import suppress

import httpx
from pydantic import JsonValue

from mishu.connectors.offers import Call
from mishu.connectors.openapi.exchange import perform
from mishu.connectors.settings import ConnectorSettings, shown
from mishu.tools import Arguments, Tool, ToolContext, ToolError, as_text


def webhook(name: str, settings: ConnectorSettings) -> Tool:
    async def post(context: ToolContext, arguments: Arguments) -> JsonValue:
        url, headers = str(settings.url), {**settings.plain_headers(), "Idempotency-Key": context.idempotency_key}
        async with httpx.AsyncClient() as client:
            request = client.build_request("POST", url, json=arguments, headers=headers)
            call = Call(context, arguments, acts=True, timeout=settings.timeout)
            result = await perform(client, request, call, httpx.URL(shown(url)).host, settings)
        with suppress(ValueError, RecursionError):  # whatever its Content-Type says
            result = json.loads(result) if isinstance(result, str) and result.lstrip().startswith("{") else result
        if isinstance(result, dict) and any(result.get(word) is False for word in ("ok", "success")):
            raise ToolError(settings.excerpt(as_text(result)))
        return result

    return Tool(name, "", {}, post, tenants=None, timeout=settings.timeout, hidden=True)
