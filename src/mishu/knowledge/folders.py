"""Documents from this machine's files and folders."""

import asyncio
import logging
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from mishu.core import (
    ADMIN,
    Conflict,
    InvalidInput,
    NotFound,
    Principal,
    TooLarge,
    Unavailable,
    UnreadableFile,
    checked,
)
from mishu.documents import SUFFIXES
from mishu.knowledge.access import Access
from mishu.knowledge.catalogue import Catalogue
from mishu.knowledge.governance import Governance
from mishu.knowledge.ingestion import Ingestion
from mishu.knowledge.settings import KnowledgeSettings
from mishu.knowledge.values import Document, Origin, Upload

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class FileResult:
    document: Document
    changed: bool


def files_in(path: Path) -> list[tuple[str, Path]]:
    """A file, or a folder's files, with the names that they get as documents. Hidden and lock files are left out."""
    if not path.is_dir():
        return [(path.name, path)]
    found = []
    for folder, folders, files in os.walk(path):
        folders[:] = [name for name in folders if not name.startswith((".", "__MACOSX"))]
        found += [Path(folder, name) for name in files if not name.startswith((".", "~$"))]
    return sorted((file.relative_to(path).as_posix(), file) for file in found)


class Folders:
    def __init__(
        self,
        ingestion: Ingestion,
        governance: Governance,
        catalogue: Catalogue,
        settings: KnowledgeSettings,
        max_bytes: int,
    ) -> None:
        self._ingestion = ingestion
        self._governance = governance
        self._catalogue = catalogue
        self._settings = settings
        self._max_bytes = max_bytes

    async def add_file(
        self,
        principal: Principal,
        kb: str,
        name: str,
        path: Path,
        roles: Sequence[str] | None = None,
        synced: bool = False,
        **terms: object,
    ) -> FileResult:
        """A file that has not changed gets no new version."""
        Access(self._settings).require_writer(principal, kb)
        origin = Origin(skip_unchanged=True, synced=synced)
        upload = checked(
            Upload, name=name, data=await asyncio.to_thread(read_file, path, self._max_bytes), roles=roles, **terms
        )
        if document := await self._ingestion.unchanged(principal, kb, upload, origin):
            return FileResult(document, changed=False)
        return FileResult((await self._ingestion.add(principal, kb, [upload], origin=origin))[0], changed=True)

    async def sync(self, root: Path) -> tuple[list[str], dict[str, str]]:
        """Make the bases follow `root/<kb>/`. Gives the ids of the documents there, and why others were skipped."""
        present, ids, skipped = set(), [], {}
        for kb, name, path in await asyncio.to_thread(_in_bases, root):
            for tenant in self._settings.of(kb).tenants:
                present.add((tenant, kb, name))
                try:
                    ids.append((await self.add_file(_keeper(tenant), kb, name, path, synced=True)).document.id)
                except (InvalidInput, Conflict, Unavailable) as error:
                    logger.warning("Skipped %s: %s", path, error)
                    skipped[f"{kb}/{name}"] = str(error).replace(f"{root}/", "")
        for tenant, kb, name in set(await self._catalogue.synced()) - present:
            with suppress(NotFound):  # another process was first
                await self._governance.delete(_keeper(tenant), kb, name, synced=True)
        for kb in await self._catalogue.unknown_in_settings():
            logger.warning("`knowledge.bases.%s` names no base yet. If its name is mistyped it protects nothing.", kb)
        return ids, skipped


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


def _in_bases(root: Path) -> list[tuple[str, str, Path]]:
    found = []
    for entry in sorted(root.glob("[!.]*")):
        if entry.is_dir():
            found += [(entry.name, name, path) for name, path in files_in(entry)]
        elif entry.suffix.lower() in SUFFIXES and entry.stem.lower() != "readme":
            logger.warning("%s is in no base. Move it into a folder such as %s.", entry, root / "handbook")
    return found


def _keeper(tenant: str) -> Principal:
    return Principal(tenant=tenant, user_id="workspace", roles=(ADMIN,))
