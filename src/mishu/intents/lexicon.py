"""How alike sentences are in their words and characters."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from mishu.text import normalise, terms
from mishu.text.language import HAN

Numbers = NDArray[np.float32]
Rows = NDArray[np.intp]
_Features = dict[str, float]

_WORD = re.compile(rf"[{HAN}]|[^\W_{HAN}]+")
_HAN = re.compile(f"[{HAN}]")
# Like stop words, these frame any request. They still count a little, for they tell a question from an order.
_FILLERS = frozenset(
    [*"我你您他她它们的了着吗呢吧啊呀要想帮给把是在有个一这那就都也", "need", "want", "like", "some", "help"]
)
_FILLER_WEIGHT = 0.7


class Lexicon:
    """TF-IDF cosines, kept sparse because a thousand intents have some hundred thousand features."""

    def __init__(self, texts: Sequence[str]) -> None:
        features = [_features(text) for text in texts]
        self._size = len(texts)
        self._counts = Counter(feature for groups in features for group in groups for feature in group)
        self._numbers = {feature: number for number, feature in enumerate(self._counts)}
        self._texts = [self._weigh(groups) for groups in features]
        numbers, weights, rows = self._gather(np.arange(self._size))
        order = np.argsort(numbers, kind="stable")
        self._weights, self._rows = weights[order], rows[order]
        self._starts = np.searchsorted(numbers[order], np.arange(len(self._numbers) + 1))

    def likeness(self, text: str) -> Numbers:
        """To each of the texts."""
        found = np.zeros(self._size, np.float32)
        for number, weight in zip(*self._weigh(_features(text)), strict=True):
            holders = slice(self._starts[number], self._starts[number + 1])
            found[self._rows[holders]] += weight * self._weights[holders]
        return found

    def mutual_likeness(self, rows: Rows) -> Numbers:
        numbers, weights, places = self._gather(rows)
        # A feature of one text alone adds only to the diagonal, which is known.
        shared = np.bincount(numbers) > 1
        kept = shared[numbers]
        dense = np.zeros((len(rows), shared.sum()), np.float32)
        dense[places[kept], (np.cumsum(shared) - 1)[numbers[kept]]] = weights[kept]
        found: Numbers = dense @ dense.T
        np.fill_diagonal(found, 1)
        return found

    def _gather(self, rows: Rows) -> tuple[Rows, Numbers, Rows]:
        numbers, weights = zip(*(self._texts[row] for row in rows), strict=True)
        places = np.repeat(np.arange(len(rows)), [len(each) for each in numbers])
        return np.concatenate(numbers), np.concatenate(weights), places

    def _rarity(self, feature: str) -> float:
        return 1 + math.log((self._size + 1) / (self._counts[feature] + 1))

    def _weigh(self, groups: list[_Features]) -> tuple[Rows, Numbers]:
        numbers, weights = [], []
        for group in groups:
            rarities = [weight * self._rarity(feature) for feature, weight in group.items()]
            # Unknown features count in the length, so that a text about something else scores low.
            length = math.hypot(*rarities) * math.sqrt(len(groups))
            for feature, rarity in zip(group, rarities, strict=True):
                if feature in self._numbers:
                    numbers.append(self._numbers[feature])
                    weights.append(rarity / length)
        return np.array(numbers, np.intp), np.array(weights, np.float32)


def _features(text: str) -> list[_Features]:
    """Words and pieces of words, as two groups that weigh the same."""
    text = normalise(text)
    words = [(word, _FILLER_WEIGHT if _is_filler(word) else 1.0) for word in _WORD.findall(text)]
    pairs = {f"{first} {second}": (one + other) / 2 for (first, one), (second, other) in pairwise(words)}
    whole = {f"={word}": weight for word, weight in words} | pairs
    pieces: _Features = {}
    for word, weight in words:
        whole |= dict.fromkeys(terms(word), weight)
        if _HAN.match(word):
            pieces[f"#{word}"] = weight
        else:
            padded = f" {word} "
            pieces |= {f"#{padded[at : at + size]}": weight for size in (3, 4) for at in range(len(padded) - size + 1)}
    return [group for group in (whole, pieces) if group]


def _is_filler(word: str) -> bool:
    return word in _FILLERS or not terms(word)
