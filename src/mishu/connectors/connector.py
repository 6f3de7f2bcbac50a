"""A connector as the toolbox sees it."""

import asyncio
import re
from pathlib import Path

from mishu.connectors.offers import System
from mishu.connectors.policy import tools_from
from mishu.connectors.settings import ConnectorSettings
from mishu.core import SettingsError, Unavailable, cancel_all
from mishu.declarations import load_folder
from mishu.tools import NAME, Tool, Toolbox, ToolSource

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
        self._system: System | None = None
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

    def _load(self) -> System:
        """Slow, for the SDK's import and the certificates."""
        if self._settings.openapi:
            from mishu.connectors.openapi import Api

            return Api(self.name, self._settings, self._workspace)
        from mishu.connectors.mcp import Server

        return Server(self.name, self._settings, self._workspace)


def load_connectors(workspace: Path, toolbox: Toolbox) -> dict[str, ConnectorSettings]:
    def check(name: str, _: ConnectorSettings) -> None:
        if not re.fullmatch(NAME, name) or len(name) > 24:
            raise SettingsError("rename it to up to 24 ASCII letters, digits, _ and -.")

    connectors = load_folder(workspace / "connectors", ConnectorSettings, check)
    for name, settings in connectors.items():
        toolbox.connect(open_connector(name, settings, workspace))
    return connectors
