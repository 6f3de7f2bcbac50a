"""Where each task and member of one run stands. It does no I/O, so a resumed run arrives at the same state."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from pydantic import ConfigDict, Field

from mishu.agents import CallSummary, Task, TaskGraph
from mishu.agents.teams.definition import Need, TaskDefinition, TeamDefinition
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


@dataclass(kw_only=True)
class TeamTask(Task):
    """`requests` says on what terms it wants each of its `needs`. `notes` are refusals that the member is told of."""

    definition: TaskDefinition
    version: int
    requests: list[Need]
    member: str | None = None
    attempts: int = 0
    asks: int = 0
    silences: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)
    inputs: list[TaskResult] = field(default_factory=list)
    result: TaskResult | None = None
    faults: list[TaskFault] = field(default_factory=list)


class TeamState(TaskGraph[TeamTask]):
    def __init__(self, team: TeamDefinition, heads: dict[str, int]) -> None:
        super().__init__(
            TeamTask(
                id=name,
                needs=team.providers(name),
                priority=task.priority,
                definition=task,
                version=heads[name] + 1,
                requests=list(task.needs),
            )
            for name, task in team.tasks.items()
        )
        self.team = team
        self.isolated: dict[str, FaultKind] = {}

    def member_for(self, task: TeamTask) -> str | None:
        """Its own member or else a replacement, if any is left."""
        return self._available(task.definition.member, set())

    def askable(self, task: TeamTask) -> list[TeamTask]:
        shared = [other for other in self.tasks.values() if other.definition.shows(task.definition.member)]
        return [other for other in shared if other.id not in task.needs and not self.cycle_with(task, other.id)]

    def fault(
        self, task: TeamTask, kind: FaultKind, message: str, run_id: str | None = None, type: str | None = None
    ) -> None:
        agent = self.team.agent_of(task.member or task.definition.member)
        task.faults.append(
            TaskFault(
                kind=kind, task=task.id, agent=agent, version=task.version, run_id=run_id, type=type, message=message
            )
        )

    def _available(self, name: str | None, tried: set[str]) -> str | None:
        if name is None or name not in self.isolated:
            return name
        if name in tried:
            return None
        tried.add(name)
        member = self.team.members[name]
        others = [member.standby, member.fallback]
        first, second = others if self.isolated[name] == "silent" else reversed(others)
        return self._available(first, tried) or self._available(second, tried)
