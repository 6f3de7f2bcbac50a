"""Waking the tasks that wait for news of something."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress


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
        self.hear(topic)
        if self.broadcast:
            self.broadcast(topic)

    def hear(self, topic: str) -> None:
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
