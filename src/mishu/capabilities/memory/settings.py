"""The `memory` section of the settings."""

from typing import Literal

from pydantic import Field

from mishu.core import Name, Value


class MediaWeights(Value):
    image: float = Field(default=0.8, gt=0, le=1, description="Multiplies the score of a memory from a picture.")
    audio: float = Field(default=0.9, gt=0, le=1, description="Multiplies the score of a memory from a voice note.")


class MemorySettings(Value):
    extract: bool = Field(default=True, description="Draw facts from messages.")
    min_confidence: float = Field(default=0.6, ge=0, le=1, description="A fact below it reaches no prompt.")
    single_keys: list[Name] = Field(
        default=["name", "home", "employer", "job_title", "manager", "desk", "phone", "email", "birthday"],
        description="Under these keys, a newer extracted fact replaces an older one.",
    )
    ranking: Literal["relevance", "balanced"] = Field(
        default="relevance", description="`balanced` also weighs how recent and important a memory is."
    )
    rerank: bool = Field(default=False, description="Use the reranker on memories.")
    window_messages: int = Field(default=20, ge=2, le=200, description="Past so many, older messages are summarised.")
    window_tokens: int = Field(default=4000, ge=100, description="Likewise past so many tokens.")
    idle_minutes: float = Field(default=120, gt=0, le=10**6, description="Until a session gets its closing summary.")
    consolidate: bool = Field(default=False, description="Tidy facts each night.")
    media_weights: MediaWeights = Field(default=MediaWeights(), description="They multiply a memory's score.")
