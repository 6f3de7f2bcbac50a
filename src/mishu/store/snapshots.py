"""Consistent copies of SQLite files that others are writing.

Call these from a process of their own: closing a file drops every SQLite lock that the process holds on it.
"""

import os
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import filelock
import pysqlite3
import sqlalchemy as sa

from mishu.core import SettingsError, Unavailable
from mishu.store.database import ENGINE_OPTIONS
from mishu.store.home import IN_ENGINES, REFERENCES, doubt_runs
from mishu.store.moved import Stage, set_stage, stage_of
from mishu.store.sqlite import execute_sql, place_of
from mishu.store.tables import entries, events, feeds, home, runs

SIDECARS = ("-wal", "-shm", "-journal")

_HEADER = b"SQLite format 3\x00"
_PATIENCE = 60


def embedded_file(url: str, folder: Path) -> Path | None:
    """None if the database is a server."""
    try:
        parsed = sa.make_url(url)
    except (sa.exc.ArgumentError, ValueError):
        raise SettingsError("The database URL cannot be read. Correct `database.url` (MISHU_DATABASE_URL).") from None
    return (folder / str(parsed.database)).resolve() if parsed.get_backend_name() == "sqlite" else None


def workers_of(database: Path) -> Path:
    return database.with_name(f"{database.name}-workers")


def has_live_worker(workers: Path) -> bool:
    for file in workers.glob("*"):
        try:
            with filelock.FileLock(file).acquire(timeout=0):
                pass
        except filelock.Timeout:
            return True
    return False


def is_sqlite(file: Path) -> bool:
    with file.open("rb") as opened:
        return opened.read(len(_HEADER)) == _HEADER


def copy_sqlite(source: Path, target: Path) -> None:
    with _opened(source) as reader:
        _begin_reading(reader)
        _copy(reader, target)


def copy_with_originals(source: Path, target: Path, files: Path, held: Path) -> tuple[str, set[str]]:
    """Copy Mishu's database, and keep in `held` the originals of that moment. Gives its revision and their names.

    An original is stored before the commit that refers to it, and deleted after the commit that drops it. So while
    nobody can commit, the folder has every original that a snapshot refers to.
    """
    held.mkdir()
    _hold(files, held)  # most of the work, so that writers wait only for the newest files
    with _opened(source) as reader:
        with _opened(source) as gate:
            _stop_writers(gate)
            _begin_reading(reader)
            _hold(files, held)
        _copy(reader, target)
    with _opened(target) as copy:
        if (verdict := copy.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
            raise Unavailable(f"{source} is damaged: {verdict}. Keep your earlier backups, and restore the latest.")
        return copy.execute("SELECT version_num FROM mishu_version").fetchone()[0], _originals(copy)


@contextmanager
def watching(file: Path) -> Iterator[Callable[[], bool]]:
    """Gives a way to ask whether anyone has committed since."""
    with _opened(file) as watcher:
        before = watcher.execute("PRAGMA data_version").fetchall()
        yield lambda: bool(watcher.execute("PRAGMA data_version").fetchall() != before)


def read_stage(file: Path) -> int:
    with _opened(file) as connection:
        return stage_of(connection, file)


def write_stage(file: Path, stage: Stage) -> None:
    with _opened(file) as connection:
        set_stage(connection, stage)


def prepare_restored(file: Path, replaced: Path) -> bool:
    """Whether it is a copy. It is one unless it takes the place of a later state of the very same store."""
    earlier, moved_on, is_copy = None, set[str](), True
    # It may be absent, damaged or of an older format.
    with suppress(Unavailable), transaction(replaced) as old:
        acted = sa.select(runs.c.id, runs.c.parent_id).join(events).where(events.c.kind == "intent")
        moved_on = {id for row in old.execute(acted) for id in row if id}
        earlier = old.execute(home.select().where(home.c.place == place_of(replaced))).first()
    with transaction(file) as copy:
        doubt_runs(copy, moved_on)
        if sa.inspect(copy).has_table("home"):
            copy.execute(home.update().values(place="", folder=""))
            if earlier:
                same = {**earlier._asdict(), "place": place_of(file)}
                if copy.execute(home.update().where(home.c.id == earlier.id).values(same)).rowcount:
                    is_copy = earlier.inherited is not None
        if sa.inspect(copy).has_table("feeds"):
            # A search engine is ahead of a restored database, so it is filled again before it is trusted.
            last = copy.scalar(sa.select(sa.func.max(entries.c.id))) or 0
            copy.execute(feeds.update().where(IN_ENGINES).values(ready=False, filled=0, fill_to=last))
    return is_copy


@contextmanager
def transaction(file: Path) -> Iterator[sa.Connection]:
    with _opened(file) as opened:
        engine = sa.create_engine("sqlite://", module=pysqlite3.dbapi2, creator=lambda: opened, **ENGINE_OPTIONS)
        try:
            with engine.begin() as connection:
                execute_sql(connection, "BEGIN")
                yield connection
        except sa.exc.DBAPIError as error:
            raise Unavailable(f"{file} cannot be used: {error.orig}. Check it and the disk's space.") from None
        finally:
            engine.dispose()


@contextmanager
def _opened(file: Path) -> Iterator[Any]:
    try:
        address = f"{file.absolute().as_uri()}?mode=rw"
        with closing(pysqlite3.connect(address, uri=True, timeout=_PATIENCE, isolation_level=None)) as connection:
            yield connection
    except pysqlite3.Error as error:
        raise Unavailable(f"{file} cannot be copied: {error}. Check it and the disk's space, and try again.") from None


def _stop_writers(gate: Any) -> None:
    # SQLite's own waiting backs off so far that a busy server could starve it.
    gate.execute("PRAGMA busy_timeout=2")
    give_up = time.monotonic() + _PATIENCE
    while True:
        try:
            gate.execute("BEGIN IMMEDIATE")
            return
        except pysqlite3.OperationalError as error:
            if "locked" not in str(error) or time.monotonic() > give_up:
                raise
            time.sleep(0.001)


def _begin_reading(reader: Any) -> None:
    reader.execute("BEGIN")
    reader.execute("SELECT count(*) FROM sqlite_master").fetchall()  # the first read fixes the snapshot


def _copy(reader: Any, target: Path) -> None:
    with closing(pysqlite3.connect(target)) as copy:
        reader.backup(copy)
    reader.execute("ROLLBACK")


def _hold(files: Path, held: Path) -> None:
    for file in files.glob("*"):
        kept = held / file.name
        with suppress(FileNotFoundError):  # deleted meanwhile, so no later snapshot refers to it
            # A copy made while the file was being written is short.
            if kept.exists() and kept.stat().st_size == file.stat().st_size:
                continue
            kept.unlink(missing_ok=True)
            try:
                os.link(file, kept)
            except OSError:
                shutil.copyfile(file, kept)


def _originals(copy: Any) -> set[str]:
    names: set[str] = set()
    for table in (column.table.name for column in REFERENCES):
        # The database may be of an older revision.
        if copy.execute("SELECT 1 FROM pragma_table_info(?) WHERE name = 'file'", (table,)).fetchall():
            names.update(name for (name,) in copy.execute(f"SELECT file FROM {table} WHERE file IS NOT NULL"))
    return names
