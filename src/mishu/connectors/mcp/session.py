"""Requests to a server over whichever connection is alive, and what each failure says about their effect."""

import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TypeVar

import httpx2
from mcp import Client, types
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError

from mishu.connectors.mcp.connection import Connection, described
from mishu.connectors.offers import Call
from mishu.connectors.settings import ConnectorSettings
from mishu.core import Unavailable
from mishu.runtime import Uncertain
from mishu.tools import ToolError

T = TypeVar("T")
Request = Callable[[Client], Awaitable[T]]

# The SDK also gives these to a gateway's 5xx and to an answer that it cannot read.
_INCONCLUSIVE = (
    types.INTERNAL_ERROR,
    types.PARSE_ERROR,
    types.INVALID_REQUEST,
    types.CONNECTION_CLOSED,
    types.REQUEST_TIMEOUT,
)


class Session:
    def __init__(self, name: str, settings: ConnectorSettings, workspace: Path) -> None:
        self._name = name
        self._settings = settings
        self._workspace = workspace
        self._connections: list[Connection] = []
        self._closed = False

    async def inspect(self, request: Request[T]) -> T:
        """For Mishu's own questions, whose every failure is `Unavailable`."""
        connection = self._current()
        async with connection.use() as client:
            try:
                async with asyncio.timeout(self._settings.timeout):
                    return await request(client)
            except (MCPError, TimeoutError, ValueError, ToolError) as error:
                connection.retire()
                raise connection.unavailable(f"it did not list its tools ({described(error)})") from None

    async def send(self, call: Call, request: Request[T]) -> T:
        deadline = asyncio.get_running_loop().time() + call.patience
        for _ in range(2):
            connection, sent = self._current(), False
            try:
                async with asyncio.timeout_at(deadline), connection.use() as client:
                    sent = True
                    return await request(client)
            except SessionNotFoundError:  # a server that has restarted refuses the old session unread
                connection.retire()
            except TimeoutError:
                if not sent:
                    raise connection.unavailable(f"it did not start within {call.timeout:g} s") from None
                connection.retire()
                raise Uncertain(f"'{self._name}' did not answer within {call.timeout:g} s.") from None
            except (Unavailable, ToolError):
                raise
            except Exception as error:  # noqa: BLE001 (the tool boundary: any other error would say it did not act)
                if isinstance(error, ConnectionClosedError):
                    connection.retire()
                raise self._judged(error, call) from None
        raise ToolError(f"'{self._name}' forgets each session at once. Check that one server answers at its address.")

    async def close(self) -> None:
        self._closed = True
        for connection in self._connections:
            connection.stop()
        if self._connections:
            await asyncio.wait([connection.owner for connection in self._connections])

    def _current(self) -> Connection:
        if self._closed:
            raise Unavailable(f"The connector '{self._name}' has been closed.")
        self._connections = [one for one in self._connections if not one.owner.done()]
        if not self._connections or not self._connections[-1].usable:
            self._connections.append(Connection(self._name, self._settings, self._workspace))
        return self._connections[-1]

    def _judged(self, error: Exception, call: Call) -> Exception:
        said = self._settings.excerpt(described(error))
        # A stream that broke and could not be resumed has the same cause, under another message.
        if isinstance(error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout) and said.startswith("HTTP request"):
            return ToolError(f"'{self._name}' cannot be reached. Check its address, and that it is up.")
        if isinstance(error, ConnectionClosedError):
            return Uncertain(f"The connection to '{self._name}' was lost before it answered.")
        refused = isinstance(error, MCPError) and error.code not in _INCONCLUSIVE
        return (Uncertain if call.acts and not refused else ToolError)(f"'{self._name}' failed: {said}")
