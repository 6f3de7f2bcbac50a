"""One person's memory, as the library offers it."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mishu.app.services import Services
from mishu.core import Principal, SettingsError, checked
from mishu.knowledge import read_file
from mishu.memory import (
    Consolidation,
    Erased,
    Erasure,
    ExtractionStatus,
    Fact,
    Imported,
    MemoryHit,
    MemoryQuery,
    NewFact,
    NewMessages,
    Status,
    StoredMessage,
)

if TYPE_CHECKING:
    from langgraph.store.base import BaseStore

Who = Callable[[], Awaitable[Principal]]


class UserMemory:
    """Options are the fields of the matching HTTP request."""

    def __init__(self, services: Services, who: Who) -> None:
        self._memory = services.memory
        self._who = who

    async def add(
        self, session_id: str, messages: Sequence[Mapping[str, Any]], *, wait: bool = True
    ) -> list[StoredMessage]:
        return await self._memory.add(
            await self._who(), checked(NewMessages, session_id=session_id, messages=messages, wait=wait)
        )

    def store(self) -> "BaseStore":
        """For LangGraph's `compile(store=...)`."""
        if not find_spec("langgraph"):
            raise SettingsError("A store needs LangGraph: pip install 'mishu[langgraph]'")
        from mishu.app.graph_store import MemoryStore

        return MemoryStore(self)

    async def add_media(self, session_id: str, path: str | PathLike[str], *, caption: str = "") -> StoredMessage:
        data = await asyncio.to_thread(read_file, Path(path))
        return await self._memory.media.add(await self._who(), session_id, data, caption)

    async def add_fact(self, text: str, **options: Any) -> Fact:
        return await self._memory.facts.add(await self._who(), checked(NewFact, text=text, **options))

    async def search(self, query: str, **options: Any) -> list[MemoryHit]:
        return (await self._memory.search(await self._who(), checked(MemoryQuery, query=query, **options))).results

    async def facts(self, *, status: Status | None = None) -> list[Fact]:
        return await self._memory.facts.all(await self._who(), status)

    async def correct(self, id: str, text: str) -> Fact:
        return await self._memory.facts.correct(await self._who(), id, checked(NewFact, text=text).text)

    async def confirm(self, id: str) -> Fact:
        return await self._memory.facts.confirm(await self._who(), id)

    async def delete(self, id: str) -> Fact:
        return await self._memory.facts.delete(await self._who(), id)

    async def erase(
        self, *, id: str | None = None, session_id: str | None = None, containing: str | None = None, all: bool = False
    ) -> Erased:
        what = checked(Erasure, id=id, session_id=session_id, containing=containing, all=all or None)
        return await self._memory.erase(await self._who(), what)

    async def extraction(self, *, retry: bool = False) -> ExtractionStatus:
        """With `retry`, whatever waits or has failed is tried first."""
        if retry:
            await self._memory.extractor.finish(await self._who(), retry=True)
        return await self._memory.extractor.status(await self._who())

    async def consolidate(self) -> Consolidation:
        return await self._memory.consolidator.run(await self._who())

    async def export(self) -> dict[str, str]:
        """Markdown files, by path."""
        return await self._memory.export(await self._who())

    async def load(self, files: Mapping[str, str]) -> Imported:
        return await self._memory.load(await self._who(), files)
