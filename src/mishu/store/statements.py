"""Statements whose SQL differs between the databases."""

import hashlib
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice
from typing import Any, TypeVar

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

T = TypeVar("T")

_LOCK = sa.select(sa.func.pg_advisory_xact_lock(sa.bindparam("number", type_=sa.BigInteger)))


def insert_new(connection: sa.Connection, table: sa.Table) -> sa.Insert:
    """An insert that skips rows whose key exists."""
    return _insert_new(connection.dialect.name, table)


@cache
def _insert_new(dialect: str, table: sa.Table) -> sa.Insert:
    if dialect == "sqlite":
        return sqlite.insert(table).on_conflict_do_nothing()
    return postgresql.insert(table).on_conflict_do_nothing()


def by(table: sa.Table, *names: str) -> sa.ColumnElement[bool]:
    """Each column equals the parameter of its name, with `_` before it since an update keeps the bare names.

    Building a statement costs more than running it, so those on a request's path are built once.
    """
    return sa.and_(*(table.c[name] == sa.bindparam(f"_{name}") for name in names))


def lock(connection: sa.Connection, *name: str) -> None:
    """Keep out other writers that take the same name until this transaction ends. SQLite has one writer anyway."""
    if connection.dialect.name != "sqlite":
        connection.execute(_LOCK, {"number": lock_number(*name)})


def lock_number(*name: str) -> int:
    return int.from_bytes(hashlib.sha256("\n".join(name).encode()).digest()[:8], "big", signed=True)


def contains(column: sa.ColumnElement[Any], text: str) -> sa.ColumnElement[bool]:
    """Whether a text or JSON column holds `text`, whatever its letter case."""
    return sa.cast(column, sa.Text).icontains(text, autoescape=True)


def batches(items: Iterable[T], size: int = 5000) -> Iterator[list[T]]:
    """Lists short enough for `IN (...)`."""
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch
