"""Statements whose SQL differs between the databases."""

import hashlib
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, TypeVar

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

T = TypeVar("T")


def insert_new(connection: sa.Connection, table: sa.Table) -> sa.Insert:
    """An insert that skips rows whose key exists."""
    if connection.dialect.name == "sqlite":
        return sqlite.insert(table).on_conflict_do_nothing()
    return postgresql.insert(table).on_conflict_do_nothing()


def lock(connection: sa.Connection, *name: str) -> None:
    """Keep out other writers that take the same name until this transaction ends. SQLite has one writer anyway."""
    if connection.dialect.name != "sqlite":
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(lock_number(*name))))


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
