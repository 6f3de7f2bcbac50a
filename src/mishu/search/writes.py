"""Changes to the index. They run inside the transaction that changes what is indexed."""

import hashlib
import json
import re
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, replace

import numpy as np
import sqlalchemy as sa
from pydantic import JsonValue

from mishu.models import Embedder, Vectors
from mishu.search import bm25, feeds
from mishu.search.backend import Backend, Partition, lacking
from mishu.search.types import Passage
from mishu.store import batches, by, insert_new
from mishu.store.tables import entries, partitions, spare_vectors
from mishu.text import estimate_tokens, is_mostly_chinese, pieces, terms

# Token estimates run high, and embedders' vocabularies are large, so this many estimated tokens fit in one of theirs.
_ESTIMATE_MARGIN = 1.25
_WORD = re.compile(r"[A-Za-z]{2}|[^\W\d_A-Za-z]")
# A tag that lets a scan, which has no text, know an entry's language.
CHINESE = "\tchinese"


@dataclass(frozen=True)
class Embedding:
    """One vector blurs the sentences of a passage, so each window of it has its own. `vector` is their mean."""

    embedder: str = ""
    vector: bytes | None = None
    windows: bytes | None = None


@dataclass(frozen=True)
class Row:
    passage: Passage
    terms: bytes
    length: int
    embedding: Embedding = Embedding()

    def owned_by(self, owner: str, **details: JsonValue) -> "Row":
        """Adds what is known only inside the transaction."""
        known = {"owner": owner, "details": {**self.passage.details, **details}}
        return replace(self, passage=self.passage.model_copy(update=known))

    def tagged(self, tags: Sequence[str]) -> "Row":
        """Tags are terms that no text can hold. They add nothing to its length."""
        numbers = tag_numbers([*tags, *[CHINESE] * is_mostly_chinese(self.passage.text)])
        return replace(self.owned_by(self.passage.owner, tags=list(tags)), terms=bm25.with_terms(self.terms, numbers))


def tag_numbers(tags: Sequence[str]) -> bm25.Ints:
    return bm25.term_numbers(f"\t{tag}" for tag in tags)


def row_of(passage: Passage) -> Row:
    found = terms(f"{passage.heading}\n{passage.text}")
    return Row(passage, bm25.pack(found), len(found))


def quantise(vectors: Vectors) -> np.ndarray:
    """Each vector is scaled on its own, which cosines do not notice."""
    peak = np.maximum(np.abs(vectors).max(axis=-1, keepdims=True), 1e-9)
    quantised: np.ndarray = np.rint(vectors * 127 / peak).astype(np.int8)
    return quantised


def unit_vectors(quantised: np.ndarray) -> Vectors:
    vectors = quantised.astype(np.float32)
    vectors /= np.maximum(np.sqrt(np.einsum("ij,ij->i", vectors, vectors)), 1e-9)[:, None]
    return vectors


def read_vectors(stored: bytes, width: int) -> Vectors:
    """As unit vectors, a row for each."""
    return unit_vectors(np.frombuffer(stored, np.int8).reshape(-1, width))


def cosines(stored: bytes, query: Vectors) -> Vectors:
    return read_vectors(stored, len(query)) @ query


async def embed(embedder: Embedder, passages: Sequence[tuple[str, str]]) -> list[Embedding]:
    """Takes headings and texts."""
    windows = [_windows(heading, text, int(embedder.window_tokens * _ESTIMATE_MARGIN)) for heading, text in passages]
    vectors = await embedder.passages([window for own in windows for window in own])
    identity = await embedder.identity()
    return [
        Embedding(identity, quantise(own.mean(axis=0)).tobytes(), quantise(own).tobytes() if len(own) > 1 else None)
        for own in np.split(vectors, np.cumsum([len(own) for own in windows])[:-1])
    ]


