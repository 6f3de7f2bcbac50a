"""Choosing the tools that fit a task."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from mishu.core import ModelUnavailable, ToolSpec
from mishu.models import Embedder
from mishu.text import query_terms, terms


async def fitting(task: str, tools: Sequence[ToolSpec], limit: int, embedder: Embedder | None) -> list[ToolSpec]:
    """The best first, by shared words and by meaning."""
    if len(tools) <= limit:
        return list(tools)
    texts = [f"{re.sub(r'(?<=[a-z])(?=[A-Z])|_', ' ', tool.name)}. {tool.description[:400]}" for tool in tools]
    wanted = set(query_terms(task[:2000]))
    shared = [wanted & set(terms(text)) for text in texts]
    spread = Counter(term for own in shared for term in own)
    rarity = {term: math.log1p(len(tools) / count) for term, count in spread.items()}
    scores = [sum(map(rarity.__getitem__, own)) / (sum(rarity.values()) or 1) for own in shared]
    if embedder:
        with suppress(ModelUnavailable):
            similarities = await embedder.passages(texts) @ await embedder.query(task[:2000])
            scores = [score + 2 * float(similarity) for score, similarity in zip(scores, similarities, strict=True)]
    return [tools[at] for at in sorted(range(len(tools)), key=lambda at: -scores[at])[:limit]]
