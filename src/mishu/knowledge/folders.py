"""Documents from this machine's files and folders, or the workspace's bucket."""

import asyncio
import hashlib
import logging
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
    Unavailable,
    checked,
    storable,
)
from mishu.knowledge.access import Access
from mishu.knowledge.catalogue import Catalogue
from mishu.knowledge.governance import Governance
from mishu.knowledge.ingestion import Ingestion
from mishu.knowledge.listings import BucketFolder, Found, list_folder, read_file
from mishu.knowledge.settings import KnowledgeSettings
from mishu.knowledge.values import Document, Origin, Upload

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class FileResult:
    document: Document
    changed: bool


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
        self.bucket: BucketFolder | None = None
        self.among_machines = False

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
        upload = checked(
            Upload, name=name, data=await asyncio.to_thread(read_file, path, self._max_bytes), roles=roles, **terms
        )
        return await self._add(principal, kb, upload, synced)

    async def sync(self, root: Path, must_list: bool = False) -> tuple[list[str], dict[str, str]]:
        """Make the bases follow `root/<kb>/`, or the bucket. Gives their documents' ids, and why others were skipped.

        A listing that fails changes nothing. It is an error if `must_list`, and otherwise a warning.
        """
        # Before the listing, or a document that another process adds meanwhile would be taken for deleted.
        gone, ids, skipped = set(await self._catalogue.synced()), [], {}
        try:
            listing = await (
                self.bucket.listing() if self.bucket else asyncio.to_thread(list_folder, root, self.among_machines)
            )
        except Unavailable as error:
            if must_list:
                raise
            logger.warning("The workspace's documents stay as they were. %s", error)
            return [], {}

        def skip(name: str, why: object) -> None:
            logger.warning("Skipped knowledge/%s: %s", name, why)
            skipped[storable(name)] = storable(str(why)).replace(f"{root}/", "")

        stamps = await self.bucket.stamps() if self.bucket else {}
        for file in listing.files:
            for tenant in self._settings.of(file.kb).tenants:
                gone.discard((tenant, file.kb, file.name))
                try:
                    ids.append(stamps.get((tenant, file.kb, file.name, file.stamp)) or await self._follow(tenant, file))
                except (InvalidInput, Conflict, NotFound, Unavailable) as error:
                    skip(f"{file.kb}/{file.name}", error)
        for tenant, kb, name in sorted(gone):
            if doubt := listing.doubt(kb):
                if f"{kb}/" not in skipped:
                    skip(f"{kb}/", f"The base keeps its documents. {doubt}")
                continue
            try:
                with suppress(NotFound):  # another process was first
                    await self._governance.delete(_keeper(tenant), kb, name, synced=True)
            except Unavailable as error:
                skip(f"{kb}/{name}", error)
        for kb in await self._catalogue.unknown_in_settings():
            logger.warning("`knowledge.bases.%s` names no base yet. If its name is mistyped it protects nothing.", kb)
        return ids, skipped

    async def _follow(self, tenant: str, file: Found) -> str:
        Access(self._settings).require_writer(keeper := _keeper(tenant), file.kb)
        upload = checked(Upload, name=file.name, data=await file.read(self._max_bytes))
        document = (await self._add(keeper, file.kb, upload, synced=True)).document
        if self.bucket and file.stamp:
            await self.bucket.stamp(document.id, document.version, hashlib.sha256(upload.data).hexdigest(), file.stamp)
        return document.id

    async def _add(self, principal: Principal, kb: str, upload: Upload, synced: bool) -> FileResult:
        origin = Origin(skip_unchanged=True, synced=synced)
        if document := await self._ingestion.unchanged(principal, kb, upload, origin):
            return FileResult(document, changed=False)
        return FileResult((await self._ingestion.add(principal, kb, [upload], origin=origin))[0], changed=True)


def _keeper(tenant: str) -> Principal:
    return Principal(tenant=tenant, user_id="workspace", roles=(ADMIN,))
