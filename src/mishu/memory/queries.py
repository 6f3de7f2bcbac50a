"""A search of memory, and what it finds."""

from datetime import date, datetime
from typing import Annotated, Literal

from pydantic import Field

from mishu.core import Name, Text, Time, Value
from mishu.memory.beliefs import Status
from mishu.memory.values import MAX_CHARACTERS


class MemoryFilter(Value):
    """All that are given must hold."""

    kind: Literal["message", "fact"] | None = None
    session_id: Name | None = None
    task: Name | None = None
    workspace: Name | None = None
    group: Name | None = None
    entity: Name | None = Field(default=None, description="Named in it, or its speaker.")
    since: Time | None = None
    until: Time | None = None


class MemoryQuery(Value):
    query: Annotated[Text, Field(max_length=MAX_CHARACTERS)]
    k: int = Field(default=10, ge=1, le=100)
    as_of: Time | None = Field(default=None, description="Search what had been said, and what held, at this time.")
    filter: MemoryFilter | None = None
    rerank: bool | None = Field(default=None, description="`memory.rerank` if absent.")


class Situation(Value):
    """Where a prompt is being built. It gets only what is confident, stands, and holds there."""

    session_id: str | None = None
    task: str | None = None
    workspace: str | None = None
    looks_back: bool = Field(default=False, description="The request is about an earlier occasion.")


class MemoryHit(Value):
    id: str
    kind: Literal["message", "fact"]
    role: str | None
    text: str
    score: float
    confidence: float = Field(description="How well it matches the query, 0 to 1.")
    at: datetime
    message_ids: list[str]
    source: str = Field(description="The name under which runs refer to it.")
    status: Status = Field(default="active", description="A message takes that of the facts drawn from it.")
    name: str | None = Field(default=None, description="The speaker.")
    event_date: date | None = Field(default=None, description="The first day that it names.")
    medium: str | None = None
    group: str | None = None
    is_conclusion: bool = Field(default=False, description="It is what a run concluded, and nobody's own words.")


class Recalled(Value):
    results: list[MemoryHit]
    degraded: bool = False
    problem: str | None = Field(default=None, description="Why the embedder or the reranker was not used.")
