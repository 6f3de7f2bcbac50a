"""What passes between a mediator and its members."""

from datetime import datetime
from typing import Literal

from pydantic import ConfigDict, Field

from mishu.agents import CallSummary
from mishu.core import Citation, Value
from mishu.models import Usage

FaultKind = Literal[
    "silent", "failed", "cancelled", "forbidden", "isolated", "dependency", "call", "need", "cycle", "stale_write"
]


class MemberReport(Value):
    """As much of an agent's output as a mediator reads."""

    model_config = ConfigDict(extra="ignore")

    answer: str
    stopped: str | None = None
    calls: list[CallSummary] = []
    citations: list[Citation] = []
    usage: Usage = Usage()


class TaskResult(Value):
    task: str
    type: str
    agent: str
    version: int | None = Field(description="Null if the store refused it.")
    context: str = Field(description="A digest of the request and the asker's rights. Versions count within one.")
    text: str
    citations: list[Citation]
    grounded: bool = Field(description="It rests on tools' results, so whoever repeats it may add no figures.")
    run_id: str = Field(description="The member's run.")
    at: datetime
    stale: bool = False


class TaskFault(Value):
    kind: FaultKind
    task: str
    agent: str
    version: int = Field(description="The version that the task was to write.")
    run_id: str | None = Field(default=None, description="The member's run, if it had one.")
    type: str | None = Field(default=None, description="The type of that run's error.")
    message: str
