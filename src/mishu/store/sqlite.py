"""The embedded database: one file, one writer at a time, many readers."""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import Context, copy_context
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import filelock
import pysqlite3
import sqlalchemy as sa

from mishu.core import DatabaseUnavailable, Unavailable
from mishu.store.database import ENGINE_OPTIONS, Database, T
from mishu.store.disk import free_bytes
from mishu.store.moved import Stage, moved_mark, refusal, stage_of

_SECONDS = 0.02  # so that the first write's answer is not held back for long
_PAGE = 4096
_SPARE_PAGES = 32  # a deletion, too, adds a few rows


@dataclass
class _Write:
    work: Callable[[sa.Connection], Any]
    context: Context
    future: "asyncio.Future[Any]"
    result: Any = None
    error: BaseException | None = None


def execute_sql(connection: sa.Connection, statement: str) -> None:
    """Straight to the driver, which for these few words is ten times as quick."""
    try:
        connection.connection.driver_connection.execute(statement)  # type: ignore[union-attr]
    except pysqlite3.Error as error:
        raise sa.exc.DBAPIError.instance(statement, None, error, pysqlite3.Error) from error


class SharedCommits:
    """Lets the writes that wait for SQLite's one writer share a commit, and so a sync of the disk.

    Each write is whole or absent, whatever becomes of the others, and none is answered before the commit.
    """

    def __init__(self, engine: sa.Engine, thread: ThreadPoolExecutor, folder: Path) -> None:
        self._folder = folder
        self._engine = engine
        self._thread = thread
        self._waiting: deque[_Write] = deque()
        self._connection: sa.Connection | None = None  # kept, since a commit would otherwise go to the pool twice

    def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            connection.close()

    def add(self, work: Callable[[sa.Connection], T]) -> "asyncio.Future[T]":
        write = _Write(work, copy_context(), asyncio.get_running_loop().create_future())
        self._waiting.append(write)
        self._thread.submit(self._commit_some)
        return write.future

    def _commit_some(self) -> None:
        """Is called once for each write, and takes at least one if any is waiting."""
        if not self._waiting:
            return
        taken = [self._waiting.popleft()]
        try:
            connection = self._connection = self._connection or self._engine.connect()
            with connection.begin():
                execute_sql(connection, "BEGIN IMMEDIATE")
                _limit_growth(connection, self._folder)
                end = time.monotonic() + _SECONDS
                _apply(connection, taken[-1], is_first=True)
                while self._waiting and time.monotonic() < end:
                    taken.append(self._waiting.popleft())
                    _apply(connection, taken[-1])
        except BaseException as error:  # noqa: BLE001 (raised to each writer)
            for write in taken:
                write.error = write.error or error
            with suppress(Exception):  # the pool then resets it, or drops it
                self.close()
        with suppress(RuntimeError):  # the loop has closed, so nobody waits
            taken[0].future.get_loop().call_soon_threadsafe(_answer, taken)


