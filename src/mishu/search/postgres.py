"""Search inside PostgreSQL. A narrow scope is scored whole; in a wide one, two indexes first draw up a shortlist."""

import heapq
import math
from collections import Counter, deque
from collections.abc import Collection, Iterator, Sequence
from functools import reduce

import numpy as np
import sqlalchemy as sa

from mishu.search import hnsw, postings
from mishu.search.allowed import PRODUCT, Allowed, any_of, ids_of, is_chinese, sparse
from mishu.search.backend import BackendQuery, Candidates, Partition, statistics_of
from mishu.search.bm25 import Ints, Statistics, saturation, unpack
from mishu.search.postings import CHINESE_TAG
from mishu.store.postgres import array_literal, vector_literal
from mishu.store.tables import entries, entry_terms, partitions, term_counts

_FEW = 2000
_POSTINGS_PER_ROOT = 400  # a search reads this many postings, times the square root of the number of entries
_POSTINGS_PER_ROW = 150  # which it reads in the time that it takes to score one row
_NO_VECTOR = -2.0
_QUERIES_KEPT = 16

_Scored = tuple[float, float, int]
"""An entry's keyword score, its cosine and its id."""

# Every statement here has an index to go by, which stale statistics must not talk the planner out of. Nor is it to
# plan anew for each list of ids, which takes as long as reading their rows.
_BEGIN = sa.text(
    "SELECT NOT EXISTS (SELECT FROM feeds WHERE kind = 'postings'), "
    "set_config('enable_seqscan', 'off', true), set_config('jit', 'off', true), "
    "set_config('plan_cache_mode', 'force_generic_plan', true)"
)
_KEYWORDS = f"SELECT entry_id, {PRODUCT} AS score FROM entry_terms WHERE {{allowed}}"
_COSINES = (
    "SELECT entry_id, 1 - (vector <=> CAST(:vector AS halfvec)) AS score, {chinese} FROM entry_vectors "
    "WHERE {allowed} AND embedder = :embedder"
)
_BEST = "ORDER BY score DESC, entry_id DESC LIMIT :limit"
_IS_SCANNED = sa.select(partitions.c.scanned).where(partitions.c.id == sa.bindparam("id"))
# Writing a vector again would add it to the HNSW index again.
_STORE_VECTOR = sa.text(
    "INSERT INTO entry_vectors AS old (entry_id, partition_id, embedder, vector, chinese) "
    f"VALUES (:id, :partition, :embedder, CAST(:vector AS halfvec), {is_chinese(':id')}) "
    "ON CONFLICT (entry_id, embedder) DO UPDATE SET vector = excluded.vector, chinese = excluded.chinese "
    "WHERE (old.vector, old.chinese) <> (excluded.vector, excluded.chinese)"
)
_MARK_CHINESE = sa.text(
    "UPDATE entry_vectors SET chinese = true WHERE entry_id = ANY(CAST(:ids AS bigint[])) AND NOT chinese "
    f"AND {is_chinese('entry_vectors.entry_id')}"
)


class PostgresBackend:
    def __init__(self) -> None:
        self._counted: deque[tuple[list[tuple[int, int]], dict[int, int]]] = deque(maxlen=_QUERIES_KEPT)

    def candidates(self, connection: sa.Connection, partitions: Sequence[Partition], query: BackendQuery) -> Candidates:
        has_postings, ids = connection.scalar(_BEGIN), [partition.id for partition in partitions]
        counts = self._frequencies(connection, partitions, np.concatenate([query.terms, CHINESE_TAG]))
        statistics = statistics_of(partitions, query.terms, counts[:-1])
        if not all(map(len, query.tags)):
            return Candidates(set(), statistics)
        allowed = reduce(Allowed.having, query.tags, Allowed(connection, has_postings, ids, statistics.size))
        if allowed.ids is not None and allowed.size <= query.limit:
            return Candidates(set(allowed.ids.tolist()), statistics)
        if allowed.size > _FEW:
            shortlist = query.depth + math.isqrt(statistics.size) // 3
            by_keywords = _by_keywords(allowed, statistics, shortlist)
            allowed = allowed.only(np.union1d(by_keywords, _by_vector(allowed, int(counts[-1]), query)))
        languages = _scored(allowed, query, statistics)
        return Candidates({id for scored in languages for id in _unbeaten(scored, query.limit)}, statistics)

    def added(self, connection: sa.Connection, partition: Partition, entries: Sequence[tuple[int, int, bytes]]) -> None:
        if not _is_scanned(connection, partition.id):
            weighted = weigh(partition, entries)
            rows = [{"entry_id": id, "weights": sparse(terms, weights)} for id, terms, weights in weighted]
            connection.execute(entry_terms.insert().values(partition_id=partition.id), rows)
            postings.add(connection, partition.id, weighted)

    def embedded(self, connection: sa.Connection, partition_id: int, embedder: str, vectors: dict[int, bytes]) -> None:
        if not _is_scanned(connection, partition_id):
            shared = {"partition": partition_id, "embedder": embedder}
            literals = {id: vector_literal(np.frombuffer(vector, np.int8)) for id, vector in vectors.items()}
            connection.execute(_STORE_VECTOR, [{**shared, "id": id, "vector": own} for id, own in literals.items()])

    def removed(self, connection: sa.Connection, partition_id: int, entries: Sequence[tuple[int, bytes]]) -> None:
        if not _is_scanned(connection, partition_id):
            postings.remove(connection, partition_id, entries)

    def warm(self, connection: sa.Connection, partition_id: int, embedder: str) -> None:
        """The server has it in its buffers."""

    def _frequencies(self, connection: sa.Connection, partitions: Sequence[Partition], terms: Ints) -> Ints:
        """A term costs a row for each partition, and one question leads to several searches with the same terms."""
        state, known = [(partition.id, partition.version) for partition in partitions], dict[int, int]()
        for earlier, counts in self._counted.copy():
            known |= counts if earlier == state else {}
        if new := [term for term in terms.tolist() if term not in known]:
            known |= postings.frequencies(connection, [id for id, _ in state], new)
        self._counted.append((state, {term: known.get(term, 0) for term in terms.tolist()}))
        return np.array([known.get(term, 0) for term in terms.tolist()], np.int64)


