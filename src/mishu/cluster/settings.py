"""How a cluster shares its work."""

from pydantic import Field

from mishu.core import Value

QUEUES = ("turns", "runs", "documents", "memory", "upkeep")


class ClusterSettings(Value):
    """A queue's setting is how many of its jobs one worker takes at once."""

    enabled: bool = Field(default=False, description="Hand work to workers. Otherwise each server does its own.")
    turns: int = Field(default=200, ge=1, le=10_000, description="Chat turns that one worker takes at once.")
    runs: int = Field(default=50, ge=1, le=10_000, description="Likewise for agents, forms, graphs and teams.")
    documents: int = Field(default=2, ge=1, le=100, description="Likewise for reading and indexing files.")
    memory: int = Field(default=8, ge=1, le=100, description="Likewise for drawing facts and summaries.")
    upkeep: int = Field(default=2, ge=1, le=100, description="Likewise for retention and other scheduled jobs.")
    max_queued: int = Field(default=2000, ge=1, description="Runs waiting in a queue, beyond which new ones get 503.")
    drain_seconds: float = Field(default=25, ge=0, le=3600, description="How long work may go on after SIGTERM.")
    absent_seconds: float = Field(
        default=30, ge=3, le=3600, description="New runs get 503 after so long with no worker."
    )
