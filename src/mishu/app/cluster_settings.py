"""How a cluster shares its work."""

from pydantic import Field

from mishu.core import Value

QUEUES = ("turns", "runs", "documents", "memory", "upkeep")


class ClusterSettings(Value):
    """A queue's setting is how many of its jobs one worker takes at once."""

    enabled: bool = False
    turns: int = Field(default=200, ge=1, le=10_000)
    runs: int = Field(default=50, ge=1, le=10_000)
    documents: int = Field(default=2, ge=1, le=100)
    memory: int = Field(default=8, ge=1, le=100)
    upkeep: int = Field(default=2, ge=1, le=100)
    max_queued: int = Field(default=2000, ge=1, description="Runs waiting in a queue, beyond which new ones get 503.")
    drain_seconds: float = Field(default=25, ge=0, le=3600)
    absent_seconds: float = Field(default=30, ge=3, le=3600, description="Without a worker, until new runs get 503.")
