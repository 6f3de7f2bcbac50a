"""Search inside PostgreSQL: BM25 as a product of sparse vectors, and an exact scan of the allowed dense ones."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import sqlalchemy as sa

from mishu.search.backend import BackendQuery, Candidates, Partition, rarest, statistics_of
from mishu.search.bm25 import Floats, Ints, saturation, unpack
from mishu.store.tables import TERM_SPACE, entry_terms, entry_vectors

_FREQUENCIES = sa.text(
    "SELECT term, sum(entries) FROM term_counts WHERE partition_id = ANY(:partitions) AND term = ANY(:terms) GROUP BY 1"
)
# The planner takes `&&` for cheap, but on a row it compares each term with each. In the GIN index it costs little, so
# the partition is a term too, under its negative id, and the planner is left no other way.
_BY_INDEX = sa.text("SET LOCAL enable_seqscan = off")
_ALLOWED = "terms && CAST(:marks AS integer[]) {tagged}"
_FEW = 2000
_BY_KEYWORDS = (
    "SELECT entry_id FROM entry_terms WHERE {among} "
    "ORDER BY weights <#> CAST(:weights AS sparsevec), entry_id DESC LIMIT :limit"
)
_BY_VECTOR = (
    "SELECT entry_id FROM entry_vectors WHERE {among} AND embedder = :embedder "
    "ORDER BY vector <=> CAST(:vector AS halfvec), entry_id DESC LIMIT :limit"
)
_COUNT = sa.text(
    "INSERT INTO term_counts SELECT :partition, * FROM unnest(CAST(:terms AS integer[]), CAST(:changes AS integer[])) "
    "ON CONFLICT (partition_id, term) DO UPDATE SET entries = term_counts.entries + excluded.entries"
)
_FORGET = sa.text("DELETE FROM term_counts WHERE partition_id = :partition AND term = ANY(:terms) AND entries = 0")
_MISCOUNTED = sa.text(
    "SELECT term, CAST(sum(n) AS integer) AS short FROM ("
    "SELECT unnest(terms) AS term, 1 AS n FROM entry_terms WHERE partition_id = :partition "
    "UNION ALL SELECT term, -entries FROM term_counts WHERE partition_id = :partition"
    ") AS counted WHERE term > 0 GROUP BY term HAVING sum(n) <> 0"
)


class PostgresBackend:
    def candidates(self, connection: sa.Connection, partitions: Sequence[Partition], query: BackendQuery) -> Candidates:
        scope = {"partitions": [partition.id for partition in partitions], "limit": query.depth}
        terms = query.terms.tolist()
        counted = {term: count for term, count in connection.execute(_FREQUENCIES, {**scope, "terms": terms})}  # noqa: C416
        statistics = statistics_of(
            partitions, query.terms, np.array([counted.get(term, 0) for term in terms], np.int64)
        )
        if not all(map(len, query.tags)):
            return Candidates(set(), statistics)
        connection.execute(_BY_INDEX)
        scope |= {"marks": [-partition.id for partition in partitions]}
        scope |= {f"tags{at}": group.tolist() for at, group in enumerate(query.tags)}
        tagged = " ".join(f"AND terms && CAST(:tags{at} AS integer[])" for at in range(len(query.tags)))
        allowed, size = _ALLOWED.format(tagged=tagged), statistics.size
        with_terms, with_vector = f"{allowed} AND terms && CAST(:terms AS integer[])", "partition_id = ANY(:partitions)"
        if tagged:
            passing = f"SELECT entry_id FROM entry_terms WHERE {allowed}"
            few = connection.scalars(sa.text(f"{passing} LIMIT {_FEW + 1}"), scope).all()
            if len(few) <= query.limit:
                return Candidates(set(few), statistics)
            size, with_vector = len(few), f"entry_id IN ({passing})"
            if size <= _FEW:
                scope["few"] = few
                with_terms = with_vector = "entry_id = ANY(CAST(:few AS bigint[]))"
        ids: set[int] = set()
        if counted:
            chosen = {
                "terms": query.terms[rarest(statistics, size)].tolist(),
                "weights": _sparse(query.terms, statistics.rarity),
            }
            ids.update(connection.scalars(sa.text(_BY_KEYWORDS.format(among=with_terms)), scope | chosen))
        if query.vector is not None:
            chosen = {"embedder": query.embedder, "vector": str(query.vector.tolist())}
            ids.update(connection.scalars(sa.text(_BY_VECTOR.format(among=with_vector)), scope | chosen))
        return Candidates(ids, statistics)

    def added(self, connection: sa.Connection, partition: Partition, entries: Sequence[tuple[int, int, bytes]]) -> None:
        weigh(connection, partition, entries)
        count(connection, partition.id, [packed for _, _, packed in entries], 1)

    def embedded(self, connection: sa.Connection, partition_id: int, embedder: str, vectors: dict[int, bytes]) -> None:
        own = entry_vectors.c.entry_id.in_(list(vectors)) & (entry_vectors.c.embedder == embedder)
        connection.execute(entry_vectors.delete().where(own))
        shared = {"partition_id": partition_id, "embedder": embedder}
        rows = [
            {**shared, "entry_id": id, "vector": str(np.frombuffer(vector, np.int8).tolist())}
            for id, vector in vectors.items()
        ]
        connection.execute(entry_vectors.insert(), rows)

    def removed(self, connection: sa.Connection, partition_id: int, terms: Sequence[bytes]) -> None:
        connection.execute(_FORGET, {"partition": partition_id, "terms": count(connection, partition_id, terms, -1)})

    def warm(self, connection: sa.Connection, partition_id: int, embedder: str) -> None:
        """The server has it in its buffers."""


def weigh(connection: sa.Connection, partition: Partition, entries: Sequence[tuple[int, int, bytes]]) -> None:
    rows = []
    for id, length, packed in entries:
        terms, counts = unpack(packed)
        weights = _sparse(terms, saturation(counts, length, max(1, partition.length / partition.size)))
        marked = [*terms.tolist(), -partition.id]
        rows.append({"entry_id": id, "partition_id": partition.id, "terms": marked, "weights": weights})
    connection.execute(entry_terms.insert(), rows)


def miscounted(connection: sa.Connection, partition_id: int) -> dict[int, int]:
    """What each term's count is short by. Writers keep that difference, so it can be made good later."""
    return {row.term: row.short for row in connection.execute(_MISCOUNTED, {"partition": partition_id})}


def recount(connection: sa.Connection, partition_id: int, changes: dict[int, int]) -> None:
    connection.execute(_COUNT, {"partition": partition_id, "terms": list(changes), "changes": list(changes.values())})
    connection.execute(_FORGET, {"partition": partition_id, "terms": list(changes)})


def count(connection: sa.Connection, partition_id: int, packed: Sequence[bytes], sign: int) -> list[int]:
    counts = Counter(term for own in packed for term in unpack(own)[0].tolist())
    changes = [sign * count for count in counts.values()]
    connection.execute(_COUNT, {"partition": partition_id, "terms": list(counts), "changes": changes})
    return list(counts)


def _sparse(terms: Ints, weights: Floats) -> str:
    pairs = ",".join(f"{term}:{weight:.4g}" for term, weight in zip(terms.tolist(), weights.tolist(), strict=True))
    return f"{{{pairs}}}/{TERM_SPACE}"
