"""Work that goes on behind the requests."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress

from mishu.core import ModelUnavailable, Unavailable, cancel_all

logger = logging.getLogger(__name__)


class Chore:
    """Repeats `some` while it finds work, then rests until it is woken or `rest` seconds have passed."""

    def __init__(self, name: str, some: Callable[[], Awaitable[int]], rest: float) -> None:
        self._name = name
        self._some = some
        self._rest = rest
        self._wanted = asyncio.Event()
        self._task: asyncio.Task[None] | None = None

    def start(self) -> None:
        self._task = self._task or asyncio.create_task(self._work())

    def wake(self) -> None:
        self.start()
        self._wanted.set()

    async def close(self) -> None:
        await cancel_all([self._task])

    async def _work(self) -> None:
        said = ""
        while True:
            self._wanted.clear()
            try:
                while await self._some():
                    pass
                said = ""
            except ModelUnavailable:
                pass  # the embedder has logged it, and every search reports it
            except Exception as error:
                if said != (said := str(error)):
                    expected = isinstance(error, Unavailable)
                    logger.error("Could not %s, and will try again. %s", self._name, error, exc_info=not expected)
            with suppress(TimeoutError):
                async with asyncio.timeout(self._rest):
                    await self._wanted.wait()
