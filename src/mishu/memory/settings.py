"""The `memory` section of the settings."""

from typing import Literal

from pydantic import Field

from mishu.core import Name, Value


class MediaWeights(Value):
    image: float = Field(default=0.8, gt=0, le=1)
    audio: float = Field(default=0.9, gt=0, le=1)


class MemorySettings(Value):
    extract: bool = True
    min_confidence: float = Field(default=0.6, ge=0, le=1)
    single_keys: list[Name] = ["name", "home", "employer", "job_title", "manager", "desk", "phone", "email", "birthday"]
    ranking: Literal["relevance", "balanced"] = "relevance"
    rerank: bool = False
    window_messages: int = Field(default=20, ge=2, le=200)
    window_tokens: int = Field(default=4000, ge=100)
    idle_minutes: float = Field(default=120, gt=0, le=10**6)
    consolidate: bool = False
    media_weights: MediaWeights = MediaWeights()
