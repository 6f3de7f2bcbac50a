"""What the log holds, as values."""

from datetime import datetime
from typing import Literal

from pydantic import Field, JsonValue

from mishu.core import Pause, Principal, RunFailed, Value

Status = Literal["running", "paused", "done", "failed", "cancelled"]
FINAL = ("done", "failed", "cancelled")


class Event(Value):
    seq: int
    kind: str
    key: str | None
    data: dict[str, JsonValue] = Field(description="Structure, which is kept for good.")
    content: JsonValue = Field(description="What people and models wrote; `[erased]` after an erasure.")
    at: datetime


class Failure(Value):
    type: str
    status: int
    message: str


class PauseAnswer(Value):
    value: JsonValue
    by: str


class RunState(Value):
    id: str
    principal: Principal
    session_id: str | None
    flow: str
    flow_version: str
    status: Status
    parent_id: str | None
    deadline: datetime | None
    erased: bool
    trace: str | None = None
    request_id: str | None = None
    configuration: str | None = None
    revision: int = Field(default=0, exclude=True)
    pauses: list[Pause] = Field(default=[], description="Its open questions and those of its child runs.")
    output: JsonValue = None
    error: Failure | None = None
    created_at: datetime
    updated_at: datetime

    def result(self) -> JsonValue:
        """The output of a run that has ended, or the error that it ended with."""
        if self.erased:
            raise RunFailed("This run's content has been erased. Send a new request.", "erased", 410)
        if self.error:
            raise RunFailed(self.error.message, self.error.type, self.error.status)
        if self.status != "done":
            raise RunFailed(f"The run is {self.status}, so it has no result.", self.status, 409)
        return self.output
