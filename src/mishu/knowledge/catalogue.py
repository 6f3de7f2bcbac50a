"""Which bases and documents there are."""

import asyncio
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from mishu.core import NotFound, Principal, storable
from mishu.knowledge.access import KnowledgeSettings
from mishu.knowledge.values import Base, Document
from mishu.search import Index
from mishu.store import Database, Files, batches
from mishu.store.tables import bases, documents
from mishu.store.tables import document_versions as versions

_CURRENT = sa.select(
    documents,
    *(versions.c[name] for name in ("title", "digest", "file", "chunks", "request_id")),
    versions.c.created_at.label("updated_at"),
).join(versions, (versions.c.document_id == documents.c.id) & (versions.c.version == documents.c.version))


def current(connection: sa.Connection, tenant: str, kb: str, name: str) -> Any:
    """A document's row with that of its current version, or None."""
    named = (documents.c.tenant == tenant, documents.c.kb == kb, documents.c.name == storable(name))
    return connection.execute(_CURRENT.where(*named)).first()


class Catalogue:
    def __init__(self, database: Database, files: Files, index: Index, settings: KnowledgeSettings) -> None:
        self._database = database
        self._files = files
        self._index = index
        self._settings = settings

    async def bases(self, principal: Principal) -> list[Base]:
        names = await self._database.read(lambda connection: self._settings.visible(connection, principal))
        return [Base(name=kb, writable=self._settings.may_write(principal, kb)) for kb in names]

    async def documents(self, principal: Principal, kb: str) -> list[Document]:
        """Those that the asker may read. An admin sees every name."""

        def read(connection: sa.Connection) -> list[Any]:
            self._settings.require_visible(connection, principal, kb)
            query = _CURRENT.where(documents.c.tenant == principal.tenant, documents.c.kb == kb)
            rows = connection.execute(query.order_by(documents.c.name))
            return [row for row in rows if principal.is_admin or self._may_read(principal, row)]

        return await self._describe(await self._database.read(read))

    async def original(self, principal: Principal, kb: str, name: str) -> bytes:
        def read(connection: sa.Connection) -> Any:
            self._settings.require_visible(connection, principal, kb)
            row = current(connection, principal.tenant, kb, name)
            if not row or not self._may_read(principal, row):
                raise NotFound(f"The base '{kb}' has no document '{storable(name)}' that you may read.")
            own = (versions.c.document_id == row.id, versions.c.version == row.version)
            return connection.execute(sa.select(versions.c.file, versions.c.text).where(*own)).one()

        version = await self._database.read(read)
        return await asyncio.to_thread(self._files.get, version.file) if version.file else str(version.text).encode()

    async def is_empty(self, tenant: str) -> bool:
        query = sa.select(documents.c.id).where(documents.c.tenant == tenant).limit(1)
        return not await self._database.read(lambda connection: connection.scalar(query))

    async def synced(self) -> list[tuple[str, str, str]]:
        """The tenant, base and name of each document that came from the workspace's folders."""
        query = sa.select(documents.c.tenant, documents.c.kb, documents.c.name).where(documents.c.synced)
        return await self._database.read(lambda c: [(row.tenant, row.kb, row.name) for row in c.execute(query)])

    async def unknown_in_settings(self) -> list[str]:
        names = await self._database.read(lambda c: {kb.casefold() for kb in c.scalars(sa.select(bases.c.name))})
        return [kb for kb in self._settings.bases if kb.casefold() not in names]

    async def described(self, ids: Sequence[str]) -> list[Document]:
        queries = [_CURRENT.where(documents.c.id.in_(batch)) for batch in batches(ids)]
        rows = await self._database.read(lambda c: {row.id: row for query in queries for row in c.execute(query)})
        return await self._describe([rows[id] for id in ids if id in rows])

    def _may_read(self, principal: Principal, row: Any) -> bool:
        return self._settings.may_read(principal, row.kb) and (not row.roles or principal.has_any(row.roles))

    async def _describe(self, rows: Sequence[Any]) -> list[Document]:
        waiting = await self._index.waiting([row.id for row in rows])
        problem = self._index.problem
        return [
            Document(
                **{name: value for name, value in row._mapping.items() if name in Document.model_fields},
                status="indexing" if row.id in waiting and not problem else "ready",
                notice=problem if row.id in waiting else None,
            )
            for row in rows
        ]
