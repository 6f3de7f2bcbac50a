"""Adding documents. A version and its passages change in one transaction."""

import asyncio
import hashlib
import logging
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import PurePosixPath
from typing import Any, TypeVar

import sqlalchemy as sa

from mishu.capabilities.knowledge.access import BaseAccess, may_change
from mishu.capabilities.knowledge.catalogue import Catalogue, current
from mishu.capabilities.knowledge.publishing import Publisher, stored_form, version_of
from mishu.capabilities.knowledge.restrictions import guard_new_base
from mishu.capabilities.knowledge.settings import KnowledgeSettings
from mishu.capabilities.knowledge.types import Document, NewDocument, Origin, Upload, narrower
from mishu.core import (
    Conflict,
    Forbidden,
    InvalidInput,
    MishuError,
    Principal,
    Unavailable,
    UnreadableFile,
    cancel_all,
    new_id,
    now,
    storable,
)
from mishu.documents import Chunk, Parser, parse_text, split_with
from mishu.models import Embedder
from mishu.search import Index, Passage, Row
from mishu.store import Database, Files, insert_new, lock
from mishu.store.tables import bases, documents
from mishu.store.tables import document_versions as versions


def title_of(new: NewDocument | Upload) -> str | None:
    return storable(new.title or "").strip() or None if isinstance(new, NewDocument) else None


class PassageReader:
    def __init__(self, settings: KnowledgeSettings, embedder: Embedder | None) -> None:
        self._settings = settings
        self._embedder = embedder
        self._parser = Parser(settings.parser)

    async def close(self) -> None:
        await self._parser.close()

    async def passages(self, kb: str, new: NewDocument | Upload) -> list[Passage]:
        blocks = await (
            self._parser.parse(new.name, new.data)
            if isinstance(new, Upload)
            else asyncio.to_thread(parse_text, new.text)
        )
        if not (
            chunks := await split_with(blocks, self._settings.of(kb).split or self._settings.split, self._embedder)
        ):
            raise UnreadableFile(f"'{new.name}' holds no text. Add a version that has some.")
        return list(_passages(chunks, title_of(new) or PurePosixPath(new.name).stem.replace("_", " ")))


def _passages(chunks: Sequence[Chunk], title: str) -> Iterator[Passage]:
    for position, chunk in enumerate(chunks):
        details: dict[str, Any] = {"page": chunk.page, "section": " > ".join(chunk.headings) or None}
        details |= {
            name: value
            for name, value in chunk.model_dump(mode="json", include={"bbox", "parent", "doubts"}).items()
            if value
        }
        heading = " > ".join(dict.fromkeys((title, *chunk.headings, *chunk.questions[:1])))
        yield Passage(owner="", position=position, heading=heading, text=chunk.text, details=details)
        # A curated answer is also found through each of its questions alone.
        for question in chunk.questions:
            yield Passage(owner="", position=position, text=question, details={**details, "answer": chunk.text})


T = TypeVar("T")

_MAX_ATTEMPTS = 3
_RETRY_SECONDS = 5

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Draft:
    """`rows` is None while a slow file is still being read."""

    new: NewDocument | Upload
    digest: str
    rows: list[Row] | None
    file: str | None


