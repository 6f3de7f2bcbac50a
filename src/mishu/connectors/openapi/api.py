"""An API's operations as offers."""

import asyncio
import logging
import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import httpx
from pydantic import JsonValue

from mishu.connectors.headers import caller_headers
from mishu.connectors.offers import Call, Offer
from mishu.connectors.openapi.document import Document, Unsupported
from mishu.connectors.openapi.exchange import perform
from mishu.connectors.openapi.loading import base_url_of, load_document
from mishu.connectors.openapi.operations import Operation, read_operation
from mishu.connectors.openapi.requests import build_request
from mishu.connectors.settings import ConnectorSettings
from mishu.tools import EffectClass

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

    async def offers(self) -> list[Offer]:
        document = await load_document(self._client, self._name, self._settings, self._workspace)
        return await asyncio.to_thread(self._offers, document, base_url_of(document, self._name, self._settings))

    async def close(self) -> None:
        await self._client.aclose()

    def _offers(self, document: Document, base_url: str) -> list[Offer]:
        found = list(self._operations(document))
        names = [str(node.get("operationId") or _name_from_path(operation)) for operation, node in found]
        uses = Counter(names)
        return [
            Offer(
                name=name if uses[name] == 1 else f"{operation.method.lower()}{operation.path}",
                description=_description(operation, node),
                parameters=operation.schema,
                effect=_EFFECTS[operation.method.lower()],
                perform=partial(self._perform, base_url, operation),
            )
            for name, (operation, node) in zip(names, found, strict=True)
        ]

    def _operations(self, document: Document) -> Iterator[tuple[Operation, dict[str, Any]]]:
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

    async def _perform(self, base_url: str, operation: Operation, call: Call) -> JsonValue:
        headers = self._settings.plain_headers() | caller_headers(call.context, call.acts)
        request = build_request(base_url, operation, call.arguments, headers)
        return await perform(self._client, request, call, self._name, self._settings)


def _name_from_path(operation: Operation) -> str:
    return "_".join([operation.method.lower(), *re.findall(r"[\w-]+", operation.path)])


def _description(operation: Operation, node: dict[str, Any]) -> str:
    parts = dict.fromkeys(str(node[key]).strip() for key in ("summary", "description") if node.get(key))
    return "\n".join(parts) or f"{operation.method} {operation.path}"
