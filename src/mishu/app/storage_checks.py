"""What the doctor asks of Redis, the bucket, the disk and the originals."""

import asyncio
import os
import tempfile
from contextlib import suppress
from pathlib import Path

import sqlalchemy as sa

from mishu.app.database_checks import Finding
from mishu.app.settings import Settings
from mishu.app.storing import copies, open_bucket, open_store
from mishu.core import Unavailable, new_id
from mishu.store import Bucket, Redis, RedisSettings
from mishu.store.disk import megabytes, room_in
from mishu.store.snapshots import embedded_file
from mishu.store.tables import document_versions as versions
from mishu.store.tables import documents

_NAMED = 5


async def check_redis(settings: RedisSettings) -> str | list[Finding]:
    if not settings.url.get_secret_value():
        return []
    redis = Redis(settings)
    try:
        await redis.check()
    finally:
        await redis.close()
    caching = "and caches" if redis.caches else "but caches nothing without `redis.secret` and `redis.cache_seconds`"
    return f"{redis.place} counts requests, {caching}."


async def check_storage(workspace: Path, settings: Settings) -> str | list[Finding]:
    if not settings.storage.bucket:
        unshared = "Originals are in .mishu/files. Unless every machine shares that folder, set `storage.bucket`."
        return [Finding("warning", "storage", unshared)] if settings.cluster.enabled else []
    bucket = Bucket(settings.storage)
    try:
        await bucket.call(_try_out, bucket)
    finally:
        await asyncio.to_thread(bucket.close)
    works = f"{bucket.place} stores, returns, lists and deletes an object."
    if settings.cluster.enabled and any((workspace / ".mishu" / "files").glob("*")):
        left = "This machine has originals in .mishu/files too. Unless they were migrated, copy them to its files/."
        return [Finding("warning", "storage", f"{works} {left}")]
    return works


def check_disk(workspace: Path, settings: Settings) -> str:
    """It needs no database, since a full disk may keep that from opening. The trial write also meets a quota."""
    state, file = workspace / ".mishu", embedded_file(settings.database.url.get_secret_value(), workspace)
    folders = [one for one in (state, state / "files", file and file.parent) if one and one.is_dir()]
    for folder in folders:
        if room_in(folder) < 0:
            raise Unavailable(f"The disk of {folder} is full. Free some space on it, or enlarge it.")
        try:
            with tempfile.TemporaryFile(dir=folder, buffering=0) as trial:
                trial.write(bytes(4096))
                os.fsync(trial.fileno())
        except OSError as error:
            raise Unavailable(
                f"{folder} cannot be written: {error.strerror}. Check its space and permissions."
            ) from None
    return f"There is room for {megabytes(min(map(room_in, folders)))}."


async def check_originals(workspace: Path, settings: Settings) -> list[Finding]:
    async with open_bucket(settings) as bucket, open_store(workspace, settings, bucket) as (database, files):
        findings = [Finding("warning", "copies", text) for text in await copies(workspace, settings, files)]
        with suppress(Unavailable):  # the line `storage` has it
            if strays := await files.strays():
                text = (
                    f"{len(strays):,} belong to nothing in this database, so erasure does not reach them. Unless "
                    "another store keeps its originals in the same place, remove them with `mishu storage prune`."
                )
                findings.append(Finding("warning", "originals", text))
            if missing := await files.missing():
                names = await database.read(lambda connection: _documents_of(connection, missing[:_NAMED]))
                text = (
                    f"{len(missing):,} are missing from {bucket.place if bucket else '.mishu/files'}"
                    f"{', among them those of ' * bool(names)}{', '.join(names)}. "
                    "Put the files back from a backup or from what a restore set aside, or upload them again."
                )
                findings.append(Finding("warning", "originals", text))
    return findings


def _documents_of(connection: sa.Connection, files: list[str]) -> list[str]:
    query = sa.select(documents.c.kb, documents.c.name).join(versions).where(versions.c.file.in_(files))
    return sorted({f"{kb}/{name}" for kb, name in connection.execute(query)})


def _try_out(bucket: Bucket) -> None:
    name = new_id("check")
    bucket.put(key := f"checks/{name}", name.encode())
    try:
        if bucket.get(key) != name.encode() or name not in [one.key for one in bucket.listing("checks/")]:
            raise Unavailable(f"{bucket.place} did not give back what it was given. Check `storage.endpoint`.")
    finally:
        bucket.delete(key)
