"""A team's output: the answer, with everything that went wrong added by code."""

from pydantic import Field

from mishu.core import Citation, ModelUnavailable, RunFailed, ToldFailure, Value
from mishu.guards import Numbering
from mishu.models import Usage
from mishu.teams.board import Board, Job
from mishu.teams.briefing import Say
from mishu.teams.values import Fault


class Input(Value):
    task: str
    agent: str
    version: int | None
    stale: bool


class TaskReport(Value):
    status: str
    agent: str | None
    version: int | None
    run_id: str | None = Field(description="The member's run that gave the result.")
    inputs: list[Input]


class TeamReport(Value):
    answer: str
    degraded: bool = Field(description="Something was missing, stale or done by a fallback. The answer says what.")
    citations: list[Citation]
    tasks: dict[str, TaskReport]
    faults: list[Fault]
    usage: Usage


def conclude(board: Board, usage: Usage, acted: bool, say: Say) -> TeamReport:
    jobs, numbering = list(board.jobs.values()), Numbering()
    faults = [fault for job in jobs for fault in job.faults]
    notes = list(dict.fromkeys(note for job in jobs for note in _notes(board, job, say)))
    results = [job.result for job in jobs if job.result]
    # Failing would undo what a person approved, so a team that has acted ends with what it has.
    if not results and not acted:
        if any(fault.type == ModelUnavailable.type for fault in faults):
            raise ToldFailure(" ".join(notes))
        raise RunFailed(" ".join(notes), "team_failed", 502)
    if final := board.jobs[board.team.final].result:
        parts = [numbering.add(final.text, final.citations)]
    else:
        parts = [say("team_unfinished"), *(f"{r.task}: {numbering.add(r.text, r.citations)}" for r in results)]
    return TeamReport(
        answer="\n\n".join(filter(None, [*parts, numbering.add("\n".join(notes), [])])),
        degraded=bool(notes),
        citations=numbering.citations,
        tasks={job.name: _summary(board, job) for job in jobs},
        faults=faults,
        usage=usage,
    )


def _notes(board: Board, job: Job, say: Say) -> list[str]:
    if not job.result:
        fault = job.faults[-1]
        return [say("team_failed", task=job.name, agent=fault.agent, version=fault.version, problem=fault.message)]
    notes = [say("team_stale", task=r.task, version=r.version, date=r.at.date()) for r in job.inputs if r.stale]
    # An agent reports its own failed calls, but the member that reads its result may leave them out.
    shown = ("dependency",) if job.name == board.team.final else ("dependency", "call")
    notes += [fault.message for fault in job.faults if fault.kind in shown]
    usual = board.team.tasks[job.name].member
    if job.member not in (usual, board.team.members[usual].standby):
        notes.append(say("team_fallback", task=job.name, agent=job.result.agent))
    return notes


def _summary(board: Board, job: Job) -> TaskReport:
    return TaskReport(
        status=job.status,
        agent=job.member and board.team.agent_of(job.member),
        version=job.result.version if job.result else None,
        run_id=job.result.run_id if job.result else None,
        inputs=[Input(task=r.task, agent=r.agent, version=r.version, stale=r.stale) for r in job.inputs],
    )
