"""The handle through which a flow works."""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

import sqlalchemy as sa
from pydantic import JsonValue, TypeAdapter

from mishu.runtime import log
from mishu.runtime.erasure import lock_erasure
from mishu.runtime.log import Claim, SourceErased
from mishu.runtime.values import Event, RunState
from mishu.store import Database

T = TypeVar("T")


@dataclass(frozen=True)
class Flow:
    """After a restart `body` is called again from the top, so it does all its I/O through its `Run`."""

    name: str
    version: str
    body: Callable[["Run", Any], Awaitable[JsonValue]]


_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


class Run:
    """A step whose key is in the log is not done again: its stored result is returned.

    Results pass through JSON even the first time, so a flow sees the same values before and after a restart.
    """

    def __init__(
        self, database: Database, claim: Claim, state: RunState, history: list[Event], wake: Callable[[], None]
    ) -> None:
        self.id = state.id
        self.principal = state.principal
        self.session_id = state.session_id
        self.started_at = state.created_at
        self.resumed = len(history) > 1
        self._database = database
        self._claim = claim
        self._wake = wake
        self._results = {event.key: event.content for event in history if event.kind == "step"}
        self._used: set[str] = set()

    async def step(
        self,
        key: str,
        work: Callable[[], Awaitable[T]],
        kind: type[T],
        sources: Callable[[T], Iterable[str]] = lambda _: (),
    ) -> T:
        """Work that is harmless to repeat. `sources` names the erasable things that its result holds."""
        self._use(key)
        while key not in self._results:
            result = await work()
            try:
                await self._store(key, lambda _: result, kind, list(sources(result)))  # noqa: B023
            except SourceErased:
                continue
        return self._result(key, kind)

    async def write(self, key: str, change: Callable[[sa.Connection], T], kind: type[T]) -> T:
        """A change to our own database. It commits together with its event, so it happens exactly once."""
        self._use(key)
        if key not in self._results:
            await self._store(key, change, kind, None)
        return self._result(key, kind)

    async def emit(self, kind: str, content: JsonValue) -> None:
        """Tell whoever follows the run. A step that is done again emits again."""
        await self._database.write(lambda connection: log.append(connection, self._claim, kind, content=content))
        self._wake()

    def _use(self, key: str) -> None:
        if key in self._used:
            raise ValueError(f"The step key '{key}' is used twice in one run. Give each step its own key.")
        self._used.add(key)

    def _result(self, key: str, kind: type[T]) -> T:
        result: T = _adapter(kind).validate_python(self._results[key])
        return result

    async def _store(
        self, key: str, produce: Callable[[sa.Connection], T], kind: type[T], sources: list[str] | None
    ) -> None:
        def store(connection: sa.Connection) -> JsonValue:
            if sources != []:
                lock_erasure(connection, self.principal)
            if sources:
                log.note_sources(connection, self.id, sources)
            content: JsonValue = _adapter(kind).dump_python(produce(connection), mode="json")
            log.append(connection, self._claim, "step", key=key, content=content)
            return content

        self._results[key] = await self._database.write(store)
        self._wake()
