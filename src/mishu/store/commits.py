"""Letting the writes that wait for SQLite's one writer share a commit, and so a sync of the disk."""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import Context, copy_context
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pysqlite3
import sqlalchemy as sa

from mishu.store.database import T
from mishu.store.disk import room_in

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


def say(connection: sa.Connection, statement: str) -> None:
    """Straight to the driver, which for these few words is ten times as quick."""
    try:
        connection.connection.driver_connection.execute(statement)  # type: ignore[union-attr]
    except pysqlite3.Error as error:
        raise sa.exc.DBAPIError.instance(statement, None, error, pysqlite3.Error) from error


class SharedCommits:
    """Each write is whole or absent, whatever becomes of the others, and none is answered before the commit."""

    def __init__(self, engine: sa.Engine, thread: ThreadPoolExecutor, folder: Path) -> None:
        self._folder = folder
        self._engine = engine
        self._thread = thread
        self._waiting: deque[_Write] = deque()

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
            with self._engine.begin() as connection:
                say(connection, "BEGIN IMMEDIATE")
                _limit_growth(connection, self._folder)
                end = time.monotonic() + _SECONDS
                _apply(connection, taken[-1])
                while self._waiting and time.monotonic() < end:
                    taken.append(self._waiting.popleft())
                    _apply(connection, taken[-1])
        except BaseException as error:  # noqa: BLE001 (raised to each writer)
            for write in taken:
                write.error = write.error or error
        with suppress(RuntimeError):  # the loop has closed, so nobody waits
            taken[0].future.get_loop().call_soon_threadsafe(_answer, taken)


def _limit_growth(connection: sa.Connection, folder: Path) -> None:
    """A page is written to the log and then to the file. A log that had filled the disk could never be emptied."""
    pages = connection.connection.driver_connection.execute("PRAGMA page_count").fetchone()[0]  # type: ignore[union-attr]
    more = max(room_in(folder) // (2 * _PAGE), _SPARE_PAGES)
    say(connection, f"PRAGMA max_page_count = {min(pages + more, 2**30)}")


def _apply(connection: sa.Connection, write: _Write) -> None:
    if write.future.cancelled():
        return
    say(connection, "SAVEPOINT one")
    try:
        write.result = write.context.run(write.work, connection)
    except BaseException as error:
        write.error = error
        # On a full disk SQLite gives up the whole transaction, and the others with it.
        if not connection.connection.driver_connection.in_transaction:  # type: ignore[union-attr]
            raise
        say(connection, "ROLLBACK TO one")
    say(connection, "RELEASE one")


def _answer(writes: list[_Write]) -> None:
    for write in writes:
        if write.future.cancelled():
            continue
        if write.error:
            write.future.set_exception(write.error)
        else:
            write.future.set_result(write.result)
