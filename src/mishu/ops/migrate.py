"""Moving an embedded store to PostgreSQL. It is one transaction there, so a kill leaves the target empty."""

import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, AsyncExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import sqlalchemy as sa

from mishu.core import Conflict, InvalidInput, NotFound, SettingsError, Unavailable
from mishu.search.backend import Partition
from mishu.search.postgres import PostgresBackend
from mishu.store import Bucket, Database, StoreIdentity, open_database
from mishu.store.copying import claim, copy_table, count_rows, require_empty, verify
from mishu.store.files import IN_BUCKET
from mishu.store.home import add_home, created_at, has_been_copied
from mishu.store.moved import Stage, moved_mark, refusal
from mishu.store.postgres import PostgresDatabase
from mishu.store.snapshots import (
    copy_with_originals,
    embedded_file,
    has_live_worker,
    read_stage,
    watching,
    workers_of,
    write_stage,
)
from mishu.store.sqlite import place_of
from mishu.store.tables import entries, entry_terms, entry_vectors, home, metadata, partitions, spare_vectors
from mishu.workspace.folder import require_restored, scratch_in, state_folder
from mishu.workspace.settings import load_settings

Progress = Callable[[str, int], AbstractContextManager[Callable[[int], None]]]
"""Takes a stage's name and size, and gives what advances it."""

_ENTRIES = 10_000  # many, since a transaction keeps each version of the postings that it changes until it ends
_STOP = "Stop it, migrate, and start it again with the new `database.url`."


@dataclass(frozen=True)
class Migrated:
    """`originals` is how many are in the bucket, if there is one."""

    source: Path
    rows: dict[str, int]
    originals: int | None
    warnings: list[str]


@contextmanager
def _quietly(label: str, total: int) -> Iterator[Callable[[int], None]]:
    yield lambda _: None


async def migrate(workspace: Path, url: str, progress: Progress = _quietly) -> Migrated:
    """It opens no services, and brings only its own snapshot up to the current format."""
    workspace, address = workspace.expanduser().resolve(), _address(url)  # noqa: ASYNC240
    settings = load_settings(workspace, os.environ)
    file = _source(workspace, settings.database.url.get_secret_value())
    state = state_folder(workspace)
    require_restored(workspace, settings.database.url.get_secret_value())
    try:
        async with AsyncExitStack() as stack:
            target = await _empty_target(address, workspace, stack)
            if (stage := read_stage(file)) == Stage.MOVED:
                raise refusal(file, stage)
            scratch, changed = stack.enter_context(scratch_in(state)), stack.enter_context(watching(file))
            _, names = copy_with_originals(file, scratch / "db", state / "files", scratch / "files")
            write_stage(scratch / "db", Stage.HERE)
            snapshot = await open_database(f"sqlite:///{(scratch / 'db').relative_to(workspace).as_posix()}", workspace)
            stack.push_async_callback(snapshot.close)
            bucket = stack.enter_context(closing(Bucket(settings.storage))) if settings.storage.bucket else None
            missing = _move_originals(names, scratch / "files", bucket, progress)

            def hand_over(connection: sa.Connection) -> None:
                _rehouse(connection, file, state, target.locate(connection))
                was_changed = changed()
                write_stage(file, Stage.MOVING)
                if was_changed or has_live_worker(workers_of(file)):
                    write_stage(file, Stage(stage))
                    raise Conflict(f"Something opened {file} during the copy, so nothing was kept. {_STOP}")

            # On this thread, so that Ctrl-C ends it at once.
            rows = _copy(snapshot, target, progress, hand_over)
    except OSError as error:
        raise Unavailable(f"Nothing was migrated: {error}. Check the permissions and the space in {state}.") from None
    write_stage(file, Stage.MOVED)
    with suppress(OSError):
        for mark in _marks(file, state):
            mark.write_bytes(os.fsencode(file))
    warnings = [f"The original {name} was missing already. Upload its document again." for name in missing]
    return Migrated(file, rows, len(names) - len(missing) if bucket else None, warnings)


async def migrate_back(workspace: Path) -> Path:
    """Open the SQLite file again. The store in PostgreSQL may go on, so this one becomes a copy of it."""
    workspace = workspace.expanduser().resolve()  # noqa: ASYNC240
    url, state = load_settings(workspace, os.environ).database.url.get_secret_value(), state_folder(workspace)
    if not (file := embedded_file(url, workspace)):
        raise SettingsError("`database.url` (MISHU_DATABASE_URL) names PostgreSQL. Set it to the SQLite file first.")
    if not file.is_file():
        raise NotFound(
            f"{file} has been deleted. Restore a backup into an empty folder, or delete {moved_mark(file)} to start "
            "empty."
        )
    if not read_stage(file):
        raise Conflict(f"{file} has not been migrated, so it can be served as it is.")
    for mark in _marks(file, state):
        mark.unlink(missing_ok=True)
    write_stage(file, Stage.HERE)
    database = await open_database(url, workspace)
    try:
        await StoreIdentity(database, state).give_way()
    finally:
        await database.close()
    return file


def _marks(file: Path, state: Path) -> tuple[Path, Path]:
    """The second lets the workspace find a file that lies outside it."""
    return moved_mark(file), moved_mark(state / file.name)