def weigh(partition: Partition, entries: Sequence[tuple[int, int, bytes]]) -> list[postings.Weighted]:
    average = max(1, partition.length / partition.size)
    unpacked = ((id, length, *unpack(packed)) for id, length, packed in entries)
    return [(id, terms, saturation(counts, length, average)) for id, length, terms, counts in unpacked]


def mark_languages(connection: sa.Connection, ids: Sequence[int]) -> None:
    """For vectors that were stored without theirs."""
    connection.execute(_MARK_CHINESE, {"ids": array_literal(ids)})


def miscounted(connection: sa.Connection, partition_id: int) -> dict[int, int]:
    """What each term's count is short by. Writers keep that difference, so it can be made good later."""
    if _is_scanned(connection, partition_id):
        return {}
    short = Counter[int]()
    held = sa.select(entries.c.terms).where(entries.c.partition_id == partition_id)
    for packed in connection.scalars(held.execution_options(yield_per=1000)):
        short.update(unpack(packed)[0].tolist())
    counted = sa.select(term_counts.c.term, term_counts.c.entries).where(term_counts.c.partition_id == partition_id)
    short.subtract({row.term: row.entries for row in connection.execute(counted)})
    return {term: change for term, change in short.items() if change}


def _is_scanned(connection: sa.Connection, partition_id: int) -> bool:
    return bool(connection.scalar(_IS_SCANNED, {"id": partition_id}))


def _by_keywords(allowed: Allowed, statistics: Statistics, limit: int) -> Ints:
    """Common terms cost most and say least, so they are left out unless the others find too little."""
    order = np.argsort(statistics.frequencies)
    if not len(order := order[statistics.frequencies[order] > 0]):
        return ids_of(())
    costs = np.cumsum(statistics.frequencies[order])
    fitting = max(1, int(np.count_nonzero(costs <= _POSTINGS_PER_ROOT * math.isqrt(statistics.size))))
    for count in sorted({fitting, len(order)}):
        if not allowed.has_postings or costs[count - 1] > _POSTINGS_PER_ROW * allowed.size:
            scan = f"{_KEYWORDS} AND (weights <#> CAST(:tag AS sparsevec) < 0) = :chinese {_BEST}"
            given = {"weights": sparse(statistics.terms, statistics.rarity), "tag": any_of(CHINESE_TAG), "limit": limit}
            return np.concatenate([ids_of(allowed.select(scan, **given, chinese=one)) for one in (True, False)])
        found = postings.best(
            allowed.connection, allowed.partition_ids, statistics.only(order[:count]), allowed.ids, limit
        )
        if len(found) >= limit:
            break
    return found


def _by_vector(allowed: Allowed, chinese_entries: int, query: BackendQuery) -> Ints:
    """The nearest of each language. In the query's own, keywords may lift one that is further down."""
    if query.vector is None:
        return ids_of(())
    parts, found = allowed.by_language(chinese_entries), []
    scan = f"{_COSINES} AND {{chinese}} = :chinese {_BEST}"
    given = {"vector": vector_literal(query.vector), "embedder": query.embedder}
    for index in hnsw.indexes_of(allowed.connection, query.embedder):
        part, limit = parts[index.chinese], query.depth if index.chinese == query.chinese else query.limit
        if (ids := index.nearest(part, query.vector, query.limit, limit)) is None:
            ids = ids_of(part.select(scan, **given, chinese=index.chinese, limit=limit))
        found.append(ids)
    return np.concatenate(found)


def _scored(allowed: Allowed, query: BackendQuery, statistics: Statistics) -> Collection[list[_Scored]]:
    """The entries that have either score, in a list for each language, since ranking treats the two differently."""
    keywords, languages = dict[int, float](), {True: list[_Scored](), False: list[_Scored]()}
    if statistics.frequencies.any():
        weights = sparse(query.terms, statistics.rarity)
        keywords = {id: score for id, score in allowed.select(_KEYWORDS, weights=weights) if score}
    if query.vector is not None:
        for id, cosine, chinese in allowed.select(
            _COSINES, vector=vector_literal(query.vector), embedder=query.embedder
        ):
            languages[chinese].append((keywords.pop(id, 0), _NO_VECTOR if math.isnan(cosine) else cosine, id))
    languages[query.chinese] += [(score, _NO_VECTOR, id) for id, score in keywords.items()]
    return languages.values()


def _unbeaten(scored: Sequence[_Scored], limit: int) -> Iterator[int]:
    """Those that fewer than `limit` others beat by both measures, and so the best by any mixture of the two."""
    nearest: list[float] = []
    for _, cosine, id in sorted(scored, reverse=True):
        if len(nearest) < limit:
            heapq.heappush(nearest, cosine)
            yield id
        elif cosine > nearest[0]:
            heapq.heapreplace(nearest, cosine)
            yield id
