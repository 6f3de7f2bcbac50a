"""Tells what a sentence asks for, from rules and examples, with no language model."""

import asyncio
import math
import re
from collections import Counter
from collections.abc import Collection, Sequence
from importlib.resources import files
from itertools import pairwise
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from mishu.core import ModelUnavailable, SettingsError, Value
from mishu.models import Embedder
from mishu.text import is_mostly_chinese, normalise, terms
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


# Keeps a few examples from bending the space, and many from bending it too far.
_PRIOR = 0.6
_SHRINKAGE = 0.5


class SentenceSpace:
    """Embeddings whitened by their scatter within intents, as in shrinkage LDA. Label 0 is the background."""

    def __init__(self, vectors: Numbers, labels: Rows) -> None:
        # Some embedders find all sentences alike. Measured from the background, unrelated ones are near zero in all.
        self._origin = vectors[labels == 0].mean(axis=0)
        centred = _unit(vectors - self._origin)
        means = np.zeros((labels.max() + 1, vectors.shape[1]), np.float32)
        np.add.at(means, labels, centred)
        means /= np.maximum(np.bincount(labels), 1)[:, None]
        residuals = (centred - means[labels])[labels > 0]
        _, spreads, self._axes = np.linalg.svd(residuals, full_matrices=False)
        floor = _PRIOR + _SHRINKAGE * float((spreads**2).sum()) / vectors.shape[1]
        self._damping = 1 - np.sqrt(floor / (floor + spreads**2))
        self._points = self._place(vectors)

    def likeness(self, vector: Numbers) -> Numbers:
        return self._points @ self._place(vector)

    def mutual_likeness(self, rows: Rows) -> Numbers:
        points = self._points[rows]
        return points @ points.T

    def _place(self, vectors: Numbers) -> Numbers:
        centred = vectors - self._origin
        return _unit(centred - (centred @ self._axes.T * self._damping) @ self._axes)


def _unit(vectors: Numbers) -> Numbers:
    unit: Numbers = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)
    return unit


# Below this a text is out of scope.
FITS = 0.5
# From here on no model need be asked.
SURE = 0.7
# Two fitting intents that differ by less are too close to choose between.
CLOSE = 0.05


class Intent(Value):
    name: str
    examples: list[str] = []
    keywords: list[str] = []
    patterns: list[str] = []
    domain: str | None = None


class IntentMatch(Value):
    intent: str
    score: float = Field(ge=0, le=1)
    by: Literal["rule", "similarity"]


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


class ExampleScorer:
    """Scores intents by their examples, with a kernel ridge regression on those nearest to the text.

    Fitting only the neighbours keeps the cost level as intents are added. The regression falls to zero away from all
    examples and does not share a fixed total among intents, so one threshold serves one intent or a thousand.
    """

    def __init__(self, intents: Sequence[Intent]) -> None:
        # Everyday sentences of no intent show even the smallest workspace which words and meanings are commonplace.
        background = files("mishu.chat").joinpath("background_sentences.txt").read_text(encoding="utf-8").splitlines()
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
        self, text: str, meaning: tuple[SentenceSpace, Numbers] | None, among: Collection[str] | None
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


# A careless pattern can take very long on a long text.
_PATTERN_CHARACTERS = 500


class IntentRules:
    def __init__(self, intents: Sequence[Intent]) -> None:
        self._keywords = [(_fold(keyword), intent.name) for intent in intents for keyword in intent.keywords]
        self._patterns = [(_compile(pattern, intent), intent.name) for intent in intents for pattern in intent.patterns]

    def matching(self, text: str) -> set[str]:
        folded, start = _fold(text), text[:_PATTERN_CHARACTERS]
        by_keyword = {name for keyword, name in self._keywords if keyword and _holds(folded, keyword)}
        return by_keyword | {name for pattern, name in self._patterns if pattern.search(start)}


def _fold(text: str) -> str:
    return " ".join(normalise(text).replace("’", "'").split())


def _holds(text: str, keyword: str) -> bool:
    if keyword not in text:
        return False
    # \b would not do: it sees no boundary between a Chinese character and a Latin word.
    before = "(?<![a-z0-9])" if re.match("[a-z0-9]", keyword[0]) else ""
    after = "(?![a-z0-9])" if re.match("[a-z0-9]", keyword[-1]) else ""
    return bool(re.search(before + re.escape(keyword) + after, text))


def _compile(pattern: str, intent: Intent) -> re.Pattern[str]:
    try:
        return re.compile(pattern, re.IGNORECASE)
    except (re.error, OverflowError) as error:
        raise SettingsError(
            f"The pattern {pattern!r} of the intent {intent.name!r} is not a regular expression: {error}."
        ) from error


_MATCHES = 5


class Classifier:
    """Learns on first use. While the embedder is away it goes by words and characters alone."""

    def __init__(self, intents: Sequence[Intent], embedder: Embedder | None) -> None:
        self._intents = list(intents)
        self._embedder = embedder
        self._rules = IntentRules(intents)
        self._learning = asyncio.Lock()
        self._examples: ExampleScorer | None = None
        self._space: SentenceSpace | None = None

    def declared(self, text: str) -> list[str]:
        """The intents whose keyword or pattern the text has, in the order in which they were declared."""
        ruled = self._rules.matching(text[:CHARACTERS])
        return [intent.name for intent in self._intents if intent.name in ruled]

    async def rank(self, text: str, among: Collection[str] | None = None) -> list[IntentMatch]:
        """The best few, best first. They include intents that do not fit, so compare each score with FITS."""
        ruled = self._rules.matching(text)
        scores = await self._similarities(text[:CHARACTERS], among)
        names = [name for name in {*ruled, *scores} if among is None or name in among]
        names.sort(key=lambda name: (name not in ruled, -scores.get(name, 0), name))
        return [
            IntentMatch(intent=name, score=1, by="rule")
            if name in ruled
            else IntentMatch(intent=name, score=scores[name], by="similarity")
            for name in names[:_MATCHES]
        ]

    async def _similarities(self, text: str, among: Collection[str] | None) -> dict[str, float]:
        if not text.strip() or not any(example.strip() for intent in self._intents for example in intent.examples):
            return {}
        async with self._learning:
            examples = self._examples = self._examples or await asyncio.to_thread(ExampleScorer, self._intents)
        return await asyncio.to_thread(examples.scores, text, await self._meaning(text, examples), among)

    async def _meaning(self, text: str, examples: ExampleScorer) -> tuple[SentenceSpace, Numbers] | None:
        if not self._embedder:
            return None
        try:
            async with self._learning:
                if not self._space:
                    vectors = await self._embedder.passages(examples.texts)
                    self._space = await asyncio.to_thread(SentenceSpace, vectors, examples.labels)
            # Not as a query: the text and the examples are of one kind, and need the same prefix.
            return self._space, (await self._embedder.passages([text]))[0]
        except ModelUnavailable:
            return None