class Ingestion:
    patience = 5.0

    def __init__(
        self,
        database: Database,
        files: Files,
        index: Index,
        reader: PassageReader,
        catalogue: Catalogue,
        settings: KnowledgeSettings,
    ) -> None:
        self._database = database
        self._files = files
        self._index = index
        self._reader = reader
        self._catalogue = catalogue
        self._settings = settings
        self._access = BaseAccess(settings)
        self._publisher = Publisher(index, settings)
        self._tasks: set[asyncio.Task[None]] = set()
        self.hand_over: Callable[[sa.Connection, str, int, int], None] | None = None
        """Offers a slow file to a cluster's workers: its document, version and size."""

    async def close(self) -> None:
        await cancel_all(self._tasks)

    async def drain(self) -> None:
        if self._tasks:
            await asyncio.wait(self._tasks)

    async def add(
        self,
        principal: Principal,
        kb: str,
        new: Sequence[NewDocument | Upload],
        wait: bool = False,
        origin: Origin = Origin(),  # noqa: B008
    ) -> list[Document]:
        """All of the documents or none. One that cannot be read leaves its earlier version in place."""
        (await self._catalogue.access()).require_writer(principal, kb)
        return await self.add_to(principal, kb, new, wait, origin)

    async def add_to(
        self, principal: Principal, kb: str, new: Sequence[NewDocument | Upload], wait: bool, origin: Origin
    ) -> list[Document]:
        """Unless the caller waits, a file that takes more than a moment is stored now and read in the background."""
        drafts: list[_Draft] = []
        slow: dict[int, asyncio.Task[list[Row]]] = {}
        patience = self.patience / 5 if self.hand_over else self.patience  # a worker begins the file again
        try:
            for at, document in enumerate(new):
                slow[at] = asyncio.create_task(self._rows(kb, document))
                hurried = isinstance(document, Upload) and not wait and not origin.skip_unchanged
                await asyncio.wait([slow[at]], timeout=patience if hurried else None)
                rows = slow.pop(at).result() if slow[at].done() else None
                file = await self._files.store(document.data) if isinstance(document, Upload) else None
                drafts.append(_Draft(document, _digest(document), rows, file))
            stored = await self._database.write(lambda c: self._store(c, principal, kb, drafts, origin))
        except BaseException as error:
            for task in slow.values():
                task.cancel()
            if isinstance(error, MishuError):  # after a cancellation the write may yet commit
                await self._discard(drafts)
            raise
        await self._discard([draft for draft, (_, version) in zip(drafts, stored, strict=True) if not version])
        if self.hand_over:
            await cancel_all(slow.values())
        for at, task in () if self.hand_over else slow.items():
            self._carry_on(*stored[at], task)
        ids = [id for id, _ in stored]
        if wait:
            await self._index.embed_now(ids)
        self._index.embed_soon()
        return await self._catalogue.described(ids)

    async def unchanged(self, principal: Principal, kb: str, new: Upload, origin: Origin) -> Document | None:
        """The stored document, if adding this file would change nothing. Saves parsing the file."""
        old = await self._database.read(lambda connection: current(connection, principal.tenant, kb, new.name))
        if old and may_change(principal, old) and _is_same(old, new, _digest(new), origin):
            return next(iter(await self._catalogue.described([old.id])), None)
        return None

    async def resume(self) -> None:
        """Take up the files whose reader has died, or offer them again."""
        for row in await self._unattended(sa.true()):
            if offer := self.hand_over:
                await self._database.write(lambda c: offer(c, row.document_id, row.version, 0))  # noqa: B023
            else:
                await self._take(row)

    async def attend(self, id: str, version: int) -> None:
        """Read a file that was offered, unless another worker has taken it."""
        for row in await self._unattended(version_of(id, version)):
            if task := await self._take(row):
                await asyncio.shield(task)

    async def _unattended(self, among: sa.ColumnElement[bool]) -> list[Any]:
        waiting = sa.select(versions, documents.c.kb, documents.c.name).join(documents)
        waiting = waiting.where(versions.c.state == "reading", among)
        rows = await self._database.read(lambda connection: connection.execute(waiting).all())
        return [row for row in rows if not row.worker or not await self._database.is_alive(row.worker)]

    async def _take(self, row: Any) -> "asyncio.Task[None] | None":
        claim = versions.update().where(version_of(row.document_id, row.version), versions.c.worker == row.worker)
        claim = claim.values(worker=self._database.worker, attempts=row.attempts + 1)
        if await self._database.write(lambda connection: connection.execute(claim).rowcount):
            return self._carry_on(row.document_id, row.version, self._read_again(row))
        return None

    async def _read_again(self, row: Any) -> list[Row]:
        if row.attempts >= _MAX_ATTEMPTS:
            raise MishuError(f"Reading '{row.name}' was interrupted {_MAX_ATTEMPTS} times. Upload it again.")
        data = await _through_outages(partial(self._files.load, row.file), row.document_id)
        return await self._rows(row.kb, Upload(name=row.name, data=data))

    async def _rows(self, kb: str, new: NewDocument | Upload) -> list[Row]:
        return await self._index.prepare(await self._reader.passages(kb, new))

    def _carry_on(self, id: str, version: int, reading: Awaitable[list[Row]]) -> "asyncio.Task[None]":
        async def finish() -> None:
            rows, problem = [], None
            try:
                rows = await reading
            except Exception as error:
                if isinstance(error, MishuError):
                    logger.warning("Could not read the document %s. %s", id, error if error.plain else "")
                    problem = error.told_to(is_admin=False)
                else:
                    logger.exception("Could not read the document %s", id)
                    problem = "It could not be read. See the server's log."
            store = partial(self._finish, id=id, version=version, rows=rows, problem=problem)
            await _through_outages(lambda: self._database.write(store), id)
            self._index.embed_soon()

        task = asyncio.create_task(finish())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    def _finish(self, connection: sa.Connection, id: str, version: int, rows: list[Row], problem: str | None) -> None:
        find = documents.select().where(documents.c.id == id)
        if document := connection.execute(find).first():
            lock(connection, "base", document.tenant, document.kb)
        if not (document := connection.execute(find).first()):
            return  # it was deleted meanwhile, and stays deleted
        state = "failed" if problem else self._state(connection, document.kb, document.synced)
        outcome = {
            "state": state,
            "problem": problem,
            "chunks": len(rows),
            "passages": stored_form([r.passage for r in rows]),
        }
        unfinished = versions.update().where(version_of(id, version), versions.c.state == "reading")
        access = connection.scalar(unfinished.values(outcome).returning(versions.c.access))
        if access and state == "published" and version > document.version:
            self._publisher.publish(connection, id, {**access, "version": version}, rows)

    def _state(self, connection: sa.Connection, kb: str, synced: bool) -> str:
        return "pending" if not synced and self._access.current(connection).needs_approval(kb) else "published"

    async def _discard(self, drafts: Sequence[_Draft]) -> None:
        await self._files.discard([draft.file for draft in drafts if draft.file])

    def _store(
        self, connection: sa.Connection, principal: Principal, kb: str, drafts: Sequence[_Draft], origin: Origin
    ) -> list[tuple[str, int]]:
        """Each document's id, and its new version or 0."""
        lock(connection, "base", principal.tenant, kb)
        if not kb.startswith("@"):
            if not origin.synced:  # a sync has done it, knowing the other folders
                guard_new_base(connection, self._settings, kb)
            connection.execute(
                insert_new(connection, bases), {"tenant": principal.tenant, "name": kb, "created_at": now()}
            )
        stored = []
        for draft in drafts:
            old = current(connection, principal.tenant, kb, draft.new.name)
            if old and not may_change(principal, old):
                raise Forbidden(f"The name '{old.name}' belongs to a document that you may not read. Choose another.")
            if old and _is_same(old, draft.new, draft.digest, origin):
                stored.append((old.id, 0))
                continue
            draft.new.require_current(old)
            if origin.blank_readers and not (old and (old.roles or old.users)):
                raise InvalidInput(
                    "`roles` or `users` is blank. Name the readers, or send `[]` for all who may read the base."
                )
            if old and old.missing_since and not origin.synced:
                # The upload takes the name over. What was withdrawn stays out of search while it is read or approved.
                free = {"version": 0, "synced": False, "missing_since": None, "hold": None}
                self._publisher.publish(connection, old.id, free)
            elif old and (old.synced or old.digest != draft.digest or old.roles or old.users):
                require_same_keeper(old, origin.synced)
            stored.append(self._store_version(connection, principal, kb, draft, old, origin))
        return stored

    def _store_version(
        self, connection: sa.Connection, principal: Principal, kb: str, draft: _Draft, old: Any, origin: Origin
    ) -> tuple[str, int]:
        """Its readers take effect when it is published, so that they never open the version before it."""
        new, access = draft.new, draft.new.over(old)
        if old and old.access and old.state != "published" and new.roles is None and new.users is None:
            access |= narrower(access, old.access) or {name: old.access[name] for name in ("roles", "users")}
        id, version = (old.id, old.latest + 1) if old else (new_id("doc"), 1)
        if not old:
            blank = {"version": 0, "enabled": True, "pinned": False, "synced": origin.synced}
            connection.execute(
                documents.insert(),
                {"id": id, "tenant": principal.tenant, "kb": kb, "name": new.name, **access, **blank},
            )
        state = "reading" if draft.rows is None else self._state(connection, kb, origin.synced)
        offer = self.hand_over if draft.rows is None else None
        if offer and isinstance(new, Upload):
            offer(connection, id, version, len(new.data))
        connection.execute(
            versions.insert(),
            {
                "document_id": id,
                "version": version,
                "title": title_of(new),
                "digest": draft.digest,
                "file": draft.file,
                "text": new.text if isinstance(new, NewDocument) else None,
                "chunks": len(draft.rows or ()),
                "request_id": origin.request_id,
                "created_by": principal.user_id,
                "created_at": now(),
                "state": state,
                "attempts": 0 if offer else 1,
                "worker": None if offer else self._database.worker,
                "access": access,
                "passages": stored_form([row.passage for row in draft.rows or ()]),
            },
        )
        if origin.record:
            origin.record(connection, id, version)
        if draft.file:
            self._files.keep(connection, draft.file)
        if state == "published":
            self._publisher.publish(
                connection, id, {**access, "version": version, "synced": origin.synced}, draft.rows or ()
            )
        return id, version


