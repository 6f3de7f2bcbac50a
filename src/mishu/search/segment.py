"""Postings and vectors of some entries, as arrays in memory."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import simsimd

from mishu.models import Vectors
from mishu.search.backend import Partition, statistics_of
from mishu.search.bm25 import B_MESSAGES, Floats, Ints, Statistics, saturation, unpack
from mishu.search.writes import CHINESE, quantise, tag_numbers, unit_vectors

MAX_ROWS = 2**16  # so that a posting's row number takes two bytes
_COMMON = 0.7
_FEW = 10  # the mean of fewer entries than this says more of them than of what is common

# Read as one number, postings sort in place by term and then by row.
_POSTING = np.dtype([("count", "<u2"), ("row", "<u2"), ("term", "<u4")])

Describe = Callable[[str, dict[str, Any]], Sequence[float]]
"""From an entry's owner and details to the numbers that are kept in memory beside it."""


class Segment:
    """Only `alive` ever changes. A segment without an embedder has vectors of width 0."""

    def __init__(self, ids: Ints, lengths: Ints, vectors: np.ndarray, traits: Floats, postings: Ints) -> None:
        self.traits = traits
        self.ids = ids
        self.alive = np.ones(len(ids), bool)
        self.lengths = lengths
        self._vectors = vectors
        self._has_vector = np.asarray(vectors.any(axis=1))
        postings.sort()
        fields = postings.view(_POSTING)
        starts = np.flatnonzero(fields["term"][1:] != fields["term"][:-1]) + 1
        starts = np.concatenate([[0], starts])[: len(postings)].astype(np.int64)
        self._terms, self._starts = fields["term"][starts], np.append(starts, len(postings))
        self._rows, self._counts = fields["row"].copy(), fields["count"].astype(np.uint8)
        self.chinese = self.having([tag_numbers([CHINESE])])

    @classmethod
    def of(cls, entries: Sequence[Any], embedder: str, width: int, describe: Describe | None) -> "Segment":
        vectors = np.zeros((len(entries), width), np.int8)
        for row, entry in enumerate(entries):
            if width and entry.embedder == embedder:
                vectors[row] = np.frombuffer(entry.vector, np.int8)
        terms, counts = zip(*(unpack(entry.terms) for entry in entries), strict=True)
        rows = np.repeat(np.arange(len(entries), dtype=np.uint16), [len(own) for own in terms])
        postings = np.empty(len(rows), _POSTING)
        postings["term"], postings["row"], postings["count"] = np.concatenate(terms), rows, np.concatenate(counts)
        ids, lengths = np.array([(entry.id, entry.length) for entry in entries], np.int64).T
        traits = np.array([describe(entry.owner, entry.details) if describe else () for entry in entries], np.float64)
        return cls(ids, lengths, vectors, traits, postings.view("<u8"))

    @classmethod
    def merge(cls, *segments: "Segment") -> "Segment":
        """One segment of the rows that are alive."""
        kept = [old.alive[old._rows] for old in segments]
        postings, parts, first, filled = np.empty(sum(map(np.count_nonzero, kept)), _POSTING), [], 0, 0
        for old, live in zip(segments, kept, strict=True):
            own = postings[filled : (filled := filled + int(np.count_nonzero(live)))]
            own["term"] = np.repeat(old._terms, np.diff(old._starts))[live]
            own["row"] = (np.cumsum(old.alive) - 1 + first).astype(np.uint16)[old._rows[live]]
            own["count"] = old._counts[live]
            parts.append([part[old.alive] for part in (old.ids, old.lengths, old._vectors, old.traits)])
            first += old.size
        ids, lengths, vectors, traits = map(np.concatenate, zip(*parts, strict=True))
        return cls(ids, lengths, vectors, traits, postings.view("<u8"))

    @property
    def size(self) -> int:
        return int(np.count_nonzero(self.alive))

    @cached_property
    def vector_sum(self) -> Vectors:
        total: Vectors = unit_vectors(self._vectors).sum(axis=0)
        return total

    def postings(self, terms: Ints) -> tuple[Ints, Ints, Ints]:
        """For each occurrence of one of `terms` in a live row: which of them it is, the row, and the count."""
        starts, ends = self._spans(terms)
        sizes = ends - starts
        places = np.arange(sizes.sum()) + np.repeat(starts - np.cumsum(sizes) + sizes, sizes)
        which, rows, counts = np.repeat(np.arange(len(terms)), sizes), self._rows[places], self._counts[places]
        live = self.alive[rows]
        return which[live], rows[live], counts[live]

    def frequencies(self, terms: Ints) -> Ints:
        starts, ends = self._spans(terms)
        if self.alive.all():
            return ends - starts
        return np.array(
            [np.count_nonzero(self.alive[self._rows[a:b]]) for a, b in zip(starts, ends, strict=True)], np.int64
        )

    def having(self, tags: Sequence[Ints]) -> np.ndarray:
        """The live rows with one tag of each group."""
        mask = self.alive
        for group in tags:
            tagged = np.zeros(len(self.ids), bool)
            tagged[self.postings(group)[1]] = True
            mask = mask & tagged
        return mask

    def by_keywords(self, statistics: Statistics, rows: Ints) -> Floats:
        """Of these rows, which are in order. For a few, each is looked up in the postings and not the reverse."""
        few, wanted = len(rows) * 30 < len(self.ids), rows.astype(np.uint16)
        scores = np.zeros(len(rows) if few else len(self.ids))
        starts, ends = self._spans(statistics.terms)
        if few:
            counts = np.zeros((len(starts), len(rows)), np.uint8)
            for at in np.flatnonzero(ends > starts):
                places = starts[at] + self._rows[starts[at] : ends[at] - 1].searchsorted(wanted)
                counts[at] = self._counts[places] * (self._rows[places] == wanted)
            return scores + statistics.rarity @ saturation(counts, self.lengths[rows], statistics.average_length)
        which, found, times = self.postings(statistics.terms)
        weights = statistics.rarity[which] * saturation(times, self.lengths[found], statistics.average_length)
        return (scores + np.bincount(found, weights, len(self.ids)))[rows]

    def by_vector(self, query: np.ndarray, rows: Ints) -> Floats:
        """Of these rows. One that has no vector gets -1."""
        if not self._vectors.shape[1] or not len(rows):
            return np.full(len(rows), -1.0)
        few = len(rows) < len(self.ids) // 3
        scores = _cosines(query, self._vectors[rows]) if few else _cosines(query, self._vectors)[rows]
        return scores if self._has_vector.all() else np.where(self._has_vector[rows], scores, -1)

    def cosines(self, query: np.ndarray) -> Floats:
        if not self._vectors.shape[1]:
            return np.full(len(self.ids), np.nan)
        return np.where(self._has_vector, _cosines(query, self._vectors), np.nan)

    def _spans(self, terms: Ints) -> tuple[Ints, Ints]:
        return self._starts[self._terms.searchsorted(terms, "left")], self._starts[
            self._terms.searchsorted(terms, "right")
        ]


