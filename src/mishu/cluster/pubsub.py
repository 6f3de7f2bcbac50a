"""Waking other processes at once, through LISTEN and NOTIFY. News is only a hint, and carries no content."""

import asyncio
import logging
from collections.abc import Callable
from typing import Any

import psycopg

from mishu.store import batches

_CHANNEL = "mishu_news"
_TOPICS = 100  # a payload holds 8,000 bytes
_RETRY_SECONDS = 1

logger = logging.getLogger(__name__)


class PubSub:
    """Sent in batches after the commit. A NOTIFY inside each transaction would make all commits take turns."""

    def __init__(self, place: dict[str, Any], receive: Callable[[str], None], connected: Callable[[], None]) -> None:
        self._place = place
        self._receive = receive
        self._connected = connected
        self._unsent: set[str] = set()
        self._wanted = asyncio.Event()

    def tell(self, topic: str) -> None:
        self._unsent.add(topic)
        self._wanted.set()

    async def run(self) -> None:
        while True:
            try:
                async with await self._connect() as listener, await self._connect() as sender:
                    await listener.execute(f"LISTEN {_CHANNEL}")
                    self._connected()
                    async with asyncio.TaskGroup() as group:
                        group.create_task(self._listen(listener, sender.info.backend_pid))
                        group.create_task(self._send(sender))
            except* psycopg.Error:
                logger.debug("Lost the news of other processes", exc_info=True)
            self._unsent.clear()
            await asyncio.sleep(_RETRY_SECONDS)

    async def _connect(self) -> psycopg.AsyncConnection[Any]:
        return await psycopg.AsyncConnection.connect(**self._place, autocommit=True)

    async def _listen(self, connection: psycopg.AsyncConnection[Any], own: int) -> None:
        async for notice in connection.notifies():
            for topic in notice.payload.split("\n") if notice.pid != own else ():
                self._receive(topic)

    async def _send(self, connection: psycopg.AsyncConnection[Any]) -> None:
        while await self._wanted.wait():
            self._wanted.clear()
            topics, self._unsent = self._unsent, set()
            for some in batches(topics, _TOPICS):
                await connection.execute("SELECT pg_notify(%s, %s)", (_CHANNEL, "\n".join(some)))
