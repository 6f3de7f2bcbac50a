"""Ranks intents for a text: by rules first, then by examples."""

import asyncio
from collections.abc import Collection, Sequence

from mishu.core import ModelUnavailable
from mishu.intents.examples import CHARACTERS, Examples
from mishu.intents.lexicon import Numbers
from mishu.intents.rules import Rules
from mishu.intents.space import Space
from mishu.intents.values import Intent, Match
from mishu.models import Embedder

_MATCHES = 5


class Classifier:
    """Learns on first use. While the embedder is away it goes by words and characters alone."""

    def __init__(self, intents: Sequence[Intent], embedder: Embedder | None) -> None:
        self._intents = list(intents)
        self._embedder = embedder
        self._rules = Rules(intents)
        self._learning = asyncio.Lock()
        self._examples: Examples | None = None
        self._space: Space | None = None

    def declared(self, text: str) -> list[str]:
        """The intents whose keyword or pattern the text has, in the order in which they were declared."""
        ruled = self._rules.matching(text[:CHARACTERS])
        return [intent.name for intent in self._intents if intent.name in ruled]

    async def rank(self, text: str, among: Collection[str] | None = None) -> list[Match]:
        """The best few, best first. They include intents that do not fit, so compare each score with FITS."""
        ruled = self._rules.matching(text)
        scores = await self._similarities(text[:CHARACTERS], among)
        names = [name for name in {*ruled, *scores} if among is None or name in among]
        names.sort(key=lambda name: (name not in ruled, -scores.get(name, 0), name))
        return [
            Match(intent=name, score=1, by="rule")
            if name in ruled
            else Match(intent=name, score=scores[name], by="similarity")
            for name in names[:_MATCHES]
        ]

    async def _similarities(self, text: str, among: Collection[str] | None) -> dict[str, float]:
        if not text.strip() or not any(example.strip() for intent in self._intents for example in intent.examples):
            return {}
        async with self._learning:
            examples = self._examples = self._examples or await asyncio.to_thread(Examples, self._intents)
        return await asyncio.to_thread(examples.scores, text, await self._meaning(text, examples), among)

    async def _meaning(self, text: str, examples: Examples) -> tuple[Space, Numbers] | None:
        if not self._embedder:
            return None
        try:
            async with self._learning:
                if not self._space:
                    vectors = await self._embedder.passages(examples.texts)
                    self._space = await asyncio.to_thread(Space, vectors, examples.labels)
            # Not as a query: the text and the examples are of one kind, and need the same prefix.
            return self._space, (await self._embedder.passages([text]))[0]
        except ModelUnavailable:
            return None
