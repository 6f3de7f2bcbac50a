"""How far a passage bears a sentence out, and whether two answers agree. These are scores, not guarantees."""

from contextlib import suppress

from mishu.core import ModelUnavailable
from mishu.guards.checker import AnswerCheck
from mishu.models import Embedder, Reranker
from mishu.text import is_mostly_chinese, query_terms, sentences, stated_numbers, terms


class Support:
    def __init__(self, reranker: Reranker | None, embedder: Embedder | None) -> None:
        self._reranker = reranker
        self._embedder = embedder

    async def score(self, claim: str, passage: str) -> float | None:
        """By the reranker; else by the embedder and shared words. None if nothing can compare the two languages."""
        with suppress(ModelUnavailable):
            if self._reranker:
                return round((await self._reranker.scores(claim, [passage]))[0], 2)
        wanted = set(query_terms(claim))
        is_comparable = is_mostly_chinese(claim) == is_mostly_chinese(passage)
        scores = [len(wanted & set(terms(passage))) / len(wanted)] if wanted and is_comparable else []
        with suppress(ModelUnavailable):
            if self._embedder and max(scores, default=0) < 0.8:
                vectors = await self._embedder.passages([claim[:1000], *sentences(passage)[:8]])
                scores.append(float(self._embedder.similarities(vectors[0], vectors[1:]).max(initial=0)))
        return round(min(1, max(scores)), 2) if scores else None


def agree(one: AnswerCheck, other: AnswerCheck) -> bool:
    """They share a source, and neither has a figure where the other has a different one."""
    first, second = (stated_numbers(" ".join(check.uses.values())) for check in (one, other))
    same_figures = bool(first) == bool(second) and (first <= second or second <= first)
    return bool(one.uses.keys() & other.uses.keys()) and same_figures
