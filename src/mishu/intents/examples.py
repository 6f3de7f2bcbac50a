"""Scores intents by their examples, with a kernel ridge regression on those nearest to the text.

Fitting only the neighbours keeps the cost level as intents are added. The regression falls to zero away from all
examples and does not share a fixed total among intents, so one threshold serves one intent or a thousand.
"""

from collections.abc import Collection, Sequence
from importlib.resources import files

import numpy as np

from mishu.intents.lexicon import Lexicon, Numbers, Rows
from mishu.intents.space import Space
from mishu.intents.values import Intent
from mishu.text import is_mostly_chinese

CHARACTERS = 500

_NEIGHBOURS = 100
_ALLOWED_NEIGHBOURS = 10
_RIDGE = 0.3
_WORDS_SHARE = 0.3
_ACROSS_LANGUAGES = 1.2
# A power lets near examples count for more than many far ones. Words alone overlap too little to bear a square.
_POWER = 2.0
_POWER_BY_WORDS = 1.3
# The support that scores one half. An intent with few examples needs less, since it covers less of what people say.
_FLOOR = 0.195
_FEW_EXAMPLES = 1.7
_DOMAIN_WEIGHT = 0.5


class Examples:
    def __init__(self, intents: Sequence[Intent]) -> None:
        # Everyday sentences of no intent show even the smallest workspace which words and meanings are commonplace.
        background = files("mishu.intents").joinpath("background.txt").read_text(encoding="utf-8").splitlines()
        self._labels_by_name = {name: at for at, name in enumerate(dict.fromkeys(i.name for i in intents), 1)}
        self._domains = {intent.name: intent.domain for intent in intents if intent.domain}
        labelled = [(text, 0) for text in background] + [
            (text[:CHARACTERS], self._labels_by_name[intent.name])
            for intent in intents
            for text in intent.examples
            if text.strip()
        ]
        self.texts = [text for text, _ in labelled]
        self.labels: Rows = np.array([label for _, label in labelled], np.intp)
        self._names = ["", *self._labels_by_name]
        counts = np.maximum(np.bincount(self.labels, minlength=len(self._names)), 2)
        self._floors = dict(zip(self._names, (_FLOOR * counts / (counts + _FEW_EXAMPLES)).tolist(), strict=True))
        self._chinese = np.array([is_mostly_chinese(text) for text in self.texts])
        self._lexicon = Lexicon(self.texts)

    def scores(
        self, text: str, meaning: tuple[Space, Numbers] | None, among: Collection[str] | None
    ) -> dict[str, float]:
        """Each below 1, and left out where nothing speaks for the intent."""
        likeness = self._lexicon.likeness(text)
        if meaning:
            space, vector = meaning
            likeness = _blend(likeness, space.likeness(vector))
            # Sentences in different languages have no words to share.
            likeness[self._chinese != is_mostly_chinese(text)] *= _ACROSS_LANGUAGES
        rows = self._neighbours(likeness, among)
        mutual = self._lexicon.mutual_likeness(rows)
        if meaning:
            mutual = _blend(mutual, space.mutual_likeness(rows))
        power = _POWER if meaning else _POWER_BY_WORDS
        kernel = np.maximum(mutual, 0) ** power + _RIDGE * np.eye(len(rows))
        shares = np.linalg.solve(kernel, np.maximum(likeness[rows], 0) ** power)
        totals = np.bincount(self.labels[rows], shares)
        support = self._favour_domain({self._names[at]: float(totals[at]) for at in np.flatnonzero(totals > 0) if at})
        return {name: value / (value + self._floors[name]) for name, value in support.items()}

    def _neighbours(self, likeness: Numbers, among: Collection[str] | None) -> Rows:
        """Intents outside `among` stay in, or a request for one of them would raise its nearest allowed rival."""
        order = np.argsort(-likeness)
        if among is None:
            return order[:_NEIGHBOURS]
        allowed = np.zeros(len(self._names), bool)
        allowed[[self._labels_by_name[name] for name in among if name in self._labels_by_name]] = True
        return np.union1d(order[:_NEIGHBOURS], order[allowed[self.labels[order]]][:_ALLOWED_NEIGHBOURS])

    def _favour_domain(self, support: dict[str, float]) -> dict[str, float]:
        """The domain with most support comes first, yet a clearly better intent elsewhere can still win."""
        totals: dict[str, float] = {}
        for name, value in support.items():
            if domain := self._domains.get(name):
                totals[domain] = totals.get(domain, 0) + value
        best = max(totals.values(), default=0)
        return {
            name: value * (totals[self._domains[name]] / best) ** _DOMAIN_WEIGHT if name in self._domains else value
            for name, value in support.items()
        }


def _blend(words: Numbers, meaning: Numbers) -> Numbers:
    return _WORDS_SHARE * words + (1 - _WORDS_SHARE) * meaning