async def _through_outages(attempt: Callable[[], Awaitable[T]], id: str) -> T:
    """Nobody else takes a file from a living reader, so it must not give up."""
    while True:
        try:
            return await attempt()
        except Unavailable as error:
            logger.warning("The document %s waits for its storage: %s", id, error)
            await asyncio.sleep(_RETRY_SECONDS)


def require_same_keeper(old: Any, synced: bool) -> None:
    """A folder and an upload must not undo each other: the next start would bring back what was restricted."""
    if old.synced and not synced:
        raise Conflict(
            f"'{old.name}' follows the workspace's file knowledge/{old.kb}/{old.name}. Edit or remove that file; "
            f"`knowledge.bases.{old.kb}.roles` says who may read it."
        )
    if synced and not old.synced:
        raise Conflict(f"The base '{old.kb}' has an uploaded document of this name. Rename the file, or remove one.")


def _digest(new: NewDocument | Upload) -> str:
    return hashlib.sha256(new.data if isinstance(new, Upload) else f"{title_of(new)}\n{new.text}".encode()).hexdigest()


def _is_same(old: Any, new: NewDocument | Upload, digest: str, origin: Origin) -> bool:
    repeated = origin.request_id is not None and origin.request_id == old.request_id
    unchanged = origin.skip_unchanged and new.over(old) == Upload.model_construct().over(old) and old.state != "failed"
    if old.missing_since and not origin.synced:
        return False
    return bool(digest == old.digest and (repeated or (unchanged and (old.synced or not origin.synced))))
