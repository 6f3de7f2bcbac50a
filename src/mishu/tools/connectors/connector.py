"""A connector as the toolbox sees it."""

import asyncio
import difflib
import hashlib
import logging
import re
from collections import Counter
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from pydantic import JsonValue

from mishu.core import SettingsError, Unavailable, cancel_all, storable
from mishu.declarations import load_folder
from mishu.tools import NAME, Arguments, Tool, Toolbox, ToolContext, ToolSource, approval_needed
from mishu.tools.connectors.operations import OperationCall, RemoteOperation, RemoteSystem
from mishu.tools.connectors.settings import ConnectorSettings, ToolOverride

_LONGEST_NAME = 32


def open_connector(name: str, settings: ConnectorSettings, workspace: Path) -> ToolSource:
    """Nothing is read, started or contacted until its tools are asked for."""
    if not re.fullmatch(NAME, name) or len(name) > _LONGEST_NAME:
        raise SettingsError(
            f"A connector cannot be named '{name}'. "
            f"Rename its file: a letter, then ASCII letters, digits, _ and -, up to {_LONGEST_NAME} in all."
        )
    return _Connector(name, settings, workspace)


class _Connector:
    def __init__(self, name: str, settings: ConnectorSettings, workspace: Path) -> None:
        self.name = name
        self._settings = settings
        self._workspace = workspace
        self._system: RemoteSystem | None = None
        self._listing: asyncio.Task[list[Tool]] | None = None
        self._closed = False

    async def tools(self) -> list[Tool]:
        if self._closed:
            raise Unavailable(f"The connector '{self.name}' has been closed.")
        # Callers share one attempt, so that none queues behind another's wait for a system that is down.
        listing = self._listing
        if listing is None or (listing.done() and (listing.cancelled() or listing.exception())):
            listing = self._listing = asyncio.create_task(self._list())
        await asyncio.wait([listing])
        if listing.cancelled():
            raise Unavailable(f"The connector '{self.name}' has been closed.")
        return list(listing.result())

    async def close(self) -> None:
        self._closed = True
        await cancel_all([self._listing])
        if self._system:
            await self._system.close()

    async def _list(self) -> list[Tool]:
        self._system = self._system or await asyncio.to_thread(self._load)
        return await asyncio.to_thread(tools_from, self.name, self._settings, await self._system.offers())

    def _load(self) -> RemoteSystem:
        """Slow, for the SDK's import and the certificates."""
        if self._settings.openapi:
            from mishu.tools.connectors.openapi import Api

            return Api(self.name, self._settings, self._workspace)
        from mishu.tools.connectors.mcp_server import McpServer

        return McpServer(self.name, self._settings, self._workspace)


def load_connectors(workspace: Path, toolbox: Toolbox) -> dict[str, ConnectorSettings]:
    def check(name: str, _: ConnectorSettings) -> None:
        if not re.fullmatch(NAME, name) or len(name) > 24:
            raise SettingsError("rename it to up to 24 ASCII letters, digits, _ and -.")

    connectors = load_folder(workspace / "connectors", ConnectorSettings, check)
    for name, settings in connectors.items():
        toolbox.connect(open_connector(name, settings, workspace))
    return connectors


logger = logging.getLogger(__name__)

_LONGEST_TOOL_NAME = 64
_LONGEST_DESCRIPTION = 2000


def tools_from(connector: str, settings: ConnectorSettings, offers: list[RemoteOperation]) -> list[Tool]:
    names = _tool_names(connector, [offer.name for offer in offers])
    tools, known = [], set[str]()
    for offer in offers:
        name = names[offer.name]
        spellings = (offer.name, name.removeprefix(f"{connector}_"), name)
        if not any(fnmatchcase(spelling, glob) for glob in settings.include for spelling in spellings):
            continue
        if problem := _schema_problem(offer.parameters):
            logger.warning("The connector '%s' skips %s: %s", connector, offer.name, problem)
            continue
        override = next((settings.tools[one] for one in spellings if one in settings.tools), ToolOverride())
        tools.append(_tool(name, offer, settings, override))
        known.update(spellings)
    if unknown := sorted(set(settings.tools) - known):
        hint = "".join(f" Did you mean '{one}'?" for one in difflib.get_close_matches(unknown[0], known, 1))
        raise SettingsError(
            f"The connector '{connector}' has no tool '{unknown[0]}'. Correct it under `tools`, or `include` it.{hint}"
        )
    if not tools:
        logger.warning("The connector '%s' has no tools. Check its `include`.", connector)
    return tools


def _tool(name: str, offer: RemoteOperation, settings: ConnectorSettings, override: ToolOverride) -> Tool:
    effect, timeout = override.effect or offer.effect, override.timeout or settings.timeout

    async def call(context: ToolContext, arguments: Arguments) -> JsonValue:
        return await offer.perform(OperationCall(context, arguments, effect != "read", timeout))

    return Tool(
        name=name,
        description=storable(offer.description)[:_LONGEST_DESCRIPTION],
        parameters=offer.parameters,
        call=call,
        effect=effect,
        approval=approval_needed(override.approval, effect != "read"),
        roles=settings.roles if override.roles is None else override.roles,
        tenants=settings.tenants,
        trusted=settings.trusted if override.trusted is None else override.trusted,
        timeout=timeout,
    )


def _tool_names(connector: str, originals: list[str]) -> dict[str, str]:
    """A hash settles clashes, not a count: an approval must not pass to another operation when the order changes."""
    plain = {original: re.sub(r"[^A-Za-z0-9_-]+", "_", original) for original in originals}
    uses = Counter(plain.values())
    names = {}
    for original, text in plain.items():
        name = f"{connector}_{text}"
        if len(name) > _LONGEST_TOOL_NAME or not original.isascii() or (text != original and uses[text] > 1):
            digest = hashlib.sha256(original.encode(errors="replace")).hexdigest()[:8]
            name = f"{name[: _LONGEST_TOOL_NAME - 9].removesuffix('_')}_{digest}"
        names[original] = name
    return names


def _schema_problem(schema: dict[str, Any]) -> str | None:
    import jsonschema

    try:
        jsonschema.validators.validator_for(schema, jsonschema.Draft202012Validator).check_schema(schema)
    except jsonschema.SchemaError as error:
        return f"its schema is invalid at {error.json_path}: {error.message[:200]}"
    except RecursionError:
        return "its schema is nested too deeply"
    if any(not reference.startswith("#") for reference in _references(schema)):
        return "its schema refers to another document"
    return None


def _references(value: object) -> Iterator[str]:
    if isinstance(value, dict) and isinstance(value.get("$ref"), str):
        yield value["$ref"]
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _references(item)