def _limit_growth(connection: sa.Connection, folder: Path) -> None:
    """A page is written to the log and then to the file. A log that had filled the disk could never be emptied."""
    pages = connection.connection.driver_connection.execute("PRAGMA page_count").fetchone()[0]  # type: ignore[union-attr]
    more = max(free_bytes(folder) // (2 * _PAGE), _SPARE_PAGES)
    execute_sql(connection, f"PRAGMA max_page_count = {min(pages + more, 2**30)}")


def _apply(connection: sa.Connection, write: _Write, is_first: bool = False) -> None:
    """A savepoint copies each page that is changed, and the first write has nothing before it to protect."""
    if write.future.cancelled():
        return
    if not is_first:
        execute_sql(connection, "SAVEPOINT one")
    try:
        write.result = write.context.run(write.work, connection)
    except BaseException as error:
        write.error = error
        # On a full disk SQLite gives up the whole transaction, and the others with it.
        if not connection.connection.driver_connection.in_transaction:  # type: ignore[union-attr]
            raise
        for statement in ("ROLLBACK", "BEGIN IMMEDIATE") if is_first else ("ROLLBACK TO one",):
            execute_sql(connection, statement)
    if not is_first:
        execute_sql(connection, "RELEASE one")


def _answer(writes: list[_Write]) -> None:
    for write in writes:
        if write.future.cancelled():
            continue
        if write.error:
            write.future.set_exception(write.error)
        else:
            write.future.set_result(write.result)


_READERS = 4
_PATIENCE = 30


class SqliteDatabase(Database):
    def __init__(self, path: Path) -> None:
        if moved_mark(path := path.resolve()).exists() and not path.exists():
            raise refusal(path, Stage.MOVED)
        # Python's own SQLite can be old enough to have a race in its write-ahead log.
        engine = sa.create_engine(
            sa.URL.create("sqlite", database=str(path)),
            module=pysqlite3.dbapi2,
            connect_args={"timeout": _PATIENCE, "isolation_level": None, "check_same_thread": False},
            pool_size=_READERS + 4,
            pool_use_lifo=True,  # the last one used has the warmest cache
            **ENGINE_OPTIONS,
        )
        sa.event.listen(engine, "connect", partial(_configure, file=path))
        super().__init__(engine, str(path), readers=_READERS, writers=1)
        self.file = self._path = path
        self._commits = SharedCommits(engine, self._writers, path.parent)
        self._spare: list[sa.Connection] = []  # taking one from the pool costs more than most glances
        self._workers = path.with_name(f"{path.name}-workers")
        self._workers.mkdir(parents=True, exist_ok=True)
        self._presence = self._lock_of(self.worker)

    async def glance(self, work: Callable[[sa.Connection], T]) -> T:
        """On the event loop, since a reader of the write-ahead log waits for no lock."""
        with self._explained():
            connection = self._spare.pop() if self._spare else self.engine.connect()
            try:
                execute_sql(connection, "BEGIN")
                result = work(connection)
                execute_sql(connection, "ROLLBACK")
            except BaseException:
                connection.close()
                raise
            self._spare.append(connection)
            return result

    async def _commit(self, work: Callable[[sa.Connection], T]) -> T:
        try:
            with self._explained():
                return await self._commits.add(work)
        except DatabaseUnavailable as error:
            if "disk is full" in str(error):  # what did not fit stays in the write-ahead log
                with suppress(Unavailable):
                    await self.scrub()
            raise

    def locate(self, connection: sa.Connection) -> str:
        return place_of(self._path)

    def _is_alone(self, connection: sa.Connection) -> bool:
        return not any(self._is_alive(file.name) for file in self._workers.iterdir() if file.name != self.worker)

    def _read(self, work: Callable[[sa.Connection], T]) -> T:
        with self.engine.begin() as connection:
            execute_sql(connection, "BEGIN")
            return work(connection)

    def _scrub(self) -> bool:
        with self.engine.connect() as connection:
            # Nobody can write while it waits for the readers.
            execute_sql(connection, "PRAGMA busy_timeout=50")
            try:
                return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
            finally:
                execute_sql(connection, f"PRAGMA busy_timeout={_PATIENCE * 1000}")

    def _lock_of(self, worker: str) -> filelock.BaseFileLock:
        return filelock.FileLock(self._workers / worker, thread_local=False)

    def _announce(self) -> None:
        if not self._presence.is_locked:
            self._presence.acquire()
            # A migration marks the file and then looks for workers, so one of the two sees the other.
            with self.engine.connect() as connection:
                _require_current(connection.connection.driver_connection, self._path)

    def _withdraw(self) -> None:
        self._commits.close()
        while self._spare:
            self._spare.pop().close()
        self._presence.release()
        (self._workers / self.worker).unlink(missing_ok=True)

    def _is_alive(self, worker: str) -> bool:
        try:
            with self._lock_of(worker).acquire(timeout=0):
                pass
        except filelock.Timeout:
            return True
        (self._workers / worker).unlink(missing_ok=True)
        return False


def place_of(file: Path) -> str:
    """It stays the same when the file is renamed, or its volume is mounted elsewhere."""
    return f"sqlite:{file.stat().st_ino}"


def _require_current(connection: Any, file: Path) -> None:
    if stage := stage_of(connection, file):
        raise refusal(file, stage)


def _configure(connection: Any, _: Any, file: Path) -> None:
    give_up = time.monotonic() + _PATIENCE
    while True:
        try:
            connection.execute("PRAGMA journal_mode=WAL")
            break
        except pysqlite3.OperationalError as error:
            # Changing the mode of a new file does not wait for other processes that are doing the same.
            if "locked" not in str(error) or time.monotonic() > give_up:
                raise
            time.sleep(0.02)
    for pragma in ("synchronous=FULL", "secure_delete=ON", "foreign_keys=ON", "temp_store=MEMORY"):
        connection.execute(f"PRAGMA {pragma}")
    _require_current(connection, file)
