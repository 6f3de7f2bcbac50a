"""What goes into the index and what comes out."""

from typing import Literal

from pydantic import Field, JsonValue

from mishu.core import Value


class SearchSettings(Value):
    fusion: Literal["sum", "rrf"] = "sum"
    vector_weight: float = Field(default=0.5, ge=0, le=1)
    min_support: float = Field(default=0.35, ge=0, le=1)
    retries: int = Field(default=1, ge=0, le=3)
    candidates: int = Field(default=20, ge=1, le=1000)
    passages: int = Field(default=5, ge=1, le=50)
    min_confidence: float = Field(default=0.5, ge=0, le=1)


class Passage(Value):
    owner: str = Field(description="The document, message or fact that it is part of, and is removed with.")
    position: int = 0
    heading: str = Field(default="", description="Searched along with the text, but never quoted.")
    text: str
    details: dict[str, JsonValue] = {}


class Scope(Value):
    """What an asker may read. Nothing outside it is ranked, or even counted in term statistics."""

    tenant: str
    collections: tuple[str, ...]
    roles: tuple[str, ...] = ()
    tags: list[list[str]] = Field(default=[], description="An entry must have one tag of each list.")


class Hit(Passage):
    id: int
    score: float = Field(description="Orders the hits of one search.")
    keywords: float = Field(default=0, description="BM25, with the query's terms weighted to sum to 1.")
    similarity: float | None = Field(description="Cosine to the query; null without a vector.")
    coverage: float = Field(description="The share of the query's terms found in it, weighted by rarity.")
    confidence: float = Field(description="0 to 1, and comparable between searches.")


class Found(Value):
    hits: list[Hit] = []
    problem: str | None = Field(default=None, description="Why only keywords were searched.")
