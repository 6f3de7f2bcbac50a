"""The knowledge bases, as the library offers them to one person."""

from os import PathLike
from pathlib import Path
from typing import Any

from mishu.app.services import Services
from mishu.app.user_memory import Who
from mishu.core import checked
from mishu.knowledge import Amendment, BaseWarning, Document, Edge, KnowledgeHit, KnowledgeQuery, NewDocument, Version


class UserKnowledge:
    """Options are the fields of the matching HTTP request."""

    def __init__(self, services: Services, who: Who) -> None:
        self._knowledge = services.knowledge
        self._index = services.index
        self._folder = services.workspace / "knowledge"
        self._who = who

    async def add_file(self, kb: str, path: str | PathLike[str], **options: Any) -> Document:
        added = await self._knowledge.folders.add_file(await self._who(), kb, Path(path).name, Path(path), **options)
        await self._index.embed_now([added.document.id])
        return (await self._knowledge.catalogue.described([added.document.id]) or [added.document])[0]

    async def add_text(self, kb: str, name: str, text: str, **options: Any) -> Document:
        document = checked(NewDocument, name=name, text=text, **options)
        return (await self._knowledge.ingestion.add(await self._who(), kb, [document], wait=True))[0]

    async def documents(self, kb: str) -> list[Document]:
        return await self._knowledge.catalogue.documents(await self._who(), kb)

    async def versions(self, kb: str, name: str) -> list[Version]:
        return await self._knowledge.catalogue.versions(await self._who(), kb, name)

    async def original(self, kb: str, name: str, *, version: int | None = None) -> bytes:
        return await self._knowledge.catalogue.original(await self._who(), kb, name, version)

    async def amend(self, kb: str, name: str, **changes: Any) -> Document:
        return await self._knowledge.governance.amend(await self._who(), kb, name, checked(Amendment, **changes))

    async def activate(self, kb: str, name: str, version: int, *, approved: bool = True) -> Document:
        return await self._knowledge.governance.activate(await self._who(), kb, name, version, approved)

    async def delete(self, kb: str, name: str) -> None:
        await self._knowledge.governance.delete(await self._who(), kb, name)

    async def warnings(self) -> list[BaseWarning]:
        return await self._knowledge.folders.warnings(await self._who())

    async def delete_missing(self, kb: str, *, count: int | None = None) -> list[str]:
        return await self._knowledge.folders.delete_missing(self._folder, await self._who(), kb, count)

    async def search(self, query: str, *, kb: str | None = None, **options: Any) -> list[KnowledgeHit]:
        return (
            await self._knowledge.search(await self._who(), checked(KnowledgeQuery, query=query, **options), kb)
        ).results

    async def graph(self, kb: str, about: str) -> list[Edge]:
        return await self._knowledge.retrieval.edges(await self._who(), kb, about)
