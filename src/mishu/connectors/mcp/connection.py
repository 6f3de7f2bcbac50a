"""One session with a server, from its start to its end."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import anyio
from mcp import Client

from mishu.connectors.mcp.transports import Http, Stdio
from mishu.connectors.mcp.watching import watched
from mishu.connectors.settings import ConnectorSettings
from mishu.core import ServiceUnavailable

logger = logging.getLogger(__name__)


class Connection:
    """The SDK must be left by the task that entered it, so `owner` does both and other tasks only signal it."""

    def __init__(self, name: str, settings: ConnectorSettings, workspace: Path) -> None:
        self._name = name
        self._settings = settings
        self._transport = Stdio(settings, workspace) if settings.command else Http(settings)
        self._client: Client | None = None
        self._cause = "it was closed"
        self._settled = asyncio.Event()
        # `Task.cancel` would break through the shield under which the SDK stops its process.
        self._scope = anyio.CancelScope(deadline=anyio.current_time() + settings.timeout)
        self._users = 0
        self.usable = True
        self.owner = asyncio.create_task(self._own(), name=f"mcp-{name}")

    @asynccontextmanager
    async def use(self) -> AsyncIterator[Client]:
        self._users += 1
        try:
            await self._settled.wait()
            if self._client is None:
                raise self.unavailable(self._cause)
            yield self._client
        finally:
            self._users -= 1
            if not self.usable:
                self.retire()

    def retire(self) -> None:
        """It takes no more calls, and ends once those under way have."""
        self.usable = False
        if not self._users and self._settled.is_set():
            self.stop()

    def stop(self) -> None:
        self.usable = False
        self._scope.cancel()

    def unavailable(self, cause: str) -> ServiceUnavailable:
        cause = self._settings.excerpt(cause).rstrip(".")
        return ServiceUnavailable(
            f"The MCP server '{self._name}' is not available: {cause}. {self._transport.advice()}"
        )

    async def _own(self) -> None:
        transport = watched(self._transport.open(), self.retire)
        try:
            with self._scope:
                # Answers may differ by caller, so none is cached. A result is kept even if it breaks its schema.
                async with Client(transport, cache=None, validate_tool_results=False) as self._client:
                    self._scope.deadline = float("inf")
                    self._settled.set()
                    await anyio.sleep_forever()
            if anyio.current_time() >= self._scope.deadline:
                self._cause = f"it did not start within {self._settings.timeout:g} s"
        except Exception as error:  # noqa: BLE001 (the tool boundary: `use` reports it)
            self._cause = described(error)
            if self._settled.is_set():
                logger.warning("%s", self.unavailable(self._cause))
        finally:
            self._client, self.usable = None, False
            self._settled.set()


def described(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return str(error) or type(error).__name__
