"""PostgreSQL with pgvector, shared by any number of processes."""

import asyncio
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib.util import find_spec
from typing import Any

import numpy as np
import sqlalchemy as sa

from mishu.core import SettingsError, Unavailable, made_before
from mishu.store.database import ENGINE_OPTIONS, Database, T, lock_number

_THREADS = 5
_HALF_PRECISION = 2048  # a halfvec holds every whole number up to this
_DEADLOCK = "40P01"
# Every process checks its own lock every two seconds, and takes it again if it was lost.
_REJOINING_SECONDS = 10
_STARTED = sa.text("SELECT pg_postmaster_start_time(), now()")
_HERE = "(SELECT oid FROM pg_database WHERE datname = current_database())"
_PRESENT = sa.text(
    f"SELECT count(DISTINCT pid) FROM pg_locks WHERE locktype = 'advisory' AND objsubid = 1 AND database = {_HERE}"
)
# A lock named by two numbers has another `objsubid`, so its holder is not taken for one more process.
_MAINTAIN = sa.text(
    f"SELECT pg_try_advisory_lock({lock_number('maintain') % 2**31}, 0), "
    "set_config('statement_timeout', '0', false), set_config('lock_timeout', '0', false)"
)

BINARY = {"binary_rows": True}
"""Execution options for a statement that gives much `bytea`, which otherwise travels as hexadecimal text."""


class PostgresDatabase(Database):
    restart_seconds = 30.0

    def __init__(self, url: sa.URL) -> None:
        if not find_spec("psycopg"):
            raise SettingsError(
                "PostgreSQL needs the extra `postgres`, which `cluster` includes: pip install 'psycopg[binary]'"
            )
        engine = sa.create_engine(
            url.set(drivername="postgresql+psycopg", query={"connect_timeout": "10", **url.query}),
            pool_size=2 * _THREADS + 1,
            pool_pre_ping=True,
            **ENGINE_OPTIONS,
        )
        sa.event.listen(engine, "do_execute", _choose_format)
        super().__init__(engine, url.set(query={}).render_as_string(), readers=_THREADS, writers=_THREADS)
        self._presence: sa.Connection | None = None
        self._announcing = threading.Lock()
        self._lost = False
        self._trust_from = 0.0

    async def _commit(self, work: Callable[[sa.Connection], T]) -> T:
        return await self._on(self._writers, lambda: self._write(work))

    async def maintain(self, work: Callable[[sa.Connection], None]) -> bool:
        """Runs long work, such as building an index, outside any transaction. False if another process is at it.

        Cancelling it cancels the statement. After a kill the server finishes that, and keeps others out meanwhile.
        """
        drivers: list[Any] = []

        def alone() -> bool:
            with self._explained(), self.engine.connect() as connection:
                connection.execution_options(isolation_level="AUTOCOMMIT")
                drivers.append(connection.connection.driver_connection)
                try:
                    if is_ours := bool(connection.scalar(_MAINTAIN)):
                        work(connection)
                    return is_ours
                except sa.exc.DBAPIError as error:
                    raise Unavailable(f"PostgreSQL refused: {str(error.orig).splitlines()[0]}.") from error
                finally:
                    connection.invalidate()  # the lock and the settings end with it

        def interrupt() -> None:
            with suppress(self.engine.dialect.loaded_dbapi.Error):  # it has just ended, or the server has
                for driver in drivers:
                    driver.cancel_safe()

        job = asyncio.get_running_loop().run_in_executor(None, alone)
        try:
            await asyncio.wait([job])
        finally:
            while not job.done():  # again and again, since a request that comes between two statements is lost
                await asyncio.to_thread(interrupt)
                await asyncio.wait([job], timeout=0.1)
            job.exception()  # or asyncio would log that of the interrupted statement
        return job.result()

    def locate(self, connection: sa.Connection) -> str:
        """A standby that is promoted has the same numbers, and a restored dump has others."""
        may_ask = connection.scalar(sa.text("SELECT has_function_privilege('pg_control_system()', 'EXECUTE')"))
        server = "(SELECT system_identifier FROM pg_control_system())" if may_ask else "'home'::regclass::oid"
        return "postgresql:{}:{}".format(*connection.execute(sa.text(f"SELECT {server}, {_HERE}")).one())

    def _is_alone(self, connection: sa.Connection) -> bool:
        return bool(connection.scalar(_PRESENT) == 1)

    def _read(self, work: Callable[[sa.Connection], T]) -> T:
        with self.engine.connect() as connection:
            found = work(connection.execution_options(isolation_level="REPEATABLE READ"))
            connection.commit()  # after a rollback, the driver would forget the statements that it has prepared
            return found

    def _write(self, work: Callable[[sa.Connection], T], retries: int = 3) -> T:
        try:
            with self.engine.begin() as connection:
                return work(connection)
        except sa.exc.OperationalError as error:
            if not retries or getattr(error.orig, "sqlstate", None) != _DEADLOCK:
                raise
        return self._write(work, retries - 1)

    def _scrub(self) -> bool:
        """Dead rows and the write-ahead log are the server's to clear."""
        return True

    def _announce(self) -> None:
        with self._announcing:
            if self._presence:
                try:
                    self._presence.execute(sa.select(1))
                    return
                except sa.exc.OperationalError:  # the server restarted, and took the lock with it
                    self._withdraw()
                    self._lost = True
            self._presence = self.engine.connect().execution_options(isolation_level="AUTOCOMMIT")
            self._presence.execute(sa.select(sa.func.pg_advisory_lock(lock_number(self.worker))))
            if self._lost:
                self._lost, self._trust_from = False, time.monotonic() + _REJOINING_SECONDS

    def _withdraw(self) -> None:
        if self._presence:
            self._presence.invalidate()
            self._presence.close()
            self._presence = None

    def _is_alive(self, worker: str) -> bool:
        """A restart frees the locks of the living too, and taking one of them for dead could repeat its effect."""
        with self.engine.connect() as connection:
            if not connection.scalar(sa.select(sa.func.pg_try_advisory_xact_lock_shared(lock_number(worker)))):
                return True
            started, at = connection.execute(_STARTED).one()
        if (at - started).total_seconds() < _REJOINING_SECONDS and made_before(worker, started):
            return True
        self._announce()
        return time.monotonic() < self._trust_from


def array_literal(numbers: Sequence[int] | np.ndarray) -> str:
    """The driver takes several times as long over a list."""
    return "{" + str(np.asarray(numbers).tolist())[1:-1] + "}"


def vector_literal(vector: np.ndarray) -> str:
    """Whole numbers are quicker to write and to read, and cosines do not notice the scale."""
    if vector.dtype.kind != "i":
        vector = np.rint(vector * _HALF_PRECISION / max(np.abs(vector).max(), 1e-9)).astype(np.int16)
    return str(vector.tolist())


def _choose_format(cursor: Any, _statement: str, _parameters: Any, context: Any) -> None:
    if context and context.execution_options.get("binary_rows"):
        cursor.format = 1
