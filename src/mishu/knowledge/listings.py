"""Which documents the workspace has, in its folder or its bucket."""

import asyncio
import logging
import os
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath

import sqlalchemy as sa

from mishu.core import TooLarge, Unavailable, UnreadableFile
from mishu.documents import SUFFIXES
from mishu.store import Bucket, Database
from mishu.store.tables import document_versions as versions
from mishu.store.tables import documents

_KNOWLEDGE = "workspace/knowledge/"

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Found:
    """A `stamp` changes whenever the file does, and spares reading it."""

    kb: str
    name: str
    read: Callable[[int], Awaitable[bytes]]
    stamp: str | None = None


@dataclass(frozen=True)
class Listing:
    """`doubt` says why a base's absent files may not have been deleted, if there is a reason."""

    files: list[Found]
    doubt: Callable[[str], str | None]


def files_in(path: Path, failed: Callable[[OSError], object] | None = None) -> list[tuple[str, Path]]:
    """A file, or a folder's files, with the names that they get as documents. Hidden and lock files are left out."""
    if not path.is_dir():
        return [(path.name, path)]
    found = []
    for folder, folders, files in os.walk(path, onerror=failed):
        folders[:] = [name for name in folders if not _is_hidden(name)]
        found += [Path(folder, name) for name in files if not _is_hidden(name)]
    return sorted((file.relative_to(path).as_posix(), file) for file in found)


def read_file(path: Path, max_bytes: int | None = None) -> bytes:
    try:
        size = path.stat().st_size
        if max_bytes and size > max_bytes:
            raise TooLarge(f"'{path}' is over {max_bytes / 2**20:g} MB. Split it, or raise `limits.max_upload_mb`.")
        if not path.is_file():
            raise UnreadableFile(f"'{path}' is not an ordinary file. Check the path.")
        return path.read_bytes()
    except OSError as error:
        raise UnreadableFile(f"'{path}' cannot be read: {error.strerror}. Check the path.") from None


def list_folder(root: Path, among_machines: bool) -> Listing:
    try:
        entries = sorted(entry for entry in root.iterdir() if not _is_hidden(entry.name))
    except OSError as error:
        if os.path.lexists(root):
            raise Unavailable(f"{root} cannot be listed: {error.strerror}. Check it and its permissions.") from None
        entries = []
    files, doubts = [], dict[str, str | None]()
    for entry in entries:
        if entry.is_dir():
            errors: list[OSError] = []
            for name, path in files_in(entry, errors.append):
                files.append(Found(entry.name, name, partial(asyncio.to_thread, read_file, path)))
            doubts[entry.name] = f"{errors[0].filename} cannot be listed: {errors[0].strerror}." if errors else None
        elif not entry.exists():
            doubts[entry.name] = "Its folder is a link that leads nowhere."
        else:
            _warn_of_stray(root, entry.name)
    absent = "This machine lacks its folder. To remove its documents, leave the folder there and empty."
    return Listing(files, lambda kb: doubts.get(kb, absent if among_machines else None))


class BucketFolder:
    """Objects go straight to the reader and never to a path, so no key can name a file of this machine."""

    def __init__(self, bucket: Bucket, database: Database) -> None:
        self._bucket = bucket
        self._database = database

    async def listing(self) -> Listing:
        objects, files = await self._bucket.call(self._bucket.listing, _KNOWLEDGE), []
        place = self._bucket.place + _KNOWLEDGE
        for one in objects:
            kb, _, name = one.key.partition("/")
            if any(not part or _is_hidden(part) for part in one.key.split("/")):
                continue
            if name:
                files.append(
                    Found(kb, name, partial(self._bucket.call, self._bucket.get, _KNOWLEDGE + one.key), one.etag)
                )
            else:
                _warn_of_stray(place.rstrip("/"), kb)
        empty = f"There is nothing at all in {place}. To remove every document, leave a README.md there."
        return Listing(files, lambda _: None if objects else empty)

    async def stamps(self) -> dict[tuple[str, str, str, str | None], str]:
        """Each document's id, by its tenant, base, name and the stamp of its active version."""
        active = (versions.c.document_id == documents.c.id) & (versions.c.version == documents.c.version)
        columns = (documents.c.tenant, documents.c.kb, documents.c.name, versions.c.request_id, documents.c.id)
        query = sa.select(*columns).join_from(documents, versions, active).where(documents.c.synced)
        return await self._database.read(lambda c: {(*row[:4],): row.id for row in c.execute(query)})

    async def stamp(self, id: str, version: int, digest: str, stamp: str) -> None:
        """Unless another process has stored other content meanwhile."""
        this = (versions.c.document_id == id, versions.c.version == version, versions.c.digest == digest)
        await self._database.write(lambda c: c.execute(versions.update().where(*this).values(request_id=stamp)))


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "~$", "__MACOSX"))


def _warn_of_stray(root: object, name: str) -> None:
    if (file := PurePosixPath(name)).suffix.lower() in SUFFIXES and file.stem.lower() != "readme":
        logger.warning("%s/%s is in no base. Move it into a folder such as %s/handbook.", root, name, root)
