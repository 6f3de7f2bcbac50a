"""The versioned results of one person's runs of one team.

They are steps in those runs' logs, which makes them durable, private and erasable with no table of their own.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import sqlalchemy as sa

from mishu.runtime import Event, Run, Runtime, run_source
from mishu.store import lock
from mishu.teams.values import TaskResult

_KEPT = 200


def _key(task: str) -> str:
    return f"store/{task}/result"


@dataclass(frozen=True)
class ResultStore:
    runtime: Runtime
    run: Run
    flow: str
    context: str

    async def versions(self, task: str) -> dict[int, tuple[str, TaskResult]]:
        """Each with the team run that holds it. For use inside a step."""
        return self._among(await self.runtime.earlier_steps(self.run.principal, self.flow, _key(task), _KEPT), task)

    async def read(self, key: str, task: str, version: int | None) -> TaskResult | None:
        """That version or the latest, if it may still be read. Erasing the run that made it erases this one too."""
        grants: list[str] = []

        async def find() -> list[tuple[str, TaskResult]]:
            versions = await self.versions(task)
            if not (found := versions.get(version or max(versions, default=0))):
                return []
            if (needed := await self.runtime.readable_grants(self.run.principal, found[0])) is None:
                return []
            grants.extend(needed)
            return [found]

        found = await self.run.step(
            key,
            find,
            list[tuple[str, TaskResult]],
            lambda found: [run_source(id) for id, _ in found if id != self.run.id],
            lambda _: grants,
        )
        return found[0][1] if found else None

    async def write(self, result: TaskResult) -> TaskResult:
        """Compare-and-set: if another run has taken its version meanwhile, it comes back with none."""

        def put(connection: sa.Connection) -> TaskResult:
            lock(connection, "team", self.run.principal.tenant, self.run.principal.user_id)
            versions = self._among(self.run.earlier_steps(connection, _key(result.task), _KEPT), result.task)
            taken = max(versions, default=0) >= (result.version or 0)
            return result.model_copy(update={"version": None}) if taken else result

        async def prepare() -> Callable[[sa.Connection], TaskResult]:
            return put

        return await self.run.write(_key(result.task), prepare, TaskResult)

    def _among(self, steps: Iterable[tuple[str, Event]], task: str) -> dict[int, tuple[str, TaskResult]]:
        results = [(id, TaskResult.model_validate(event.content)) for id, event in steps if event.key == _key(task)]
        return {r.version: (id, r) for id, r in results if r.version and r.context == self.context}
