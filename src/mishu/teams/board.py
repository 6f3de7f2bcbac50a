"""Where each task and member of one run stands. It does no I/O, so a resumed run arrives at the same state."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

from mishu.teams.definition import Need, TeamDefinition, cycle_in
from mishu.teams.values import Fault, FaultKind, Result


@dataclass
class Job:
    """`needs` pairs each need with the task that meets it. `notes` are refusals that the member is told of."""

    name: str
    version: int
    needs: list[tuple[str, Need]]
    status: Literal["waiting", "done", "failed"] = "waiting"
    member: str | None = None
    attempts: int = 0
    asks: int = 0
    silences: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)
    inputs: list[Result] = field(default_factory=list)
    result: Result | None = None
    faults: list[Fault] = field(default_factory=list)


class Board:
    def __init__(self, team: TeamDefinition, heads: dict[str, int]) -> None:
        self.team = team
        self.jobs = {
            name: Job(name, heads[name] + 1, [(team.provider(name, need), need) for need in task.needs])
            for name, task in team.tasks.items()
        }
        self.isolated: dict[str, FaultKind] = {}

    def next_round(self) -> list[tuple[Job, str | None]]:
        """The ready tasks that fit the limits, by priority, each with the member that is to do it if any is left."""
        ready = [
            job
            for job in self.jobs.values()
            if job.status == "waiting" and all(self.jobs[task].status != "waiting" for task, _ in job.needs)
        ]
        chosen: list[tuple[Job, str | None]] = []
        for job in sorted(ready, key=lambda job: -self.team.tasks[job.name].priority):
            member = self._available(self.team.tasks[job.name].member, set())
            if not member or sum(member == busy for _, busy in chosen) < self.team.members[member].concurrency:
                chosen.append((job, member))
        return chosen[: self.team.concurrency]

    def cycle_with(self, job: Job, task: str) -> str | None:
        graph = {name: [needed for needed, _ in other.needs] for name, other in self.jobs.items()}
        return cycle_in({**graph, job.name: [*graph[job.name], task]})

    def askable(self, job: Job) -> list[str]:
        member, given = self.team.tasks[job.name].member, {task for task, _ in job.needs}
        shown = [name for name, task in self.team.tasks.items() if task.shows(member) and name not in given]
        return [name for name in shown if not self.cycle_with(job, name)]

    def fault(
        self, job: Job, kind: FaultKind, message: str, run_id: str | None = None, type: str | None = None
    ) -> None:
        agent = self.team.agent_of(job.member or self.team.tasks[job.name].member)
        job.faults.append(
            Fault(kind=kind, task=job.name, agent=agent, version=job.version, run_id=run_id, type=type, message=message)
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
