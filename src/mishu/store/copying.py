"""Copying Mishu's tables from SQLite to PostgreSQL, a row at a time, and proving the copy."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from mishu.core import Conflict, InvalidInput, Unavailable
from mishu.store.columns import json_text
from mishu.store.tables import metadata, postgres_metadata

# Few, since one row may hold a whole document.
_ROWS = 100
_NEW_DATABASE = "Nothing was copied. Give a new database: `CREATE DATABASE mishu`."


@dataclass
class Tally:
    """The digest is a sum, so it does not depend on the order in which a database gives its rows."""

    rows: int = 0
    digest: int = 0

    def add(self, row: list[Any]) -> None:
        shown = [value.isoformat() if isinstance(value, datetime) else value for value in row]
        self.rows += 1
        self.digest = (self.digest + int.from_bytes(hashlib.sha256(ascii(shown).encode()).digest())) % 2**256


def require_empty(target: sa.Connection) -> None:
    """Mishu's own tables may be there, if they have no rows. A cluster's queue holds nothing that counts."""
    ours = {**metadata.tables, **postgres_metadata.tables}
    for name in sorted(sa.inspect(target).get_table_names()):
        if name in ours:
            if target.scalar(sa.select(sa.literal(1)).select_from(ours[name]).limit(1)):
                raise Conflict(f"The target is not empty: Mishu has used it, and `{name}` has rows. {_NEW_DATABASE}")
        elif name != "mishu_version" and not name.startswith("procrastinate_"):
            raise Conflict(f"The target is not empty: it has the table `{name}`, which is not Mishu's. {_NEW_DATABASE}")


def claim(target: sa.Connection) -> None:
    """Keep every other writer out of an empty target, until the transaction ends."""
    target.exec_driver_sql("SET LOCAL statement_timeout = 0")
    target.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
    target.exec_driver_sql("SET LOCAL extra_float_digits = 3")
    names = ", ".join(map(target.dialect.identifier_preparer.format_table, metadata.sorted_tables))
    target.exec_driver_sql(f"LOCK TABLE {names} IN EXCLUSIVE MODE")
    require_empty(target)


def count_rows(connection: sa.Connection, table: sa.Table) -> int:
    return connection.execute(sa.select(sa.func.count()).select_from(table)).scalar_one()


def copy_table(source: sa.Connection, target: sa.Connection, table: sa.Table, advance: Callable[[int], None]) -> Tally:
    import psycopg

    names, tally = target.dialect.identifier_preparer, Tally()
    statement = f"COPY {names.format_table(table)} ({', '.join(map(names.format_column, table.c))}) FROM STDIN"
    try:
        with target.connection.cursor() as cursor, cursor.copy(statement) as copy:  # type: ignore[attr-defined]
            for row in _rows(source, table, advance):
                copy.write_row(row)
                tally.add(row)
    except psycopg.Error as error:
        # The first line only: the others quote the row.
        kind = Unavailable if isinstance(error, psycopg.OperationalError) else InvalidInput
        cause = str(error).partition("\n")[0][:200]
        raise kind(f"PostgreSQL refused row {tally.rows + 1:,} or an earlier one of `{table.name}`: {cause}.") from None
    _continue_sequence(source, target, table)
    return tally


def verify(target: sa.Connection, table: sa.Table, expected: Tally, advance: Callable[[int], None]) -> None:
    found = Tally()
    for row in _rows(target, table, advance):
        found.add(row)
    if found != expected:
        how = "their content differs" if found.rows == expected.rows else f"the target has {found.rows:,}"
        raise Conflict(f"`{table.name}` has {expected.rows:,} rows in the source, and {how}. Nothing was kept.")


def _rows(connection: sa.Connection, table: sa.Table, advance: Callable[[int], None]) -> Iterator[list[Any]]:
    """JSON stays text, since parsing it would make its `null` the same as SQL's."""
    as_text = sa.type_coerce if connection.dialect.name == "sqlite" else sa.cast
    is_json = [isinstance(column.type, sa.JSON) for column in table.c]
    columns = [as_text(column, sa.Text) if text else column for column, text in zip(table.c, is_json, strict=True)]
    with connection.execute(sa.select(*columns).execution_options(yield_per=_ROWS)) as result:
        for rows in result.partitions():
            for row in rows:
                yield [
                    json_text(value) if text and value is not None else value
                    for value, text in zip(row, is_json, strict=True)
                ]
            advance(len(rows))


def _continue_sequence(source: sa.Connection, target: sa.Connection, table: sa.Table) -> None:
    """From the last id ever given, not the last that remains: an erased row's id is remembered as erased."""
    if (column := table.autoincrement_column) is None:
        return
    given = source.scalar(sa.text("SELECT seq FROM sqlite_sequence WHERE name = :name"), {"name": table.name})
    if last := max(given or 0, source.scalar(sa.select(sa.func.max(column))) or 0):
        target.execute(sa.select(sa.func.setval(sa.func.pg_get_serial_sequence(table.name, column.name), last)))
