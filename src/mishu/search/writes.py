"""Changes to the index. They run inside the transaction that changes what is indexed."""

import hashlib
import json
from collections.abc import Collection, Sequence
from dataclasses import asdict

import sqlalchemy as sa

from mishu.search.backend import Backend, Partition
from mishu.search.rows import Embedding, Row
from mishu.store import batches, insert_new
from mishu.store.tables import entries, partitions


def add(
    connection: sa.Connection, backend: Backend, tenant: str, collection: str, readers: list[str], rows: Sequence[Row]
) -> None:
    digest = hashlib.sha256(json.dumps([tenant, collection, readers]).encode()).hexdigest()
    find = sa.select(partitions.c.id).where(partitions.c.digest == digest)
    if not connection.scalar(find):
        empty = {"digest": digest, "version": 0, "size": 0, "length": 0}
        connection.execute(
            insert_new(connection, partitions),
            {"tenant": tenant, "collection": collection, "readers": readers, **empty},
        )
    partition = _change(connection, connection.execute(find).scalar_one(), len(rows), sum(row.length for row in rows))
    place = {"partition_id": partition.id, "version": partition.version}
    ids = connection.scalars(
        entries.insert().returning(entries.c.id, sort_by_parameter_order=True),
        [
            {**place, **row.passage.model_dump(), **asdict(row.embedding), "terms": row.terms, "length": row.length}
            for row in rows
        ],
    ).all()
    stored = dict(zip(ids, rows, strict=True))
    backend.added(connection, partition, [(id, row.length, row.terms) for id, row in stored.items()])
    for embedder in {row.embedding.embedder for row in rows} - {""}:
        vectors = {id: row.embedding.vector or b"" for id, row in stored.items() if row.embedding.embedder == embedder}
        backend.embedded(connection, partition.id, embedder, vectors)


def remove(connection: sa.Connection, backend: Backend, owners: Collection[str]) -> None:
    for batch in batches(owners):
        owned = entries.c.owner.in_(batch)
        for partition_id in sorted(connection.scalars(sa.select(entries.c.partition_id).where(owned).distinct())):
            _change(connection, partition_id)  # writers lock a partition before its entries, or they could deadlock
            delete = entries.delete().where(owned, entries.c.partition_id == partition_id)
            gone = connection.execute(delete.returning(entries.c.length, entries.c.terms)).all()
            _change(connection, partition_id, -len(gone), -sum(entry.length for entry in gone))
            backend.removed(connection, partition_id, [entry.terms for entry in gone])


def set_vectors(connection: sa.Connection, backend: Backend, embeddings: dict[int, dict[int, Embedding]]) -> None:
    """Takes embeddings by partition and entry. An entry that has been deleted meanwhile stays deleted."""
    for partition_id, own in sorted(embeddings.items()):
        version = _change(connection, partition_id).version
        vectors = {}
        for id, embedding in own.items():
            update = entries.update().where(entries.c.id == id).values(version=version, **asdict(embedding))
            if connection.execute(update).rowcount and embedding.vector:
                vectors[id] = embedding.vector
        if vectors:
            backend.embedded(connection, partition_id, own[min(vectors)].embedder, vectors)


def _change(connection: sa.Connection, partition_id: int, size: int = 0, length: int = 0) -> Partition:
    columns = partitions.c
    changed = connection.execute(
        partitions.update()
        .where(columns.id == partition_id)
        .values(version=columns.version + 1, size=columns.size + size, length=columns.length + length)
        .returning(columns.id, columns.version, columns.size, columns.length)
    )
    return Partition(*changed.one())
