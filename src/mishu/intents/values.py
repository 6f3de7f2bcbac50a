"""Intents, matches, and what a score means."""

from typing import Literal

from pydantic import Field

from mishu.core import Value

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


class Match(Value):
    intent: str
    score: float = Field(ge=0, le=1)
    by: Literal["rule", "similarity"]
