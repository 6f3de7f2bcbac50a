"""Keeping new effects back until the flow has met every recorded one."""

import asyncio

from mishu.runtime.journal import FlowChanged, Journal


class Branches:
    """A recorded effect that the flow never reaches was renamed or moved, and its new self would do it again.

    In a parallel flow another branch may be about to reach it, so the verdict waits until no branch can move.
    """

    def __init__(self, journal: Journal) -> None:
        self._unmatched = {event.key for event in journal.events if event.kind in ("intent", "spawned")}
        self._moving = 1
        self._verdict = asyncio.Event()

    def match(self, key: str) -> None:
        self._unmatched.discard(key)
        self.count(0)

    def count(self, change: int) -> None:
        self._moving += change
        if not self._unmatched or not self._moving:
            self._verdict.set()

    async def clear_to_start(self, key: str) -> None:
        if self._unmatched:
            self.count(-1)
            try:
                await self._verdict.wait()
            finally:
                self._moving += 1
        if self._unmatched:
            raise FlowChanged(
                f"The flow has changed since this run began: it wants to start '{key}' without having reached "
                f"'{min(map(str, self._unmatched))}', which is in its log. Nothing was repeated. Start a new run."
            )