def _cosines(query: np.ndarray, vectors: np.ndarray) -> Floats:
    found: Floats = 1 - np.asarray(simsimd.cdist(query[None], vectors, metric="cosine")).reshape(-1)
    return found


class Scan:
    """Every array has a row for each entry, dead ones included. A write to the scope gives a new `Scan`.

    `memo` is the caller's, for whatever holds until then.
    """

    def __init__(self, partitions: Sequence[Partition], segments: Sequence[Segment], embedder: str) -> None:
        self.embedder = embedder
        self.partitions = partitions
        self.ids = np.concatenate([segment.ids for segment in segments])
        self.alive = np.concatenate([segment.alive for segment in segments])
        self.lengths = np.concatenate([segment.lengths for segment in segments])
        self.traits = np.concatenate([segment.traits for segment in segments])
        self.memo: Any = None
        self._segments = segments
        self._firsts = np.cumsum([0, *(len(segment.ids) for segment in segments)])

    def keywords(self, terms: Ints) -> tuple[Floats, Statistics]:
        """Each term's saturated count in each entry, a row for a term."""
        matrix = np.zeros((len(terms), len(self.ids)), np.float32)
        average = statistics_of(self.partitions, terms, terms).average_length
        for segment, first in zip(self._segments, self._firsts, strict=False):
            which, rows, counts = segment.postings(terms)
            matrix[which, first + rows.astype(np.int64)] = saturation(
                counts, segment.lengths[rows], average, B_MESSAGES
            )
        return matrix, statistics_of(self.partitions, terms, np.count_nonzero(matrix, axis=1))

    def nearness(self, vector: Vectors) -> Floats:
        """Each entry's cosine, less most of its cosine to the others, since small talk is near to everything.

        NaN for an entry that has no vector yet.
        """
        sums = [segment.vector_sum for segment in self._segments if len(segment.vector_sum)]
        vector = vector - _COMMON * sum(sums) / (len(self.ids) + _FEW)
        query = quantise(vector)
        cosines = np.concatenate([segment.cosines(query) for segment in self._segments])
        return cosines * float(np.linalg.norm(vector))
