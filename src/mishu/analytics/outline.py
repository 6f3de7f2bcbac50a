"""A source's whole dictionary for its administrators: its terms and rules, with no address and no rows."""

from contextlib import suppress
from typing import Any

from pydantic import Field

from mishu.analytics.dictionary import Denial, Dimension, Join, Metric, Table, Template
from mishu.analytics.lineage import SETTINGS
from mishu.analytics.source import Source
from mishu.core import Unavailable, Value


class Inherited(Value):
    """The ancestors whose `roles` and whose `rows` hold for a table."""

    roles: list[str]
    rows: list[str]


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
    inherited: dict[str, Inherited] | None = Field(description="By table; null if the database is down.")
    joins: list[Join]
    metrics: dict[str, Metric]
    dimensions: dict[str, Dimension]
    templates: dict[str, Template]
    rules: list[str]
    deny: list[Denial]


async def outline_of(source: Source) -> Outline:
    types = inherited = None
    with suppress(Unavailable):
        types = {name: shape.columns for name, shape in (await source.check()).items()}
        inherited = inherited_in(source)
    said: dict[str, Any] = {name: value for name, value in source.dictionary if name in Outline.model_fields}
    return Outline(**said, name=source.name, dialect=source.database.dialect, types=types, inherited=inherited)


def inherited_in(source: Source) -> dict[str, Inherited]:
    """For the tables of a checked source that follow others."""
    assert source.lineage
    found = {}
    for name in source.dictionary.tables:
        roles, rows = ([one for one in source.lineage.origins(name, setting) if one != name] for setting in SETTINGS)
        if roles or rows:
            found[name] = Inherited(roles=roles, rows=rows)
    return found