def _rehouse(target: sa.Connection, file: Path, state: Path, place: str) -> None:
    """The store is the same in its new place, and a copy stays a copy."""
    if count_rows(target, home):
        target.execute(home.update().where(home.c.place == place_of(file)).values(place=place))
    elif has_been_copied(state, created_at(target)):
        add_home(target, "", "")


def _address(url: str) -> sa.URL:
    with suppress(sa.exc.ArgumentError, ValueError):
        if (address := sa.make_url(url)).get_backend_name() in ("postgresql", "postgres"):
            return address
    raise InvalidInput("--to must be postgresql://USER:PASSWORD@HOST/NAME.")


def _source(workspace: Path, url: str) -> Path:
    if not (file := embedded_file(url, workspace)):
        raise SettingsError(
            "This workspace keeps its data in PostgreSQL already. If its SQLite file is still to be moved, unset "
            "`database.url` (MISHU_DATABASE_URL) until that is done. Between servers, use `pg_dump` and `pg_restore`."
        )
    if not file.is_file():
        raise NotFound(f"There is no database at {file}. Check --workspace and `database.url`.")
    if has_live_worker(workers_of(file)):
        raise Conflict(f"A server or a command has {file} open, and what it wrote next would be left behind. {_STOP}")
    return file


async def _empty_target(address: sa.URL, workspace: Path, stack: AsyncExitStack) -> Database:
    # Opening creates tables, which must not appear in a database that is someone else's.
    untouched = PostgresDatabase(address)
    try:
        await untouched.read(require_empty)
    except Unavailable as error:
        raise Unavailable(str(error).replace("`database.url` (MISHU_DATABASE_URL)", "--to")) from None
    except sa.exc.DBAPIError as error:
        raise Unavailable(f"The target cannot be read: {_cause(error)}. Check --to and its user's rights.") from None
    finally:
        await untouched.close()
    target = await open_database(address.render_as_string(hide_password=False), workspace)
    stack.push_async_callback(target.close)
    return target


def _move_originals(names: Collection[str], held: Path, bucket: Bucket | None, progress: Progress) -> list[str]:
    """Gives those that are nowhere. One that the bucket has already is never written over."""
    if not bucket:
        return sorted(name for name in names if not (held / name).is_file())
    missing = []
    with progress("Moving originals", len(names)) as advance:
        for name in sorted(names):
            data = (held / name).read_bytes() if (held / name).is_file() else None
            if (found := _fetched(bucket, name)) is None and data is not None:
                bucket.put(IN_BUCKET + name, data)
                found = _fetched(bucket, name)
            if data is not None and found != data:
                raise Unavailable(f"{bucket.place} did not give {name} back as it was stored. Check the storage.")
            missing += [name] * (found is None)
            advance(1)
    return missing


def _fetched(bucket: Bucket, name: str) -> bytes | None:
    with suppress(NotFound):
        return bucket.get(IN_BUCKET + name)
    return None


def _copy(
    snapshot: Database, database: Database, progress: Progress, hand_over: Callable[[sa.Connection], None]
) -> dict[str, int]:
    try:
        with snapshot.engine.connect() as source, database.engine.begin() as target:
            claim(target)
            tables = metadata.sorted_tables
            total = sum(count_rows(source, table) for table in tables)
            with progress("Copying rows", total) as advance:
                tallies = {table: copy_table(source, target, table, advance) for table in tables}
            with progress("Indexing passages", tallies[entries].rows + tallies[spare_vectors].rows) as advance:
                _index(source, target, advance)
            with progress("Verifying rows", total) as advance:
                for table, tally in tallies.items():
                    verify(target, table, tally, advance)
            target.exec_driver_sql("ANALYZE")
            hand_over(target)
    except sa.exc.DBAPIError as error:
        raise Unavailable(f"The copy failed: {_cause(error)}. The source's rows are as they were; try again.") from None
    return {table.name: tally.rows for table, tally in tallies.items()}


def _index(source: sa.Connection, target: sa.Connection, advance: Callable[[int], None]) -> None:
    """PostgreSQL's own search tables, from the terms and vectors that the entries have."""
    backend, indexed, vectors = PostgresBackend(), 0, 0
    for place in source.execute(partitions.select()):
        partition = Partition(place.id, place.version, place.size, place.length)
        its = entries.c.partition_id == partition.id
        first = sa.select(entries.c.id, entries.c.embedder, entries.c.vector, entries.c.length, entries.c.terms)
        spare = sa.select(entries.c.id, spare_vectors.c.embedder, spare_vectors.c.vector).join(spare_vectors)
        for query in (first, spare):
            for rows in source.execute(query.where(its)).partitions(_ENTRIES):
                if query is first:
                    backend.added(target, partition, [(row.id, row.length, row.terms) for row in rows])
                    indexed += 0 if place.scanned else len(rows)
                by_embedder: dict[str, dict[int, bytes]] = defaultdict(dict)
                for row in rows:
                    if row.embedder and row.vector:
                        by_embedder[row.embedder][row.id] = row.vector
                for embedder, own in by_embedder.items():
                    backend.embedded(target, partition.id, embedder, own)
                    vectors += 0 if place.scanned else len(own)
                advance(len(rows))
    if list(map(partial(count_rows, target), (entry_terms, entry_vectors))) != [indexed, vectors]:
        raise Conflict("PostgreSQL's search tables did not take every passage, so nothing was kept.")


def _cause(error: sa.exc.DBAPIError) -> str:
    return str(error.orig).partition("\n")[0][:200]
