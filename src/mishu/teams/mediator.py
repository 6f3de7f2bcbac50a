"""A team's flow. Members never meet: the mediator starts each as a child run, and passes on the results."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from pydantic import JsonValue, ValidationError

from mishu.core import Forbidden, Offer, Principal, Value, describe_errors
from mishu.guards import Numbering, without_new_figures
from mishu.models import Usage
from mishu.runtime import Flow, Run, RunState, Runtime, digest
from mishu.teams import report
from mishu.teams.board import Board, Job
from mishu.teams.briefing import MAX_ASKS, Briefing, brief, need_in
from mishu.teams.definition import Need, TeamDefinition
from mishu.teams.remote import remote_name
from mishu.teams.store import ResultStore
from mishu.teams.values import Assignment, FaultKind, MemberReport, Result
from mishu.text import language_of
from mishu.wording import Wording


class Plan(Value):
    """Stored when a run begins, so that editing a team does not change the runs that are under way."""

    definition: TeamDefinition
    context: str
    heads: dict[str, int]


@dataclass(frozen=True)
class Team:
    name: str
    definition: TeamDefinition
    agents: Mapping[str, Offer]
    runtime: Runtime
    wording: Wording

    @property
    def flow(self) -> Flow:
        return Flow(f"team:{self.name}", "1", self._work)

    def may_use(self, principal: Principal, definition: TeamDefinition, member: str) -> bool:
        if definition.members[member].a2a:
            return member in self.definition.members and bool(self.definition.members[member].a2a)
        agent = self.agents.get(definition.agent_of(member))
        return bool(agent and agent.allows(principal))

    async def _work(self, run: Run, input: Any) -> JsonValue:
        request = Assignment.model_validate(input)
        plan = await run.step("plan", partial(self._plan, run, request), Plan)
        return (await Mediator(self, run, request, plan).work()).model_dump(mode="json")

    async def _plan(self, run: Run, request: Assignment) -> Plan:
        team = self.definition
        for task in team.tasks.values():
            if not self.may_use(run.principal, team, task.member):
                raise Forbidden(
                    f"The team '{self.name}' needs the agent '{team.agent_of(task.member)}', which you may not use."
                )
        # A result made for another question, or under rights that the asker has since lost, is no version of this one.
        asked: JsonValue = [" ".join(request.task.split()), [message.content for message in request.history]]
        context = digest([asked, [*sorted(run.principal.roles)], run.principal.attributes])[:32]
        store = ResultStore(self.runtime, run, self.flow.name, context)
        heads = {name: max(await store.versions(name), default=0) for name in team.tasks}
        return Plan(definition=team, context=context, heads=heads)


class Mediator:
    """Works in rounds, and chooses only between them, so that no choice depends on which member was quicker."""

    def __init__(self, team: Team, run: Run, request: Assignment, plan: Plan) -> None:
        self._team = team
        self._run = run
        self._request = request
        self._definition = plan.definition
        self._board = Board(plan.definition, plan.heads)
        self._store = ResultStore(team.runtime, run, team.flow.name, plan.context)
        self._language = language_of(request.task)
        self._usage = Usage()
        self._acted = False

    async def work(self) -> report.TeamReport:
        while chosen := self._board.next_round():
            jobs = [job for job, _ in chosen]
            briefings = [await self._prepare(job, member) for job, member in chosen]
            started = [(job, briefing) for job, briefing in zip(jobs, briefings, strict=True) if briefing]
            needs = await self._run.parallel([partial(self._attempt, *each) for each in started])
            for (job, _), (need, run_id) in zip(started, needs, strict=True):
                if need is not None:
                    self._ask(job, need, run_id)
        return report.conclude(self._board, self._usage, self._acted, self._say)

    def _say(self, key: str, /, **values: object) -> str:
        return self._team.wording.say(key, self._language, **values)

    async def _prepare(self, job: Job, member: str | None) -> Briefing | None:
        """None if the task cannot be started."""
        job.attempts += 1
        if not member:
            if not any(fault.kind in ("silent", "failed", "forbidden") for fault in job.faults):
                self._board.fault(job, "isolated", self._say("team_isolated"))
            job.status = "failed"
            return None
        job.member = member
        if not await self._gather(job):
            job.status = "failed"
            return None

        async def write() -> Briefing:
            allowed = self._team.may_use(self._run.principal, self._definition, member)
            return brief(
                self._board, job, self._request, bool(self._definition.members[member].a2a), allowed, self._say
            )

        briefing = await self._run.step(f"{job.name}/{job.attempts}/briefing", write, Briefing)
        if not briefing.allowed:
            self._board.fault(job, "forbidden", self._say("team_forbidden"))
            self._board.isolated[member] = "forbidden"
            return None
        return briefing

    async def _gather(self, job: Job) -> bool:
        job.inputs = []
        for at, (task, need) in enumerate(job.needs):
            key = f"{job.name}/{job.attempts}/input-{at}"
            found = await self._store.read(key, task, need.version) if need.version else self._board.jobs[task].result
            if not found and need.if_failed == "last_good":
                found = await self._store.read(f"{key}/stale", task, None)
                found = found and found.model_copy(update={"stale": True})
            if found:
                job.inputs.append(found)
                continue
            missing = self._say("team_missing", task=f"{task} v{need.version}" if need.version else task)
            if missing not in job.notes:
                job.notes.append(missing)
                self._board.fault(job, "dependency", missing)
            if need.if_failed != "go_on":
                return False
        return True

    async def _attempt(self, job: Job, briefing: Briefing) -> tuple[JsonValue, str]:
        """Gives what the member asked for, if it did, and its run."""
        name, key = str(job.member), f"{job.name}/{job.attempts}"
        member = self._definition.members[name]
        # A remote member keeps its own time limit, since it must tell silence from an effect in doubt.
        flow = remote_name(self._team.name, name) if member.a2a else f"agent:{self._definition.agent_of(name)}"
        input = briefing.assignment.model_dump(mode="json")
        child = await self._run.child(key, flow, input, None if member.a2a else member.silence)
        acted = await self._run.step(f"{key}/acted", partial(self._has_acted, child.id), bool)
        self._acted |= acted
        if child.status != "done":
            self._failed(job, child, child.error.message if child.error else str(child.output or ""), acted)
            return None, child.id
        made = MemberReport.model_validate(child.output)
        self._usage += made.usage
        need = need_in(made.answer)
        if made.stopped:
            self._failed(job, child, made.answer, acted)
        elif need is None:
            await self._keep(job, briefing, made, child)
        elif acted or job.asks >= MAX_ASKS:
            self._failed(job, child, self._say("team_asked_late"), acted)
        else:
            return need, child.id
        return None, child.id

    async def _has_acted(self, run_id: str) -> bool:
        """Whether it began any effect that is not known to have come to nothing."""
        events = await self._team.runtime.events(run_id)
        refused = {event.key for event in events if event.kind == "effect" and not event.data["ok"]}
        return any(event.kind == "intent" and event.key not in refused for event in events)

    def _failed(self, job: Job, child: RunState, problem: str, acted: bool) -> None:
        name, error = str(job.member), child.error.type if child.error else None
        kind: FaultKind = "silent" if error == "silent" else "failed"
        if child.status == "cancelled" or error == "declined":
            kind, problem = "cancelled", f"{self._say('team_cancelled')} {problem}".strip()
        self._board.fault(job, kind, f"{problem} {self._say('team_acted')}" if acted else problem, child.id, error)
        job.silences[name] += kind == "silent"
        if kind == "failed" or job.silences[name] > self._definition.members[name].retries:
            self._board.isolated.setdefault(name, kind)
        # Another try could repeat a side effect, or do what a person has just refused.
        if acted or kind == "cancelled":
            job.status = "failed"

    def _ask(self, job: Job, asked: JsonValue, run_id: str) -> None:
        job.asks += 1
        kind: FaultKind = "need"
        try:
            need = Need.model_validate(asked).model_copy(update={"if_failed": "go_on"})
            task = self._definition.provider(job.name, need)
        except ValueError as error:
            problem = describe_errors(error.errors())[:500] if isinstance(error, ValidationError) else str(error)
        else:
            if not (cycle := self._board.cycle_with(job, task)):
                job.needs.append((task, need))
                return
            kind, problem = "cycle", self._say("team_cycle", cycle=cycle)
        self._board.fault(job, kind, problem, run_id)
        job.notes.append(self._say("team_refused", problem=problem))

    async def _keep(self, job: Job, briefing: Briefing, made: MemberReport, child: RunState) -> None:
        remote = bool(self._definition.members[str(job.member)].a2a)
        own_evidence = remote or any(call.status == "ok" for call in made.calls)
        text, passed_on = made.answer, any(result.grounded for result in job.inputs)
        if passed_on and not own_evidence:
            kept = without_new_figures(text, briefing.assignment.task)
            text = text if kept == text.strip() else f"{kept}\n\n{self._say('unsupported_removed')}".strip()
        numbering = Numbering()
        # A stranger's markers may refer to sources of its own.
        text = numbering.add(text, [] if remote else made.citations or briefing.citations)
        result = Result(
            task=job.name,
            type=self._definition.tasks[job.name].type,
            agent=self._definition.agent_of(str(job.member)),
            version=job.version,
            context=self._store.context,
            text=text,
            citations=numbering.citations,
            grounded=own_evidence or passed_on,
            run_id=child.id,
            at=child.updated_at,
        )
        job.result, job.status = await self._store.write(result), "done"
        for tool in dict.fromkeys(call.tool for call in made.calls if call.status in ("failed", "declined")):
            self._board.fault(job, "call", self._say("team_call_failed", task=job.name, tool=tool), child.id)
        if job.result.version is None:
            self._board.fault(job, "stale_write", self._say("team_stale_write"), child.id)
