"""Adding and deleting documents. A version and its passages change in one transaction."""

import asyncio
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

import sqlalchemy as sa

from mishu import documents as readers
from mishu.core import Conflict, NotFound, Principal, UnreadableFile, new_id, now, storable
from mishu.knowledge.access import KnowledgeSettings
from mishu.knowledge.catalogue import Catalogue, current
from mishu.knowledge.values import Document, NewDocument, Origin, Upload, collection_of
from mishu.search import Index, Passage, Row
from mishu.store import Database, Files, insert_new, lock
from mishu.store.tables import bases, document_versions, documents


@dataclass(frozen=True)
class _Draft:
    new: NewDocument | Upload
    digest: str
    rows: list[Row]
    file: str | None


class Ingestion:
    def __init__(
        self, database: Database, files: Files, index: Index, catalogue: Catalogue, settings: KnowledgeSettings
    ) -> None:
        self._database = database
        self._files = files
        self._index = index
        self._catalogue = catalogue
        self._settings = settings

    async def add(
        self,
        principal: Principal,
        kb: str,
        new: Sequence[NewDocument | Upload],
        wait: bool = False,
        origin: Origin = Origin(),  # noqa: B008
    ) -> list[Document]:
        """All of the documents or none. One that cannot be read leaves its earlier version in place."""
        self._settings.require_writer(principal, kb)
        drafts: list[_Draft] = []
        try:
            for document in new:
                drafts.append(await self._draft(document))
        except BaseException:
            self._discard(drafts)
            raise
        try:
            stored = await self._database.write(lambda c: self._store(c, principal, kb, drafts, origin))
        except Conflict:
            self._discard(drafts)
            raise
        self._discard([draft for draft, (_, kept) in zip(drafts, stored, strict=True) if not kept])
        ids = [id for id, _ in stored]
        if wait:
            await self._index.embed_now(ids)
        self._index.embed_soon()
        return await self._catalogue.described(ids)

    async def unchanged(self, principal: Principal, kb: str, new: Upload, origin: Origin) -> Document | None:
        """The stored document, if adding this file would change nothing. Saves parsing the file."""
        old = await self._database.read(lambda connection: current(connection, principal.tenant, kb, new.name))
        if old and _is_same(old, new, _digest(new), origin):
            return next(iter(await self._catalogue.described([old.id])), None)
        return None

    async def delete(self, principal: Principal, kb: str, name: str, synced: bool = False) -> None:
        """Removes every version, with its original."""
        self._settings.require_writer(principal, kb)

        def delete(connection: sa.Connection) -> list[str | None]:
            lock(connection, "base", principal.tenant, kb)
            if not (old := current(connection, principal.tenant, kb, name)):
                raise NotFound(f"The base '{kb}' has no document '{storable(name)}'. GET its /documents for the names.")
            _require_same_keeper(old, synced)
            own = document_versions.c.document_id == old.id
            files = list(connection.scalars(sa.select(document_versions.c.file).where(own)))
            self._index.remove(connection, [old.id])
            connection.execute(documents.delete().where(documents.c.id == old.id))
            return files

        for file in filter(None, await self._database.write(delete)):
            self._files.delete(file)

    async def _draft(self, new: NewDocument | Upload) -> _Draft:
        rows = await self._index.prepare(await asyncio.to_thread(_passages, new))
        file = await asyncio.to_thread(self._files.put, new.data) if isinstance(new, Upload) else None
        return _Draft(new, _digest(new), rows, file)

    def _discard(self, drafts: Sequence[_Draft]) -> None:
        for draft in drafts:
            if draft.file:
                self._files.delete(draft.file)

    def _store(
        self, connection: sa.Connection, principal: Principal, kb: str, drafts: Sequence[_Draft], origin: Origin
    ) -> list[tuple[str, bool]]:
        """Each document's id, and whether it got a new version."""
        lock(connection, "base", principal.tenant, kb)
        connection.execute(insert_new(connection, bases), {"tenant": principal.tenant, "name": kb, "created_at": now()})
        stored = []
        for draft in drafts:
            old = current(connection, principal.tenant, kb, draft.new.name)
            if old and _is_same(old, draft.new, draft.digest, origin):
                stored.append((old.id, False))
                continue
            if old and (old.synced or old.digest != draft.digest or old.roles):
                _require_same_keeper(old, origin.synced)
            stored.append((self._store_version(connection, principal, kb, draft, old, origin), True))
        return stored

    def _store_version(
        self, connection: sa.Connection, principal: Principal, kb: str, draft: _Draft, old: Any, origin: Origin
    ) -> str:
        new = draft.new
        id, version = (old.id, old.version + 1) if old else (new_id("doc"), 1)
        roles = sorted(set(new.roles)) if new.roles is not None else old.roles if old else []
        state = {"roles": roles, "version": version, "synced": origin.synced}
        if old:
            self._index.remove(connection, [id])
            connection.execute(documents.update().where(documents.c.id == id).values(state))
        else:
            connection.execute(
                documents.insert(), {"id": id, "tenant": principal.tenant, "kb": kb, "name": new.name, **state}
            )
        connection.execute(
            document_versions.insert(),
            {
                "document_id": id,
                "version": version,
                "title": _title(new),
                "digest": draft.digest,
                "file": draft.file,
                "text": new.text if isinstance(new, NewDocument) else None,
                "chunks": len(draft.rows),
                "request_id": origin.request_id,
                "created_by": principal.user_id,
                "created_at": now(),
            },
        )
        rows = [row.owned_by(id, kb=kb, document=new.name, version=version) for row in draft.rows]
        self._index.add(connection, principal.tenant, collection_of(kb), rows, roles)
        return str(id)


def _require_same_keeper(old: Any, synced: bool) -> None:
    """A folder and an upload must not undo each other: the next start would bring back what was restricted."""
    if old.synced and not synced:
        raise Conflict(
            f"'{old.name}' follows the workspace's file knowledge/{old.kb}/{old.name}. Edit or remove that file; "
            f"`knowledge.bases.{old.kb}.roles` says who may read it."
        )
    if synced and not old.synced:
        raise Conflict(f"The base '{old.kb}' has an uploaded document of this name. Rename the file, or remove one.")


def _title(new: NewDocument | Upload) -> str | None:
    return storable(new.title or "").strip() or None if isinstance(new, NewDocument) else None


def _digest(new: NewDocument | Upload) -> str:
    return hashlib.sha256(new.data if isinstance(new, Upload) else f"{_title(new)}\n{new.text}".encode()).hexdigest()


def _is_same(old: Any, new: NewDocument | Upload, digest: str, origin: Origin) -> bool:
    repeated = origin.request_id is not None and origin.request_id == old.request_id
    same_roles = new.roles is None or set(new.roles) == set(old.roles)
    same_keeper = old.synced or not origin.synced
    return bool((repeated or origin.skip_unchanged) and digest == old.digest and same_roles and same_keeper)


def _passages(new: NewDocument | Upload) -> list[Passage]:
    blocks = readers.parse(new.name, new.data) if isinstance(new, Upload) else readers.parse_text(new.text)
    if not (chunks := readers.split(blocks)):
        raise UnreadableFile(f"'{new.name}' holds no text. Add a version that has some.")
    title = _title(new) or PurePosixPath(new.name).stem.replace("_", " ")
    return [
        Passage(
            owner="",
            position=position,
            heading=" > ".join(dict.fromkeys((title, *chunk.headings))),
            text=chunk.text,
            details={"page": chunk.page, "section": " > ".join(chunk.headings) or None},
        )
        for position, chunk in enumerate(chunks)
    ]
