"""Opening the database with its originals, and dealing with the copies of both."""

import asyncio
import logging
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from mishu.core import Conflict, Unavailable
from mishu.search.engines import engines_of
from mishu.store import Bucket, Database, Files, StoreIdentity, open_database
from mishu.store.snapshots import read_stage
from mishu.store.tables import home
from mishu.workspace.folder import ASIDE, SCRATCH, STATE, UNPACKED, require_restored, scratch_in
from mishu.workspace.settings import Settings

IS_COPY = (
    "This store is a copy, or was restored or moved. So as not to harm the store that it came from, deletion and "
    "erasure leave the originals and the engines' indexes that the two share. If that store is gone for good, run "
    "`mishu storage take-over`."
)

logger = logging.getLogger(__name__)


@asynccontextmanager
async def open_bucket(settings: Settings) -> AsyncIterator[Bucket | None]:
    bucket = Bucket(settings.storage) if settings.storage.bucket else None
    try:
        yield bucket
    finally:
        if bucket:
            await asyncio.to_thread(bucket.close)


@asynccontextmanager
async def open_store(
    workspace: Path, settings: Settings, bucket: Bucket | None, twin_url: str | None = None
) -> AsyncIterator[tuple[Database, Files]]:
    url = settings.database.url.get_secret_value()
    require_restored(workspace, url)
    database = await open_database(twin_url or url, workspace)
    try:
        # Again, now that a restore can see this process: one of the two sees the other.
        require_restored(workspace)
        place = StoreIdentity(database, workspace / STATE)
        await place.settle(twin=bool(twin_url))
        yield database, Files(database, place, None if twin_url else bucket)
    finally:
        await database.close()


async def check_store_at_start(workspace: Path, settings: Settings, files: Files) -> None:
    """What a server does at its start."""
    for warning in await copy_warnings(workspace, settings, files):
        logger.warning(warning)
    await asyncio.to_thread(_clear_scratch, workspace / STATE)
    with suppress(Unavailable):  # the next sweep does it
        await files.tidy()


async def copy_warnings(workspace: Path, settings: Settings, files: Files) -> list[str]:
    """A warning for each copy of the data that erasure does not reach."""
    row, found = await files.home.row(), await asyncio.to_thread(_left_behind, workspace)
    warnings = [
        f"{path} holds data that erasure does not reach. Delete it once you no longer need it." for path in found
    ]
    shares = row.inherited and (settings.storage.bucket or files.home.shares_folder(row))
    return [IS_COPY, *warnings] if shares or row.indexes else warnings


async def take_over(settings: Settings, database: Database, files: Files) -> list[str]:
    """Can be repeated after an outage. Gives a warning for each index in an engine that the settings do not name."""
    await files.home.take_over()
    await files.purge()
    engines, warnings = {(engine.kind, engine.url): engine for engine in engines_of(settings.search)}, []
    try:
        for kind, url, name in (await files.home.row()).indexes:
            if engine := engines.get((kind, url)):
                await engine.drop(name)
            else:
                warnings.append(f"The settings do not name {url}, so drop its index {name} yourself.")
    finally:
        for engine in engines.values():
            await engine.close()
    await database.write(lambda connection: connection.execute(home.update().values(indexes=[])))
    return warnings


def _left_behind(workspace: Path) -> list[Path]:
    found = [path for start in (ASIDE, UNPACKED) for path in workspace.glob(f"{start}*")]
    files = {workspace / STATE / "mishu.db"}
    for mark in (workspace / STATE).glob("*-moved"):
        files |= {mark.with_name(mark.name.removesuffix("-moved")), Path(os.fsdecode(mark.read_bytes()))}
    for file in {file.resolve() for file in files if file.is_file()}:
        with suppress(Unavailable):
            found += [file] if read_stage(file) else []
    return sorted(found)


def _clear_scratch(state: Path) -> None:
    """A backup or a migration that was killed has left a copy of the database, and links to the originals."""
    if (state / SCRATCH).exists():
        with suppress(Conflict, OSError), scratch_in(state):
            pass