def _windows(heading: str, text: str, size: int) -> list[str]:
    if not _WORD.search(heading.partition(" > ")[0]):  # a file's name such as "2026-03-a" would only blur the meaning
        heading = heading.partition(" > ")[2]
    while estimate_tokens(heading) > size // 4:  # the nearest heading comes last, and says most
        heading = heading.partition(" > ")[2] or heading[: len(heading) * 3 // 4]
    spans = pieces(text, size - estimate_tokens(heading)) or [(0, len(text))]
    return [f"{heading}\n{text[start:end]}".strip() for start, end in spans]


_FIND: sa.Select[int] = sa.select(partitions.c.id).where(by(partitions, "digest"))
_ADD = entries.insert().returning(entries.c.id)
_ADD_IN_ORDER = entries.insert().returning(entries.c.id, sort_by_parameter_order=True)
_OWNED = entries.c.owner.in_(sa.bindparam("owners", expanding=True))
_HOLDING = sa.select(entries.c.partition_id).where(_OWNED).distinct()
_REMOVE = entries.delete().where(by(entries, "partition_id")).returning(entries.c.id, entries.c.length, entries.c.terms)
_CHANGE = (
    partitions.update()
    .where(by(partitions, "id"))
    .values(
        version=partitions.c.version + 1,
        size=partitions.c.size + sa.bindparam("more"),
        length=partitions.c.length + sa.bindparam("longer"),
    )
    .returning(partitions.c.id, partitions.c.version, partitions.c.size, partitions.c.length)
)


def add(
    connection: sa.Connection,
    backend: Backend,
    tenant: str,
    collection: str,
    readers: list[str],
    rows: Sequence[Row],
    scanned: bool,
) -> None:
    digest = hashlib.sha256(json.dumps([tenant, collection, readers]).encode()).hexdigest()
    if not (partition_id := connection.scalar(_FIND, {"_digest": digest})):
        empty = {"digest": digest, "version": 0, "size": 0, "length": 0, "scanned": scanned}
        connection.execute(
            insert_new(connection, partitions),
            {"tenant": tenant, "collection": collection, "readers": readers, **empty},
        )
        partition_id = connection.execute(_FIND, {"_digest": digest}).scalar_one()
    add_to(connection, backend, partition_id, rows)


def add_to(connection: sa.Connection, backend: Backend, partition_id: int, rows: Sequence[Row]) -> None:
    partition = change(connection, partition_id, len(rows), sum(row.length for row in rows))
    place = {"partition_id": partition.id, "version": partition.version}
    new = [
        {**place, **vars(row.passage), **vars(row.embedding), "terms": row.terms, "length": row.length} for row in rows
    ]
    # SQLite numbers rows in their order. Asked to return them so, it would be sent a statement for each.
    is_sqlite = connection.dialect.name == "sqlite"
    ids = sorted(connection.scalars(_ADD, new)) if is_sqlite else connection.scalars(_ADD_IN_ORDER, new).all()
    stored = dict(zip(ids, rows, strict=True))
    backend.added(connection, partition, [(id, row.length, row.terms) for id, row in stored.items()])
    followers = feeds.every(connection)
    feeds.log(connection, [feed for feed in followers if feed.kind == "keywords"], partition.id, ids)
    for embedder in {row.embedding.embedder for row in rows} - {""}:
        vectors = {id: row.embedding.vector or b"" for id, row in stored.items() if row.embedding.embedder == embedder}
        backend.embedded(connection, partition.id, embedder, vectors)
        _log_vectors(connection, followers, partition.id, embedder, vectors, first=vectors)


def remove(connection: sa.Connection, backend: Backend, owners: Collection[str], spare: int | None = None) -> None:
    """From every partition but `spare`."""
    for batch in batches(owners):
        for partition_id in sorted(set(connection.scalars(_HOLDING, {"owners": batch})) - {spare}):
            remove_from(connection, backend, partition_id, entries.c.owner.in_(batch))


def remove_from(connection: sa.Connection, backend: Backend, partition_id: int, which: sa.ColumnElement[bool]) -> None:
    change(connection, partition_id)  # writers lock a partition before its entries, or they could deadlock
    gone = connection.execute(_REMOVE.where(which), {"_partition_id": partition_id}).all()
    change(connection, partition_id, -len(gone), -sum(entry.length for entry in gone))
    backend.removed(connection, partition_id, [(entry.id, entry.terms) for entry in gone])
    engines = [feed for feed in feeds.every(connection) if feed.place]
    feeds.log(connection, engines, partition_id, [entry.id for entry in gone])


def set_vectors(connection: sa.Connection, backend: Backend, embeddings: dict[int, dict[int, Embedding]]) -> None:
    """Takes one embedder's embeddings by partition and entry. An entry that was deleted meanwhile stays deleted."""
    for partition_id, own in sorted(embeddings.items()):
        version, embedder = change(connection, partition_id).version, own[min(own)].embedder
        held = sa.select(entries.c.id, entries.c.embedder).where(entries.c.id.in_(own), lacking(embedder))
        rows = connection.execute(held).all()
        if first := [{"entry": row.id, **asdict(own[row.id])} for row in rows if not row.embedder]:
            connection.execute(
                entries.update().where(entries.c.id == sa.bindparam("entry")).values(version=version), first
            )
        if spares := [{"entry_id": row.id, **asdict(own[row.id])} for row in rows if row.embedder]:
            connection.execute(spare_vectors.insert(), spares)
            changed = entries.c.id.in_([spare["entry_id"] for spare in spares])
            connection.execute(entries.update().where(changed).values(version=version))
        if vectors := {row.id: own[row.id].vector or b"" for row in rows}:
            backend.embedded(connection, partition_id, embedder, vectors)
            bare = [row.id for row in rows if not row.embedder]
            _log_vectors(connection, feeds.every(connection), partition_id, embedder, vectors, first=bare)


def _log_vectors(
    connection: sa.Connection,
    followers: Sequence[feeds.Feed],
    partition_id: int,
    embedder: str,
    ids: Collection[int],
    first: Collection[int],
) -> None:
    """An entry's `first` vector takes it out of the queue that all embedders share, so the others are told."""
    engines = [feed for feed in followers if feed.kind == "vectors" and feed.embedder == embedder]
    others = [feed for feed in followers if feed.kind == "embedder" and feed.embedder != embedder]
    feeds.log(connection, engines, partition_id, ids)
    feeds.log(connection, others, partition_id, first)


def change(connection: sa.Connection, partition_id: int, size: int = 0, length: int = 0) -> Partition:
    """Also keeps other writers out of the partition, until the transaction ends."""
    return Partition(*connection.execute(_CHANGE, {"_id": partition_id, "more": size, "longer": length}).one())
