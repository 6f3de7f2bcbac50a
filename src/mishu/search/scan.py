"""A small scope held whole in memory, for a ranker that weighs each entry against its neighbours."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mishu.models import Vectors
from mishu.search.backend import Partition, statistics_of
from mishu.search.bm25 import B_MESSAGES, Floats, Ints, Statistics, saturation
from mishu.search.rows import quantise
from mishu.search.segment import Segment


class Scan:
    """Every array has a row for each entry, dead ones included. A write to the scope gives a new `Scan`.

    `memo` is the caller's, for whatever holds until then.
    """

    def __init__(self, partitions: Sequence[Partition], segments: Sequence[Segment]) -> None:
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

    def cosines(self, vector: Vectors) -> Floats:
        """NaN for an entry that has no vector yet."""
        query = quantise(vector)
        return np.concatenate([segment.cosines(query) for segment in self._segments])
