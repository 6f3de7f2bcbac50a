"""A passage in the form in which it is stored."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from pydantic import JsonValue

from mishu.models import Embedder, Vectors
from mishu.search import bm25
from mishu.search.values import Passage
from mishu.text import estimate_tokens, is_mostly_chinese, pieces, terms

# Token estimates run high, and embedders' vocabularies are large, so this many estimated tokens fit in one of theirs.
_ESTIMATE_MARGIN = 1.25
# A tag that lets a scan, which has no text, know an entry's language.
CHINESE = "\tchinese"


@dataclass(frozen=True)
class Embedding:
    """Small embedders read only the start of a passage, so each window of it has a vector. `vector` is their mean."""

    embedder: str = ""
    vector: bytes | None = None
    windows: bytes | None = None


@dataclass(frozen=True)
class Row:
    passage: Passage
    terms: bytes
    length: int
    embedding: Embedding = Embedding()

    def owned_by(self, owner: str, **details: JsonValue) -> "Row":
        """Adds what is known only inside the transaction."""
        known = {"owner": owner, "details": {**self.passage.details, **details}}
        return replace(self, passage=self.passage.model_copy(update=known))

    def tagged(self, tags: Sequence[str]) -> "Row":
        """Tags are terms that no text can hold. They add nothing to its length."""
        numbers = tag_numbers([*tags, *[CHINESE] * is_mostly_chinese(self.passage.text)])
        return replace(self.owned_by(self.passage.owner, tags=list(tags)), terms=bm25.with_terms(self.terms, numbers))


def tag_numbers(tags: Sequence[str]) -> bm25.Ints:
    return bm25.term_numbers(f"\t{tag}" for tag in tags)


def row_of(passage: Passage) -> Row:
    found = terms(f"{passage.heading}\n{passage.text}")
    return Row(passage, bm25.pack(found), len(found))


def quantise(vectors: Vectors) -> np.ndarray:
    """Each vector is scaled on its own, which cosines do not notice."""
    peak = np.maximum(np.abs(vectors).max(axis=-1, keepdims=True), 1e-9)
    quantised: np.ndarray = np.rint(vectors * 127 / peak).astype(np.int8)
    return quantised


def cosines(stored: bytes, query: Vectors) -> Vectors:
    vectors = np.frombuffer(stored, np.int8).reshape(-1, len(query)).astype(np.float32)
    found: Vectors = vectors @ query / np.maximum(np.linalg.norm(vectors, axis=1), 1e-9)
    return found


async def embed(embedder: Embedder, passages: Sequence[tuple[str, str]]) -> list[Embedding]:
    """Takes headings and texts."""
    windows = [_windows(heading, text, int(embedder.window_tokens * _ESTIMATE_MARGIN)) for heading, text in passages]
    vectors = await embedder.passages([window for own in windows for window in own])
    identity = await embedder.identity()
    return [
        Embedding(identity, quantise(own.mean(axis=0)).tobytes(), quantise(own).tobytes() if len(own) > 1 else None)
        for own in np.split(vectors, np.cumsum([len(own) for own in windows])[:-1])
    ]


def _windows(heading: str, text: str, size: int) -> list[str]:
    while estimate_tokens(heading) > size // 4:  # the nearest heading comes last, and says most
        heading = heading.partition(" > ")[2] or heading[: len(heading) * 3 // 4]
    spans = pieces(text, size - estimate_tokens(heading)) or [(0, len(text))]
    return [f"{heading}\n{text[start:end]}".strip() for start, end in spans]
