"""Postings and vectors of some entries, as arrays in memory."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import simsimd

from mishu.search.bm25 import Floats, Ints, Statistics, saturation, unpack

MAX_ROWS = 2**16  # so that a posting's row number takes two bytes

Describe = Callable[[str, dict[str, Any]], Sequence[float]]
"""From an entry's owner and details to the numbers that are kept in memory beside it."""


class Segment:
    """Only `alive` ever changes. A segment without an embedder has vectors of width 0."""

    def __init__(
        self, ids: Ints, lengths: Ints, vectors: np.ndarray, traits: Floats, terms: Ints, rows: Ints, counts: Ints
    ) -> None:
        self.traits = traits
        self.ids = ids
        self.alive = np.ones(len(ids), bool)
        self.lengths = lengths
        self._vectors = vectors
        self._has_vector = vectors.any(axis=1)
        order = np.argsort(terms)
        self._terms, starts = np.unique(terms[order], return_index=True)
        self._starts = np.append(starts, len(terms))
        self._rows = rows[order].astype(np.uint16)
        self._counts = counts[order]

    @classmethod
    def of(cls, entries: Sequence[Any], embedder: str, width: int, describe: Describe | None) -> "Segment":
        vectors = np.zeros((len(entries), width), np.int8)
        for row, entry in enumerate(entries):
            if width and entry.embedder == embedder:
                vectors[row] = np.frombuffer(entry.vector, np.int8)
        terms, counts = zip(*(unpack(entry.terms) for entry in entries), strict=True)
        rows = np.repeat(np.arange(len(entries), dtype=np.int32), [len(own) for own in terms])
        ids, lengths = np.array([(entry.id, entry.length) for entry in entries], np.int64).T
        traits = np.array([describe(entry.owner, entry.details) if describe else () for entry in entries], np.float64)
        return cls(ids, lengths, vectors, traits, np.concatenate(terms), rows, np.concatenate(counts))

    @classmethod
    def merge(cls, *segments: "Segment") -> "Segment":
        """One segment of the rows that are alive."""
        parts, first = [], 0
        for old in segments:
            kept = old.alive[old._rows]
            terms = np.repeat(old._terms, np.diff(old._starts))[kept]
            rows = (np.cumsum(old.alive) - 1 + first)[old._rows[kept]]
            alive = old.alive
            by_row = (old.ids[alive], old.lengths[alive], old._vectors[alive], old.traits[alive])
            parts.append((*by_row, terms, rows, old._counts[kept]))
            first += old.size
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    @property
    def size(self) -> int:
        return int(np.count_nonzero(self.alive))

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

    def by_keywords(self, statistics: Statistics, mask: np.ndarray) -> tuple[Ints, Floats]:
        scores = np.zeros(len(self.ids), np.float32)
        for start, end, rarity in zip(*self._spans(statistics.terms), statistics.rarity, strict=True):
            rows, counts = self._rows[start:end], self._counts[start:end]
            if mask is not self.alive:
                rows, counts = rows[kept := mask[rows]], counts[kept]
            scores[rows] += rarity * saturation(counts, self.lengths[rows], statistics.average_length)
        found = np.flatnonzero((scores > 0) & mask)
        return self.ids[found], scores[found]

    def by_vector(self, query: np.ndarray, mask: np.ndarray) -> tuple[Ints, Floats]:
        usable = mask & self._has_vector
        if not (count := np.count_nonzero(usable)):
            return self.ids[:0], np.zeros(0)
        if count < len(usable) // 3:
            return self.ids[usable], _cosines(query, self._vectors[usable])
        scores = _cosines(query, self._vectors)
        return (self.ids, scores) if count == len(usable) else (self.ids[usable], scores[usable])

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
