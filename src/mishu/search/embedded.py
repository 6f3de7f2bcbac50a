"""Search beside SQLite: an exact scan of a copy in memory, which each query first brings up to date."""

from collections.abc import Sequence

import numpy as np
import sqlalchemy as sa

from mishu.search.backend import Candidates, Partition, Query, rarest, statistics_of
from mishu.search.bm25 import Floats, Ints, Statistics
from mishu.search.copies import Copies
from mishu.search.ranking import ACROSS_LANGUAGES
from mishu.search.rows import quantise
from mishu.search.segment import Segment

_SHORTLIST = 20


class EmbeddedBackend:
    def __init__(self) -> None:
        self._copies = Copies()

    def candidates(self, connection: sa.Connection, partitions: Sequence[Partition], query: Query) -> Candidates:
        segments = self._copies.segments(connection, partitions, query.embedder)
        frequencies = sum(
            (segment.frequencies(query.terms) for segment in segments), np.zeros(len(query.terms), np.int64)
        )
        statistics = statistics_of(partitions, query.terms, frequencies)
        allowed = [(one, rows) for one in segments if len(rows := np.flatnonzero(one.having(query.tags)))]
        ids = np.concatenate([np.zeros(0, np.int64), *(segment.ids[rows] for segment, rows in allowed)])
        if not allowed or (len(ids) <= query.limit and query.tags):
            return Candidates(set(ids.tolist()), statistics)
        telling = statistics.only(rarest(statistics, len(ids)))
        keywords = np.concatenate([segment.by_keywords(telling, rows) for segment, rows in allowed])
        best = [_best(ids, keywords, query.limit, 0)]
        if query.vector is not None:
            vector = quantise(query.vector)
            meaning = np.concatenate([segment.by_vector(vector, rows) for segment, rows in allowed])
            # What is fair by both measures may be among the best by neither. Common terms count only for a shortlist.
            weight, share = query.vector_weight, (1 - query.vector_weight) / max(statistics.rarity.sum(), 1e-9)
            across = np.concatenate([segment.chinese[rows] for segment, rows in allowed]) != query.chinese
            rest = weight * meaning + np.float32((1 - weight) * ACROSS_LANGUAGES) * across
            near = np.sort(_best(ids, rest + share * keywords, _SHORTLIST * query.limit, 0))
            fused = rest[near] + share * _keywords_at(allowed, near, statistics)
            best += [near[_best(ids[near], fused, query.limit, 0)]]
            best += [_best(ids, meaning, query.limit, -1)]
        return Candidates(set(ids[np.concatenate(best)].tolist()), statistics)

    def added(self, connection: sa.Connection, partition: Partition, entries: Sequence[tuple[int, int, bytes]]) -> None:
        """The next query reads it from `entries`."""

    def embedded(self, connection: sa.Connection, partition_id: int, embedder: str, vectors: dict[int, bytes]) -> None:
        """The next query reads it from `entries`."""

    def removed(self, connection: sa.Connection, partition_id: int, terms: Sequence[bytes]) -> None:
        """The next query notices it from the partition's size."""


def _best(ids: Ints, scores: Floats, limit: int, floor: float) -> Ints:
    """The places of the highest scores above `floor`. The newest wins a tie."""
    sample = scores[:: max(1, len(scores) // (100 * limit))]  # its best give a bar that few of the rest pass
    sample = sample[sample > floor]
    bar = np.partition(sample, -limit)[-limit] if len(sample) > limit else floor
    near = np.flatnonzero(scores >= bar if bar > floor else scores > floor)
    if len(near) > limit:
        near = near[scores[near] >= np.partition(scores[near], -limit)[-limit]]
    return near[np.lexsort((ids[near], scores[near]))[-limit:]]


def _keywords_at(allowed: Sequence[tuple[Segment, Ints]], places: Ints, statistics: Statistics) -> Floats:
    scores, first = list[Floats]([np.zeros(0)]), 0
    for segment, rows in allowed:
        own = places[(places >= first) & (places < first + len(rows))] - first
        scores += [segment.by_keywords(statistics, rows[own])] if len(own) else []
        first += len(rows)
    return np.concatenate(scores)
