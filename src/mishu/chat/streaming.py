"""Showing a reply while it is written."""

from collections.abc import Callable

from mishu.guards import AnswerCheck, Moderator
from mishu.runtime import Run


class Stream:
    """Each piece is stored as an event, so pieces are sentences and not tokens."""

    def __init__(self, run: Run, moderator: Moderator) -> None:
        self._run = run
        self._moderator = moderator
        self._written = ""
        self._shown = ""
        # An attempt that was interrupted may have shown something.
        self._stale = run.resumed

    async def text(self, delta: str) -> None:
        self._written += delta
        await self._flush()

    async def restart(self) -> None:
        self._stale = self._stale or bool(self._shown)
        self._shown = self._written = ""

    async def _flush(self) -> None:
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
        if not (text := whole[len(self._shown) :].rstrip()):
            return
        if self._stale:
            await self._run.emit("status", {"status": "restart"})
        await self._run.emit("delta", {"text": text})
        self._shown, self._stale = self._shown + text, False


class CheckedStream:
    """Stands between the model and the person, and lets each sentence through once it has been checked."""

    def __init__(self, stream: Stream | None, new_check: Callable[[], AnswerCheck]) -> None:
        self._stream = stream
        self._new_check = new_check
        self.check = new_check()

    async def text(self, delta: str) -> None:
        if (checked := self.check.feed(delta)) and self._stream:
            await self._stream.text(checked)

    async def restart(self) -> None:
        self.check = self._new_check()
        if self._stream:
            await self._stream.restart()
