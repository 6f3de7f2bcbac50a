"""Ranks intents for a text."""

from collections.abc import Collection, Sequence

from mishu.intents.rules import Rules
from mishu.intents.values import Intent, Match
from mishu.models import Embedder
from mishu.text import terms


class Classifier:
    def __init__(self, intents: Sequence[Intent], embedder: Embedder | None) -> None:
        self._intents = list(intents)
        self._rules = Rules(intents)

    async def rank(self, text: str, among: Collection[str] | None = None) -> list[Match]:
        ruled, words = self._rules.matching(text), set(terms(text))
        matches = []
        for intent in self._intents:
            if among is not None and intent.name not in among:
                continue
            examples = [set(terms(example)) for example in intent.examples]
            score = max((len(words & each) / len(each) for each in examples if each), default=0)
            if intent.name in ruled:
                matches.append(Match(intent=intent.name, score=1, by="rule"))
            elif score:
                matches.append(Match(intent=intent.name, score=score * 0.99, by="similarity"))
        return sorted(matches, key=lambda match: -match.score)[:5]
