"""Showing a reply while it is written."""

import time

from mishu.runtime import Run

_PACE = 0.2


class Speaker:
    """Each piece is stored as an event, so pieces come at a bounded pace and not token by token."""

    def __init__(self, run: Run, muted: bool = False) -> None:
        self._run = run
        self._muted = muted
        self._shown = ""
        self._waiting = ""
        self._last = 0.0
        # An attempt that was interrupted may have shown something.
        self._stale = run.resumed

    async def text(self, delta: str) -> None:
        self._waiting += delta
        if time.monotonic() - self._last >= _PACE:
            await self.flush()

    async def restart(self) -> None:
        self._stale = self._stale or bool(self._shown)
        self._shown = self._waiting = ""

    async def flush(self) -> None:
        # Trailing space waits for more, since the final answer has none.
        if self._muted or not (text := self._waiting.rstrip()):
            return
        if self._stale:
            await self._run.emit("status", {"status": "restart"})
        await self._run.emit("delta", {"text": text})
        self._shown, self._waiting = self._shown + text, self._waiting[len(text) :]
        self._last, self._stale = time.monotonic(), False

    async def finish(self, answer: str) -> None:
        """Afterwards the deltas since the last restart add up to `answer`."""
        if not answer.startswith(self._shown):
            await self.restart()
        self._waiting = answer[len(self._shown) :]
        await self.flush()
