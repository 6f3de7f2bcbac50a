"""Noticing that a server has gone, which the SDK reports only to a request already under way."""

from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass
from typing import Self

from mcp.client._transport import ReadStream, TransportStreams
from mcp.shared.message import SessionMessage

Streams = TransportStreams


@asynccontextmanager
async def watched(
    transport: AbstractAsyncContextManager[Streams], on_end: Callable[[], None]
) -> AsyncIterator[Streams]:
    async with transport as (incoming, outgoing):
        yield _Watched(incoming, on_end), outgoing


@dataclass
class _Watched:
    stream: ReadStream[SessionMessage | Exception]
    on_end: Callable[[], None]

    async def receive(self) -> SessionMessage | Exception:
        return await self.stream.receive()

    async def aclose(self) -> None:
        self.on_end()
        await self.stream.aclose()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> SessionMessage | Exception:
        return await anext(self.stream)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, exc_type: object, exc_val: object, exc_tb: object) -> None:
        await self.aclose()
