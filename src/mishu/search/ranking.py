"""One score from keywords and vectors."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from mishu.search.backend import BackendQuery
from mishu.search.bm25 import Floats, Statistics, saturation
from mishu.search.types import Hit, SearchSettings
from mishu.search.writes import cosines
from mishu.text import is_mostly_chinese

_RRF_OFFSET = 60
# Keywords cannot match across languages, so such an entry is credited with what a fair match would have had.
ACROSS_LANGUAGES = 0.3


def rank(
    entries: Sequence[Any], query: BackendQuery, statistics: Statistics, settings: SearchSettings
) -> Iterator[Hit]:
    """Takes the candidates' rows. Of two that score the same, the newer comes first."""
    if not entries:
        return iter(())
    weights = statistics.rarity / max(statistics.rarity.sum(), 1e-9)
    counts = statistics.counts_in([entry.terms for entry in entries])
    lengths = np.array([[entry.length] for entry in entries])
    keywords = saturation(counts, lengths, statistics.average_length) @ weights
    coverage = (counts > 0) @ weights
    similarities = _similarities(entries, query)
    credit = ACROSS_LANGUAGES * np.array(
        [
            similarity is not None and is_mostly_chinese(entry.text) != query.chinese
            for entry, similarity in zip(entries, similarities, strict=True)
        ]
    )
    keywords, coverage = keywords + credit * (1 - coverage), coverage + credit * (1 - coverage)
    known = [similarity for similarity in similarities if similarity is not None]
    # An entry that still waits for its vector is neither helped nor hurt by that.
    vectors = np.array([np.mean(known or [0]) if similarity is None else similarity for similarity in similarities])
    scores: Floats
    if settings.fusion == "rrf":
        scores = _reciprocal_ranks(keywords) + _reciprocal_ranks(vectors)
    else:
        scores = settings.vector_weight * vectors + (1 - settings.vector_weight) * keywords if known else keywords
    order = np.lexsort(([entry.id for entry in entries], scores))[::-1].tolist()
    figures = np.stack([scores, keywords, coverage], axis=1).tolist()
    return (_hit(entries[at], similarities[at], *figures[at]) for at in order)


def _hit(entry: Any, similarity: float | None, score: float, keywords: float, coverage: float) -> Hit:
    return Hit(
        id=entry.id,
        owner=entry.owner,
        position=entry.position,
        heading=entry.heading,
        text=entry.text,
        details=entry.details,
        score=score,
        keywords=keywords,
        similarity=similarity,
        coverage=coverage,
        confidence=confidence(similarity, coverage),
    )


def confidence(similarity: float | None, coverage: float) -> float:
    """Shifted so that 0.5 parts answerable questions from the others, with the default embedder or with none."""
    evidence = (
        coverage + 0.1 * (coverage > 0)
        if similarity is None
        else similarity + max(coverage / 2 - 0.13, coverage - 0.29)
    )
    return min(1, max(0, evidence))


def _similarities(entries: Sequence[Any], query: BackendQuery) -> list[float | None]:
    """Of each entry's nearest window."""
    if query.vector is None or all(entry.embedder != query.embedder for entry in entries):
        return [None] * len(entries)
    stored = [entry.vector + (entry.windows or b"") if entry.embedder == query.embedder else b"" for entry in entries]
    sizes = np.array([len(own) for own in stored if own]) // len(query.vector)
    nearest = iter(np.maximum.reduceat(cosines(b"".join(stored), query.vector), np.cumsum(sizes) - sizes).tolist())
    return [next(nearest) if own else None for own in stored]


def _reciprocal_ranks(scores: Floats) -> Floats:
    ranks = 1 + (scores[None, :] > scores[:, None]).sum(axis=1)
    return np.where(scores > 0, 1 / (_RRF_OFFSET + ranks), 0)
