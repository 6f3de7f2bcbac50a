"""Reading the partitions that an asker may read, and entries as one embedder sees them."""

from collections.abc import Collection, Sequence
from typing import Any

import sqlalchemy as sa

from mishu.search.backend import Partition
from mishu.search.values import Scope
from mishu.store.tables import entries, partitions, spare_vectors

_PARTITIONS = (
    partitions.select()
    .where(partitions.c.tenant == sa.bindparam("tenant"))
    .where(partitions.c.collection.in_(sa.bindparam("collections", expanding=True)))
    .order_by(partitions.c.id)
)
_spares = spare_vectors.c
_WITH_SPARES = entries.outerjoin(
    spare_vectors, (_spares.entry_id == entries.c.id) & (_spares.embedder == sa.bindparam("embedder"))
)


def readable_in(connection: sa.Connection, scope: Scope) -> list[Partition]:
    rows = connection.execute(_PARTITIONS, {"tenant": scope.tenant, "collections": scope.collections})
    return [
        Partition(row.id, row.version, row.size, row.length)
        for row in rows
        if row.size and (not row.readers or set(row.readers) & set(scope.roles))
    ]


def select_entries(*names: str) -> sa.Select[Any]:
    """Its parameter `embedder` says whose vectors are wanted. An entry that has none of those shows another's."""
    return sa.select(*map(_column, names or entries.c.keys())).select_from(_WITH_SPARES)


def _column(name: str) -> sa.ColumnElement[Any]:
    if name not in _spares:
        return entries.c[name]
    return sa.case((_spares.entry_id.is_(None), entries.c[name]), else_=_spares[name]).label(name)


_BY_ID = select_entries().where(entries.c.id.in_(sa.bindparam("ids", expanding=True)))


def read_entries(connection: sa.Connection, ids: Collection[int], embedder: str = "") -> Sequence[Any]:
    return connection.execute(_BY_ID, {"ids": list(ids), "embedder": embedder}).all()


def foreign(embedder: str) -> sa.ColumnElement[bool]:
    """The entries that hold another embedder's vector. Unlike `!=`, two ranges can use the index."""
    return ((entries.c.embedder > "") & (entries.c.embedder < embedder)) | (entries.c.embedder > embedder)


def lacking(embedder: str) -> sa.ColumnElement[bool]:
    spare = sa.exists().where(_spares.entry_id == entries.c.id, _spares.embedder == embedder)
    return (entries.c.embedder != embedder) & ~spare
