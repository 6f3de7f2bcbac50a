"""What a model is told of the sources: what the asker may read, the most relevant first, within a budget."""

import asyncio
import math
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from weakref import WeakKeyDictionary

import numpy as np

from mishu.analytics.catalogue import Catalogue, Entry
from mishu.analytics.joins import paths
from mishu.core import ModelUnavailable, cancel_all
from mishu.models import Embedder, Vectors
from mishu.text import query_terms, terms

Count = Callable[[str], int]

_ABOUT = 1000
_TOPIC = 300
_PHRASES = 600
_BATCH = 32
_EMBEDDING_SECONDS = 15
# Of the budget, the most that the list of sources takes when their dictionaries do not all fit.
_LIST_SHARE = 0.4
_PARTIAL = "(Not all is shown. data_sources with `source` and `about` gives more.)"


@dataclass(frozen=True)
class Overview:
    """`stable` is the same whatever is asked, so that a provider can cache it."""

    stable: str = ""
    relevant: str = ""


class _Index:
    """A catalogue's entries by term and by meaning."""

    def __init__(self, catalogue: Catalogue) -> None:
        source = catalogue.dictionary
        about = " ".join(filter(None, [catalogue.source.replace("_", " "), source.label, source.description]))
        # The last row is the source itself.
        topics = [*(entry.topics for entry in catalogue.entries), (about, *catalogue.questions)]
        self.size = len(topics)
        self.places: dict[str, dict[int, float]] = {}
        for at, own in enumerate(topics):
            for weight, text in ((0.5, " ".join(own[1:])), (1, " ".join(own[:1]))):
                for term in terms(text):
                    self.places.setdefault(term, {})[at] = weight
        # Each column is matched on its own, unless there are too many to embed.
        most = None if sum(map(len, topics)) <= _PHRASES else 1
        phrases = [
            (at, text[:_TOPIC])
            for at, own in enumerate(topics)
            if own
            for text in dict.fromkeys([own[0], " ".join(own), *(f"{own[0]} {one}" for one in own[1:most])])
        ]
        self.owners = np.array([at for at, _ in phrases])
        self.phrases = [text for _, text in phrases]
        self.vectors: Vectors | None = None


