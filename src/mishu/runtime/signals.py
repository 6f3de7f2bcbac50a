"""Waking the tasks that wait for news, and what the runtime needs from a cluster's queue."""

import asyncio
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Protocol

import sqlalchemy as sa


class Watch:
    def __init__(self) -> None:
        self.changed = asyncio.Event()

    async def news(self, seconds: float) -> bool:
        """Whether anything happened since the last call, waiting at most `seconds` for it."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self.changed.wait()
        happened = self.changed.is_set()
        self.changed.clear()
        return happened


class Signals:
    """Reaches other processes only through `broadcast`, which may lose news. So watchers also look now and then."""

    def __init__(self) -> None:
        self._watches: dict[str, set[Watch]] = {}
        self.broadcast: Callable[[str], None] | None = None

    def wake(self, topic: str) -> None:
        self.receive(topic)
        if self.broadcast:
            self.broadcast(topic)

    def receive(self, topic: str) -> None:
        for watch in self._watches.get(topic, ()):
            watch.changed.set()

    @contextmanager
    def watch(self, topic: str) -> Iterator[Watch]:
        watch = Watch()
        self._watches.setdefault(topic, set()).add(watch)
        try:
            yield watch
        finally:
            self._watches[topic].discard(watch)
            if not self._watches[topic]:
                del self._watches[topic]


class Dispatcher(Protocol):
    """An offer is only a call to look at a run. The run's own row decides who works, so one may be lost or doubled."""

    async def admit(self, flow: str) -> None:
        """Raises if a new run of this flow would not be served."""

    def absence(self, flow: str) -> str | None:
        """Why no worker will take a run of this flow, if none will."""

    def offer(self, connection: sa.Connection, flows: Mapping[str, str], begun: bool) -> None:
        """Takes each run's flow by the run's id. Those that were `begun` go before new ones."""
