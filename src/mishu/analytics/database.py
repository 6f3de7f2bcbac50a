"""A business database: its tables' shapes, and running a statement that the guard has passed."""

import asyncio
import math
import time
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from mishu.analytics.cells import cell
from mishu.analytics.dictionary import Dictionary
from mishu.analytics.engines import CONNECTIONS, MAX_BYTES, read_only_engine
from mishu.analytics.errors import QueryRefused
from mishu.core import Rows, Unavailable, storable

T = TypeVar("T")


@dataclass(frozen=True)
class Shape:
    """`columns` gives each one's type, and `unique` the sets of columns that name one row."""

    name: str
    schema: str | None
    columns: dict[str, str]
    unique: list[list[str]]


@dataclass(frozen=True)
class Statement:
    """In the driver's own style of parameters."""

    text: str
    parameters: dict[str, Any] = field(default_factory=dict)


class BusinessDatabase:
    def __init__(self, name: str, dictionary: Dictionary, folder: Path, zone: ZoneInfo) -> None:
        self._name = name
        self._limits = dictionary
        self._engine, self.dialect = read_only_engine(
            dictionary.url.get_secret_value(), folder, zone, dictionary.timeout
        )
        self._turns = asyncio.Semaphore(CONNECTIONS)

    async def close(self) -> None:
        await asyncio.to_thread(self._engine.dispose)

    async def use(self, work: Callable[[sa.Connection], T]) -> T:
        def use() -> T:
            try:
                with self._engine.connect() as connection:
                    return work(connection)
            except sa.exc.DBAPIError as error:
                raise Unavailable(f"The data source '{self._name}' cannot be read: {_cause(error)}") from None

        async with self._turns:
            return await asyncio.to_thread(use)

    async def shapes(self, names: Iterable[str]) -> dict[str, Shape]:
        """Of those tables that exist."""
        return await self.use(lambda connection: shapes_of(connection, names))

    async def explain(self, statement: Statement) -> None:
        await self.use(lambda connection: self._attempt(connection, statement, run=False))

    async def run(self, statement: Statement) -> Rows:
        return await self.use(lambda connection: self._attempt(connection, statement, run=True))

    def _attempt(self, connection: sa.Connection, statement: Statement, run: bool) -> Rows:
        began = time.monotonic()
        try:
            if (cost := self._cost(connection, statement)) > (self._limits.max_cost or math.inf) and run:
                raise QueryRefused(f"The query's estimated cost of {cost:,.0f} is over `max_cost`. Narrow it.")
            return self._fetch(connection, statement) if run else Rows(columns=[], rows=[])
        except sa.exc.DBAPIError as error:
            if time.monotonic() - began >= self._limits.timeout * 0.95:
                raise QueryRefused(
                    f"The query was stopped after {self._limits.timeout:g} seconds. Narrow it."
                ) from None
            if error.connection_invalidated or "database is locked" in str(error.orig):
                raise
            raise QueryRefused(f"The database refused the query: {_cause(error)}") from None
        except OverflowError:
            raise QueryRefused("A number in the query is too large for the database.") from None

    def _cost(self, connection: sa.Connection, statement: Statement) -> float:
        """PostgreSQL's estimate. The others give none that holds across versions, but still check the query."""
        prefix = {"sqlite": "EXPLAIN QUERY PLAN", "postgres": "EXPLAIN (FORMAT JSON)", "mysql": "EXPLAIN"}[self.dialect]
        plan = connection.exec_driver_sql(f"{prefix} {statement.text}", statement.parameters).all()
        return float(plan[0][0][0]["Plan"]["Total Cost"]) if self.dialect == "postgres" else 0

    def _fetch(self, connection: sa.Connection, statement: Statement) -> Rows:
        with connection.exec_driver_sql(statement.text, statement.parameters) as result:
            columns, size = [storable(name) for name in result.keys()], 0  # noqa: SIM118
            rows: list[list[Any]] = []
            for row in result:
                size += sum(len(value) if isinstance(value, str | bytes) else 8 for value in row)
                if len(rows) == self._limits.max_rows or size > MAX_BYTES:
                    return Rows(columns=columns, rows=rows, truncated=True)
                rows.append([cell(value) for value in row])
        return Rows(columns=columns, rows=rows)


def shapes_of(connection: sa.Connection, names: Iterable[str]) -> dict[str, Shape]:
    inspector, found = sa.inspect(connection), {}
    present: dict[str | None, list[str]] = {}
    for name in names:
        schema, _, own = name.rpartition(".")
        where = schema or None
        if where not in present:
            present[where] = [*inspector.get_table_names(where), *inspector.get_view_names(where)]
        alike = [one for one in present[where] if one.casefold() == own.casefold()]
        if not alike:
            continue
        own = own if own in alike else alike[0]
        with warnings.catch_warnings(action="ignore", category=sa.exc.SAWarning):  # of types that it does not know
            columns = {column["name"]: type(column["type"]).__name__ for column in inspector.get_columns(own, where)}
            keys = [inspector.get_pk_constraint(own, where), *inspector.get_unique_constraints(own, where)]
        unique = [
            list(key.get("constrained_columns") or key.get("column_names") or ()) for key in map(dict[str, Any], keys)
        ]
        found[name] = Shape(own, where, columns, [key for key in unique if key])
    return found


def _cause(error: sa.exc.DBAPIError) -> str:
    arguments = error.orig.args if error.orig else ()
    return storable(str(arguments[-1] if arguments else error.orig).split("\n")[0][:300]).rstrip(".") + "."