class Prompts:
    def __init__(self, embedder: Embedder | None) -> None:
        self._embedder = embedder
        self._vectors: dict[str, Vectors] = {}
        self._embedding: asyncio.Task[None] | None = None
        self._wait_until = 0.0
        self._indexes = WeakKeyDictionary[Catalogue, _Index]()
        self._counters = lru_cache(8)(_counter)
        self._listing = lru_cache(256)(_listing)

    async def close(self) -> None:
        await cancel_all([self._embedding])

    async def overview(self, catalogues: Sequence[Catalogue], about: str, budget: int, count: Count) -> Overview:
        given, count = count, self._remembering(count)
        if sum(count(one.text) for one in catalogues) <= budget:
            return Overview("\n\n".join(one.text for one in catalogues))
        stable = self.listing(catalogues, int(budget * _LIST_SHARE), given)
        return Overview(stable, await self.relevant(catalogues, about, budget - count(stable), given))

    async def relevant(self, catalogues: Sequence[Catalogue], about: str, budget: int, count: Count) -> str:
        """The dictionaries of the two sources that fit best. The second may need up to a third of the budget."""
        count = self._remembering(count)
        ranked = (await self._ranked(catalogues, about[-_ABOUT:]))[:2]
        kept = sum(min(count(one.text), budget // 3) for one, _ in ranked[1:])
        texts = []
        for catalogue, scores in ranked:
            texts.append(self._fitted(catalogue, scores, budget - kept, count))
            budget, kept = budget - count(texts[-1]), 0
        return "\n\n".join(filter(None, texts))

    def listing(self, catalogues: Sequence[Catalogue], budget: int, count: Count) -> str:
        return self._listing(tuple(catalogues), budget, self._remembering(count))

    def _remembering(self, count: Count) -> Count:
        """A model's estimate is raised as its provider reports more, and what it counted before is then forgotten."""
        return self._counters(count, count(_PARTIAL * 4))

    def _fitted(self, catalogue: Catalogue, scores: Vectors, budget: int, count: Count) -> str:
        if count(catalogue.text) <= budget:
            return catalogue.text
        budget -= count(catalogue.heading) + count(_PARTIAL)
        entries, chosen = catalogue.entries, dict[Entry, None]()
        tables = {one.name: one for one in entries if one.kind == "table"}
        joins = [(one, set(one.name.split("\t"))) for one in entries if one.kind == "join"]
        names: list[str] = []
        for entry in (entries[at] for at in np.argsort(-scores, kind="stable").tolist()):
            if entry.kind == "join" or entry in chosen or count(entry.line) > budget:
                continue
            more, added = [entry], []
            if entry.kind == "table":  # with those that lie between it and the most relevant one
                ways = paths(catalogue.dictionary, names[0], entry.name)[:1] if 0 < len(names) < 8 else []
                between = [step.table for way in ways if len(way) < 4 for step in way]
                added = [name for name in dict.fromkeys([entry.name, *between]) if name in tables and name not in names]
                known = {*names, *added}
                more = [
                    *(tables[name] for name in added),
                    *(j for j, ends in joins if ends <= known and j not in chosen),
                ]
            if (size := sum(count(one.line) for one in more)) <= budget:
                chosen, names, budget = chosen | dict.fromkeys(more), names + added, budget - size
        return f"{catalogue.written([*chosen])}\n{_PARTIAL}" if chosen else ""

    async def _ranked(self, catalogues: Sequence[Catalogue], about: str) -> list[tuple[Catalogue, Vectors]]:
        """The best source first, each with the scores of its entries."""
        for catalogue in catalogues:
            if catalogue not in self._indexes:
                self._indexes[catalogue] = _Index(catalogue)
        indexes = [self._indexes[one] for one in catalogues]
        wanted, rows = query_terms(about), sum(index.size for index in indexes)
        spread = Counter({term: sum(len(index.places.get(term, ())) for index in indexes) for term in wanted})
        weights = {term: math.log(1 + rows / (spread[term] or 1)) for term in wanted}
        whole, found = sum(weights.values()) or 1, []
        for catalogue, index, meaning in zip(catalogues, indexes, await self._by_meaning(indexes, about), strict=True):
            words, covered = np.zeros(index.size, np.float32), 0.0
            for term in wanted:
                if places := index.places.get(term):
                    words[[*places]] += np.array([*places.values()], np.float32) * weights[term] / whole
                    covered += max(places.values()) * weights[term] / whole
            found.append((covered + float(meaning.max()), catalogue, (words + meaning)[:-1]))
        return [(catalogue, scores) for _, catalogue, scores in sorted(found, key=lambda one: -one[0])]

    async def _by_meaning(self, indexes: list[_Index], about: str) -> list[Vectors]:
        """Finds an English schema's tables for a Chinese question."""
        found = [np.zeros(index.size, np.float32) for index in indexes]
        if not self._embedder or not about.strip():
            return found
        if cold := [index for index in indexes if index.vectors is None]:
            if not self._embedding or self._embedding.done():
                self._embedding = asyncio.create_task(self._embed(self._embedder, cold))
                self._wait_until = time.monotonic() + _EMBEDDING_SECONDS
            # A very large dictionary is matched by words alone until it is ready.
            await asyncio.wait([self._embedding], timeout=max(self._wait_until - time.monotonic(), 0))
        with suppress(ModelUnavailable):
            question = await self._embedder.query(about)
            for index, scores in zip(indexes, found, strict=True):
                if index.vectors is not None:
                    np.maximum.at(scores, index.owners, index.vectors @ question)
        return found

    async def _embed(self, embedder: Embedder, indexes: list[_Index]) -> None:
        with suppress(ModelUnavailable):
            for index in indexes:
                new = [text for text in dict.fromkeys(index.phrases) if text not in self._vectors]
                for texts in (new[at : at + _BATCH] for at in range(0, len(new), _BATCH)):
                    self._vectors |= dict(zip(texts, await embedder.passages(texts), strict=True))
                index.vectors = np.stack([self._vectors[text] for text in index.phrases])


def _counter(count: Count, _scale: int) -> Count:
    """With one more for the line break."""
    return lru_cache(20_000)(lambda text: count(text) + 1)


def _listing(catalogues: tuple[Catalogue, ...], budget: int, count: Count) -> str:
    """Each source with its names. If they do not fit, every source keeps the same number of them."""

    def written(catalogue: Catalogue, most: int) -> str:
        lines = [catalogue.heading if most >= 0 else f"source {catalogue.source}"]
        for kind in ("metric", "template", "table") if most > 0 else ():
            if names := [one.name for one in catalogue.entries if one.kind == kind]:
                more = f", and {len(names) - most} more" * (len(names) > most)
                lines.append(f"{kind}s: {', '.join(names[:most])}{more}")
        return "\n".join(lines)

    for most in (10_000, 200, 100, 60, 40, 25, 15, 10, 6, 3, 1, 0, -1):
        if count(text := "\n".join(written(one, most) for one in catalogues)) <= budget:
            return text
    return _listing(catalogues[: len(catalogues) * 3 // 4], budget, count) if catalogues else ""
