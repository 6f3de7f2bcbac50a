"""Finds where a text changes subject: where the vectors of neighbouring sentences part more than is usual in it."""

import asyncio
from collections.abc import Sequence
from statistics import fmean, pstdev
from typing import TYPE_CHECKING

from mishu.text import Span, sentence_spans

if TYPE_CHECKING:
    from mishu.models import Embedder

_BATCH = 64
_DEVIATIONS = 0.75
_LEAST_DISTANCE = 0.1


async def topics(texts: Sequence[str], embedder: "Embedder") -> dict[str, list[Span]]:
    """For each text, its runs of sentences on one subject."""
    found = {}
    for text in dict.fromkeys(texts):
        sentences = await asyncio.to_thread(sentence_spans, text)
        distances: list[float] = []
        for at in range(0, len(sentences) - 1, _BATCH):
            vectors = await embedder.passages([text[start:end] for start, end in sentences[at : at + _BATCH + 1]])
            distances += (1 - (vectors[:-1] * vectors[1:]).sum(axis=1)).tolist()
        found[text] = _runs(sentences, distances)
    return found


def _runs(sentences: list[Span], distances: list[float]) -> list[Span]:
    if not distances:
        return sentences
    usual = max(fmean(distances) + _DEVIATIONS * pstdev(distances) + 1e-6, _LEAST_DISTANCE)
    runs = sentences[:1]
    for (start, end), distance in zip(sentences[1:], distances, strict=True):
        runs.append((start if distance > usual else runs.pop()[0], end))
    return runs
