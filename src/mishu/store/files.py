"""Originals, in a folder or a bucket."""

import asyncio
import os
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import sqlalchemy as sa

from mishu.core import NotFound, Unavailable, new_id
from mishu.store.bucket import Bucket
from mishu.store.database import Database
from mishu.store.statements import batches, insert_new
from mishu.store.tables import erased_sources

T = TypeVar("T")

IN_BUCKET = "files/"

_NAME = erased_sources.c.source
_DROPPED = sa.select(_NAME).where(_NAME >= "file_0", _NAME < "file_g").limit(200)


class Files:
    """Names are ours, never a user's, so none can point outside the folder.

    New originals go to the bucket, if there is one. Those that the folder has from before are still read and deleted.
    A deletion is noted in the transaction that drops its row, so that neither a kill nor an outage makes it forgotten.
    """

    def __init__(self, database: Database, folder: Path, bucket: Bucket | None = None) -> None:
        self._database = database
        self._folder = folder
        self._bucket = bucket

    async def store(self, data: bytes) -> str:
        """Store durably and return the name. Call it before committing the row that refers to the file."""
        name = new_id("file")
        try:
            await self._call(self._put, name, data)
        except Unavailable:
            with suppress(Unavailable):  # a write whose answer was lost may have arrived
                await self._database.write(lambda connection: self.drop(connection, [name]))
            raise
        return name

    async def load(self, name: str) -> bytes:
        return await self._call(self._get, name)

    def drop(self, connection: sa.Connection, names: Collection[str]) -> None:
        """Call `purge` once this is committed."""
        for batch in batches(names):
            connection.execute(insert_new(connection, erased_sources), [{"source": name} for name in batch])

    async def purge(self) -> None:
        """Delete what has been dropped, by this process or any other."""
        while names := await self._database.read(lambda connection: connection.scalars(_DROPPED).all()):
            try:
                await self._call(self._delete, names)
            except Unavailable as error:
                raise Unavailable(
                    f"The records are gone, but their originals will be deleted only when the storage is back. {error}"
                ) from None
            await self._database.write(lambda c: c.execute(erased_sources.delete().where(_NAME.in_(names))))

    async def discard(self, names: Collection[str]) -> None:
        """For what was stored and then not used. It never fails, so as not to hide why."""
        if names:
            with suppress(Unavailable):
                await self._database.write(lambda connection: self.drop(connection, names))
                await self.purge()

    async def _call(self, work: Callable[..., T], *arguments: Any) -> T:
        return await (self._bucket.call(work, *arguments) if self._bucket else asyncio.to_thread(work, *arguments))

    def _put(self, name: str, data: bytes) -> None:
        if self._bucket:
            self._bucket.put(IN_BUCKET + name, data)
            return
        with self._on_disk():
            self._folder.mkdir(parents=True, exist_ok=True)
            with (self._folder / name).open("xb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            sync_folder(self._folder)

    def _get(self, name: str) -> bytes:
        with self._on_disk(), suppress(FileNotFoundError):
            return (self._folder / name).read_bytes()
        if self._bucket:
            with suppress(NotFound):
                return self._bucket.get(IN_BUCKET + name)
        place = self._bucket.place + IN_BUCKET if self._bucket else "the workspace's .mishu/files"
        raise NotFound(f"The original is missing from {place}. Upload it again.")

    def _delete(self, names: Collection[str]) -> None:
        with self._on_disk():
            for name in names:
                (self._folder / name).unlink(missing_ok=True)
        if self._bucket:
            for name in names:
                self._bucket.delete(IN_BUCKET + name)

    @contextmanager
    def _on_disk(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise Unavailable(
                f"The workspace's .mishu/files failed: {error.strerror}. Check its permissions and the disk's space."
            ) from None


def sync_folder(folder: Path) -> None:
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
