"""Runs and their event logs. Knows nothing of language models."""

from mishu.runtime.engine import Runtime
from mishu.runtime.erasure import erase_runs, lock_erasure, runs_containing, runs_of, runs_that_read
from mishu.runtime.run import Flow, Run
from mishu.runtime.values import Event, RunState

__all__ = [
    "Event",
    "Flow",
    "Run",
    "RunState",
    "Runtime",
    "erase_runs",
    "lock_erasure",
    "runs_containing",
    "runs_of",
    "runs_that_read",
]
