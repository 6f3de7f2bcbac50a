"""Metadata filters. Each value is a tag in the index, so a filter applies before ranking."""

import json
import operator
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from mishu.core import InvalidInput, storable
from mishu.store.tables import document_tags

PINNED = "\tpinned"
_RANGES = {"gt": operator.gt, "gte": operator.ge, "lt": operator.lt, "lte": operator.le}


def pairs(metadata: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    for key, values in metadata.items():
        for value in values if isinstance(values, list) else [values]:
            whole = isinstance(value, float) and value.is_integer()
            yield key, json.dumps(int(value) if whole else value, ensure_ascii=False)


def tags(metadata: Mapping[str, Any]) -> list[str]:
    return [f"{key}\t{value}" for key, value in pairs(metadata)]


def clauses(connection: sa.Connection, tenant: str, kbs: Sequence[str], filter: Mapping[str, Any]) -> list[list[str]]:
    """A passage must have one tag of each clause. A condition is a value, a list of them, or bounds."""
    found = []
    for key, condition in filter.items():
        c, shown = document_tags.c, storable(key[:80])
        used = sa.select(c.value).where(c.tenant == tenant, c.kb.in_(kbs), c.key == storable(key))
        if key != "document" and connection.scalar(used.limit(1)) is None:
            raise InvalidInput(
                f"filter: unknown key '{shown}'. Use `document`, or a key of some document's `metadata`."
            )
        if isinstance(condition, dict):
            if not condition or condition.keys() - _RANGES.keys() or key == "document":
                raise InvalidInput(f"filter.{shown}: give a value, a list, or bounds named {', '.join(_RANGES)}.")
            condition = [
                value for value in map(json.loads, connection.scalars(used.distinct())) if _within(value, condition)
            ]
        found.append(list(map(storable, tags({key: condition}))))
    return found


def _within(value: Any, bounds: Mapping[str, Any]) -> bool:
    try:
        return all(_RANGES[name](value, bound) for name, bound in bounds.items())
    except TypeError:  # text and numbers do not compare
        return False
