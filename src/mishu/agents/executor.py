"""The task-graph executor, on which agents' plans, teams and LangGraph graphs all run."""

import graphlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Generic, Literal, TypeVar

from mishu.runtime import Run


@dataclass(kw_only=True)
class Task:
    """It is ready once all its `needs` have ended, well or badly. If an attempt leaves it waiting, it runs again."""

    id: str
    needs: list[str] = field(default_factory=list)
    priority: int = 0
    status: Literal["waiting", "done", "failed"] = "waiting"


T = TypeVar("T", bound=Task)
R = TypeVar("R")


class TaskGraph(Generic[T]):
    """A repeated id, an unknown need or a cycle raises a ValueError, worded for whoever wrote the tasks."""

    def __init__(self, tasks: Iterable[T]) -> None:
        self.tasks: dict[str, T] = {}
        for task in tasks:
            if task.id in self.tasks:
                raise ValueError(f"two tasks have the id '{task.id}'")
            self.tasks[task.id] = task
        if unknown := {need for task in self.tasks.values() for need in task.needs} - self.tasks.keys():
            raise ValueError(f"'{min(unknown)}' is needed but is none of the tasks")
        if cycle := _cycle_in(self._needs()):
            raise ValueError(f"the tasks wait for each other in a cycle, {cycle}; remove one of these needs")

    def ready(self) -> list[T]:
        """By priority, and then in the order in which they were given."""
        ended = {task.id for task in self.tasks.values() if task.status != "waiting"}
        ready = [task for task in self.tasks.values() if task.id not in ended and ended.issuperset(task.needs)]
        return sorted(ready, key=lambda task: -task.priority)

    def cycle_with(self, task: T, need: str) -> str | None:
        """The cycle that this further need would close, such as `a -> b -> a`."""
        return _cycle_in({**self._needs(), task.id: [*task.needs, need]})

    def _needs(self) -> dict[str, list[str]]:
        return {task.id: task.needs for task in self.tasks.values()}


class Executor(ABC, Generic[T, R]):
    """Runs a graph in rounds. Only `attempt` runs in parallel, and every choice is made between rounds.

    So no choice depends on which task was quicker, and a resumed or replayed run makes the same ones.
    """

    def __init__(self, run: Run, concurrency: int | None = None) -> None:
        self._run = run
        self._concurrency = concurrency

    async def execute(self, graph: TaskGraph[T]) -> None:
        while chosen := self._next_round(graph):
            started = [task for task in chosen if await self.prepare(task)]
            results = await self._run.parallel([partial(self.attempt, task) for task in started])
            for task, result in zip(started, results, strict=True):
                self.finish(task, result)

    def admit(self, task: T, chosen: Sequence[T]) -> bool:
        """Whether a ready task joins those `chosen` for this round. An empty round ends the execution."""
        return True

    async def prepare(self, task: T) -> bool:
        """Whether it can start. One that cannot still uses up its place in the round."""
        return True

    @abstractmethod
    async def attempt(self, task: T) -> R: ...

    @abstractmethod
    def finish(self, task: T, result: R) -> None:
        """Takes each result in the round's order, once all of its attempts have ended."""

    def _next_round(self, graph: TaskGraph[T]) -> list[T]:
        chosen: list[T] = []
        for task in graph.ready():
            if len(chosen) != self._concurrency and self.admit(task, chosen):
                chosen.append(task)
        return chosen


def _cycle_in(needs: Mapping[str, Iterable[str]]) -> str | None:
    try:
        graphlib.TopologicalSorter(needs).prepare()
    except graphlib.CycleError as error:
        return " -> ".join(reversed(error.args[1]))
    return None
