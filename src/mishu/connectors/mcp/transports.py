"""The two ways to reach a server. Each can say afterwards why it failed."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import httpx2
from mcp import StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client

from mishu.connectors.mcp.watching import Streams
from mishu.connectors.settings import ConnectorSettings, shown

_KEPT_BYTES = 65_536
_MAX_EVENT_BYTES = 16_000_000


class Stdio:
    def __init__(self, settings: ConnectorSettings, workspace: Path) -> None:
        self._settings = settings
        self._workspace = workspace
        self._stderr = b""

    @asynccontextmanager
    async def open(self) -> AsyncIterator[Streams]:
        """The SDK passes on only HOME, PATH and the like of this process's environment."""
        settings, loop = self._settings, asyncio.get_running_loop()
        env = {name: value.get_secret_value() for name, value in settings.env.items()}
        server = StdioServerParameters(
            command=str(settings.command), args=[*settings.args], env=env, cwd=self._workspace
        )
        # A server may print its keys, so its stderr is kept from Mishu's own.
        source, sink = os.pipe()
        os.set_blocking(source, False)
        loop.add_reader(source, self._keep, source)
        with os.fdopen(sink, "w") as errors:
            try:
                async with stdio_client(server, errors) as streams:
                    yield streams
            finally:
                loop.remove_reader(source)
                self._keep(source)
                os.close(source)

    def advice(self) -> str:
        printed = " ".join(self._settings.redacted(self._stderr.decode(errors="replace")).split())[-500:]
        fix = f"Check `command`, `args` and `env` by running `{self._settings.command}` in the workspace."
        return f"{fix} It printed: {printed}" if printed else fix

    def _keep(self, source: int) -> None:
        with suppress(BlockingIOError):
            self._stderr = (self._stderr + os.read(source, _KEPT_BYTES))[-_KEPT_BYTES:]


class Http:
    def __init__(self, settings: ConnectorSettings) -> None:
        self._settings = settings
        self._status = 0

    @asynccontextmanager
    async def open(self) -> AsyncIterator[Streams]:
        async with (
            await asyncio.to_thread(self._client) as client,
            streamable_http_client(
                str(self._settings.url),
                http_client=client,
                max_sse_event_size=_MAX_EVENT_BYTES,
                keep_open_on_network_error=True,
            ) as streams,
        ):
            yield streams

    def advice(self) -> str:
        url = shown(str(self._settings.url))
        if self._status in (401, 403):
            return f"{url} answered {self._status}. Check the key in `headers`."
        answered = f" It answered {self._status}." if self._status >= 300 else ""
        return f"Check that {url} is up and speaks streamable HTTP.{answered}"

    def _client(self) -> httpx2.AsyncClient:
        return httpx2.AsyncClient(
            headers=self._settings.plain_headers(),
            timeout=httpx2.Timeout(None, connect=min(self._settings.timeout / 3, 10)),
            # A kept connection that the server has just dropped would put a call in doubt for nothing.
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=0),
            event_hooks={"response": [self._note]},
        )

    async def _note(self, response: httpx2.Response) -> None:
        """The SDK's errors leave out the status."""
        self._status = response.status_code
