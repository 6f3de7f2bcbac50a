"""A source's whole dictionary for its administrators: its terms and rules, with no address and no rows."""

from contextlib import suppress
from typing import Any

from pydantic import Field

from mishu.analytics.dictionary import Denial, Dimension, Join, Metric, Table, Template
from mishu.analytics.source import Source
from mishu.core import Unavailable, Value


class Outline(Value):
    name: str
    label: str | None
    description: str
    dialect: str
    roles: list[str]
    max_rows: int
    model_sql: bool
    tables: dict[str, Table]
    types: dict[str, dict[str, str]] | None = Field(description="By table and column; null if the database is down.")
    joins: list[Join]
    metrics: dict[str, Metric]
    dimensions: dict[str, Dimension]
    templates: dict[str, Template]
    rules: list[str]
    deny: list[Denial]


async def outline_of(source: Source) -> Outline:
    types = None
    with suppress(Unavailable):
        types = {name: shape.columns for name, shape in (await source.check()).items()}
    said: dict[str, Any] = {name: value for name, value in source.dictionary if name in Outline.model_fields}
    return Outline(**said, name=source.name, dialect=source.database.dialect, types=types)
