"""Column types that behave the same on both databases."""

import json
import zlib
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy.types import TypeDecorator, UserDefinedType

# Text stays unescaped so that a search for something to erase finds it.
to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode

# Only a plain INTEGER key counts up by itself in SQLite, and it is 64 bits wide there.
Serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
Json = sa.JSON(none_as_null=True)

_WORTH_COMPRESSING = 256


class _CompressedJson(TypeDecorator[Any]):
    """A longer value is stored as a blob, which SQLite takes in a column of any type."""

    impl = Json
    cache_ok = True

    def bind_processor(self, dialect: sa.Dialect) -> Callable[[Any], str | bytes | None]:
        def process(value: Any) -> str | bytes | None:
            if value is None:
                return None
            text = to_json(value)
            return text if len(text) < _WORTH_COMPRESSING else zlib.compress(text.encode())

        return process

    def result_processor(self, dialect: sa.Dialect, coltype: object) -> Callable[[Any], Any]:
        return lambda value: value and json.loads(json_text(value))


def json_text(stored: str | bytes | float) -> str:
    """From what SQLite holds in a JSON column. It keeps JSON that is just a number as a number."""
    if isinstance(stored, bytes):
        return zlib.decompress(stored).decode()
    return stored if isinstance(stored, str) else json.dumps(stored)


# For values that repeat themselves, and that no query looks into. PostgreSQL compresses long ones by itself.
OpaqueJson = Json.with_variant(_CompressedJson(), "sqlite")


class UtcDateTime(TypeDecorator[datetime]):
    """An aware time, stored and returned in UTC."""

    impl = sa.DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and (value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC))


class Native(UserDefinedType[str]):
    """A pgvector type, written in its text form."""

    cache_ok = True

    def __init__(self, name: str) -> None:
        self.name = name

    def get_col_spec(self, **_: Any) -> str:
        return self.name
