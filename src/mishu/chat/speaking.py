"""Showing a reply while it is written."""

import time

from mishu.guards import Moderator
from mishu.runtime import Run

_PACE = 0.2


class Speaker:
    """Each piece is stored as an event, so pieces come at a bounded pace and not token by token."""

    def __init__(self, run: Run, moderator: Moderator, muted: bool = False) -> None:
        self._run = run
        self._moderator = moderator
        self._muted = muted
        self._written = ""
        self._shown = ""
        self._last = 0.0
        # An attempt that was interrupted may have shown something.
        self._stale = run.resumed

    async def text(self, delta: str) -> None:
        self._written += delta
        if time.monotonic() - self._last >= _PACE:
            await self.flush()

    async def restart(self) -> None:
        self._stale = self._stale or bool(self._shown)
        self._shown = self._written = ""

    async def flush(self) -> None:
        """The end is held back for as long as a moderation rule might yet match there."""
        if (judged := self._moderator.judge(self._written)).action in (None, "mask"):
            await self._show(judged.text[: max(len(judged.text) - self._moderator.reach, 0)])

    async def finish(self, answer: str) -> None:
        """Takes the moderated answer. Afterwards the deltas since the last restart add up to it."""
        if not answer.startswith(self._shown):
            await self.restart()
        await self._show(answer)

    async def _show(self, whole: str) -> None:
        # Trailing space waits for more, since the final answer has none.
        if self._muted or not (text := whole[len(self._shown) :].rstrip()):
            return
        if self._stale:
            await self._run.emit("status", {"status": "restart"})
        await self._run.emit("delta", {"text": text})
        self._shown, self._last, self._stale = self._shown + text, time.monotonic(), False
