"""Strategies that plan first."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Self

from pydantic import BaseModel, Field, model_validator

from mishu.agents.executor import Executor, Task, TaskGraph
from mishu.agents.loop import LoopResult, react
from mishu.agents.reflection import reflexion
from mishu.agents.work import Work
from mishu.core import Message, RunFailed

_RESULT_CHARACTERS = 12_000


class PlannedTask(BaseModel, coerce_numbers_to_str=True):
    id: str = Field(pattern=r"^[\w-]{1,40}$")
    goal: str = Field(min_length=1)
    needs: list[str] = Field(default=[], description="Ids of this plan's tasks whose results it needs.")
    key: bool = Field(default=False, description="Whether a mistake in it would spoil the whole.")


class Plan(BaseModel):
    tasks: list[PlannedTask] = Field(max_length=12)

    def graph(self) -> TaskGraph[Task]:
        return TaskGraph(Task(id=task.id, needs=task.needs) for task in self.tasks)

    @model_validator(mode="after")
    def _is_a_graph(self) -> Self:
        self.graph()
        return self


TaskRunner = Callable[[Work, str, PlannedTask, str], Awaitable[LoopResult]]


class PlanExecutor(Executor[Task, LoopResult]):
    """Starts no further round once a task has failed. `earlier` are the results of the plans before this one."""

    def __init__(self, work: Work, key: str, goal: str, plan: Plan, earlier: list[str], do: TaskRunner) -> None:
        super().__init__(work.run)
        self.results: dict[str, str] = {}
        self.failures: list[str] = []
        self._work = work
        self._goal = goal
        self._earlier = earlier
        self._do = do
        self._planned = {task.id: task for task in plan.tasks}
        self._keys = {task.id: f"{key}/{at}" for at, task in enumerate(plan.tasks, 1)}

    def admit(self, task: Task, chosen: Sequence[Task]) -> bool:
        return not self.failures

    async def attempt(self, task: Task) -> LoopResult:
        planned = self._planned[task.id]
        known = _listed([*self._earlier, *(self.results[need] for need in task.needs)])
        request = self._work.say("agent_task", task=self._goal, goal=planned.goal, done=known)
        return await self._do(self._work, self._keys[task.id], planned, request)

    def finish(self, task: Task, result: LoopResult) -> None:
        task.status = "failed" if result.failed else "done"
        summary = f"{self._planned[task.id].goal}: {result.answer}"
        if result.failed:
            self.failures.append(f"{summary}\n{result.record}")
        else:
            self.results[task.id] = summary


async def plan(work: Work, goal: str, history: Sequence[Message]) -> str:
    """Each task is one round of tool calls."""
    return await _follow_plans(work, goal, history, lambda work, key, _, request: react(work, key, request, once=True))


async def combined(work: Work, goal: str, history: Sequence[Message]) -> str:
    """Each task is a loop of its own, and the key ones are criticised."""
    return await _follow_plans(
        work, goal, history, lambda work, key, task, request: (reflexion if task.key else react)(work, key, request)
    )


async def _follow_plans(work: Work, goal: str, history: Sequence[Message], do: TaskRunner) -> str:
    """A failed task leads to a new plan for the rest. If the last plan fails too, so does the run."""
    goal = "\n".join([*(f"({turn.role}) {turn.content[:500]}" for turn in history), goal])
    tools = "\n".join(f"- {tool.name}: {tool.description[:200]}" for tool in await work.offer("plan", goal))
    done: list[str] = []
    failures: list[str] = []
    for n in range(1, work.definition.retries + 2):
        request = work.say("agent_plan", task=goal, tools=tools or "-", done=_listed(done), failures=_listed(failures))
        plan = await work.decide(f"plan-{n}", request, Plan)
        executor = PlanExecutor(work, f"plan-{n}", goal, plan, done, do)
        await executor.execute(plan.graph())
        done, failures = [*done, *executor.results.values()], failures + executor.failures
        if not executor.failures:
            request = work.say("agent_conclude", task=goal, done=_listed(done), failures=_listed(failures))
            return (await work.think("conclusion", [Message(role="user", content=request)])).content
    raise RunFailed(work.say("agent_no_plan", failure=failures[-1][:500]), "plan_failed", 502)


def _listed(items: Sequence[str]) -> str:
    share = _RESULT_CHARACTERS // max(1, len(items))
    return "\n".join(f"- {item if len(item) <= share else item[:share] + ' [...]'}" for item in items) or "-"
