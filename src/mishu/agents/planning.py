"""Strategies that plan first."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from graphlib import CycleError, TopologicalSorter
from typing import Self

from pydantic import BaseModel, Field, model_validator

from mishu.agents.loop import Attempt, react
from mishu.agents.reflection import reflexion
from mishu.agents.work import Work
from mishu.core import Message, RunFailed

_RESULT_CHARACTERS = 12_000


class Task(BaseModel, coerce_numbers_to_str=True):
    id: str = Field(pattern=r"^[\w-]{1,40}$")
    goal: str = Field(min_length=1)
    needs: list[str] = Field(default=[], description="Ids of this plan's tasks whose results it needs.")
    key: bool = Field(default=False, description="Whether a mistake in it would spoil the whole.")


class Plan(BaseModel):
    tasks: list[Task] = Field(max_length=12)

    @model_validator(mode="after")
    def _is_a_graph(self) -> Self:
        graph = {task.id: task.needs for task in self.tasks}
        if len(graph) < len(self.tasks):
            raise ValueError("two tasks have the same id")
        if unknown := {need for task in self.tasks for need in task.needs} - graph.keys():
            raise ValueError(f"'{min(unknown)}' is needed but is no task of this plan")
        try:
            TopologicalSorter(graph).prepare()
        except CycleError as error:
            raise ValueError(f"these tasks wait for each other: {', '.join(error.args[1])}") from None
        return self


Doer = Callable[[Work, str, Task, str], Awaitable[Attempt]]


async def plan(work: Work, goal: str, history: Sequence[Message]) -> str:
    """Each task is one round of tool calls."""
    return await _follow_plans(work, goal, history, lambda work, key, _, request: react(work, key, request, once=True))


async def combined(work: Work, goal: str, history: Sequence[Message]) -> str:
    """Each task is a loop of its own, and the key ones are criticised."""
    return await _follow_plans(
        work, goal, history, lambda work, key, task, request: (reflexion if task.key else react)(work, key, request)
    )


async def _follow_plans(work: Work, goal: str, history: Sequence[Message], do: Doer) -> str:
    """A failed task leads to a new plan for the rest. If the last plan fails too, so does the run."""
    goal = "\n".join([*(f"({turn.role}) {turn.content[:500]}" for turn in history), goal])
    tools = "\n".join(f"- {tool.name}: {tool.description[:200]}" for tool in await work.offer("plan", goal))
    done: list[str] = []
    failures: list[str] = []
    for n in range(1, work.definition.retries + 2):
        request = work.say("agent_plan", task=goal, tools=tools or "-", done=_listed(done), failures=_listed(failures))
        tasks = (await work.decide(f"plan-{n}", request, Plan)).tasks
        results, failed = await _carry_out(work, f"plan-{n}", goal, tasks, done, do)
        done, failures = done + results, failures + failed
        if not failed:
            request = work.say("agent_conclude", task=goal, done=_listed(done), failures=_listed(failures))
            return (await work.think("conclusion", [Message(role="user", content=request)])).content
    raise RunFailed(work.say("agent_no_plan", failure=failures[-1][:500]), "plan_failed", 502)


async def _carry_out(
    work: Work, key: str, goal: str, tasks: list[Task], earlier: list[str], do: Doer
) -> tuple[list[str], list[str]]:
    """Tasks whose needs are met run in parallel. Gives the results and the failures."""
    results: dict[str, str] = {}
    failures: list[str] = []

    async def one(task: Task) -> Attempt:
        known = _listed([*earlier, *(results[need] for need in task.needs)])
        return await do(
            work, f"{key}/{tasks.index(task) + 1}", task, work.say("agent_task", task=goal, goal=task.goal, done=known)
        )

    while not failures and (ready := [t for t in tasks if t.id not in results and results.keys() >= set(t.needs)]):
        for task, attempt in zip(ready, await work.run.parallel([partial(one, task) for task in ready]), strict=True):
            if attempt.failed:
                failures.append(f"{task.goal}: {attempt.answer}\n{attempt.record}")
            else:
                results[task.id] = f"{task.goal}: {attempt.answer}"
    return list(results.values()), failures


def _listed(items: Sequence[str]) -> str:
    share = _RESULT_CHARACTERS // max(1, len(items))
    return "\n".join(f"- {item if len(item) <= share else item[:share] + ' [...]'}" for item in items) or "-"
