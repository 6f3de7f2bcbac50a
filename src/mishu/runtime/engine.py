"""Starts runs as asyncio tasks, and takes over those whose worker is gone."""

import asyncio
import logging
from collections.abc import AsyncGenerator, Coroutine
from datetime import datetime, timedelta
from functools import partial
from typing import Any, TypeVar

from pydantic import JsonValue

from mishu.core import MishuError, Principal, Unavailable, new_id, now, storable
from mishu.runtime import claims, log
from mishu.runtime.log import Claim, Fenced
from mishu.runtime.run import Flow, Run
from mishu.runtime.signals import Signals
from mishu.runtime.values import FINAL, Event, RunState
from mishu.store import Database

T = TypeVar("T")

_POLL = 0.25

logger = logging.getLogger(__name__)


class Runtime:
    """A run outlives the request that started it. Recovery is the ordinary path: call the flow again over its log."""

    def __init__(self, database: Database, lease: float = 30) -> None:
        self._database = database
        self._lease = lease
        self._flows: dict[str, Flow] = {}
        self._signals = Signals()
        self._tasks: set[asyncio.Task[Any]] = set()
        self._held: set[Claim] = set()

    def register(self, flow: Flow) -> None:
        self._flows[flow.name] = flow

    def open(self, recover: bool) -> None:
        """Keep this worker's leases fresh. With `recover`, also pick up the runs that others left unfinished."""
        self._spawn(self._supervise(recover))

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        try:
            await self._database.write(partial(claims.release, worker=self._database.worker))
        except Unavailable as error:
            logger.warning("Unfinished runs will be recovered at the next start: %s", error)

    async def start(
        self, flow: str, principal: Principal, input: JsonValue, session_id: str | None = None, id: str | None = None
    ) -> str:
        """Returns the run's id once it is stored. Starting an id that exists changes nothing."""
        run_id = id or new_id("run")
        create = partial(
            claims.create,
            principal=principal,
            session_id=session_id,
            input=input,
            id=run_id,
            flow=flow,
            flow_version=self._flows[flow].version,
            worker=self._database.worker,
            lease_until=self._lease_end(),
        )
        await self._acquire(create)
        return run_id

    async def state(self, run_id: str) -> RunState:
        return await self._database.read(partial(log.read_state, run_id=run_id))

    async def events(self, run_id: str, after: int = 0) -> list[Event]:
        return await self._database.read(partial(log.read_events, run_id=run_id, after=after))

    async def wait(self, run_id: str) -> RunState:
        """The run's state once it is no longer running."""
        with self._signals.watch(f"stopped {run_id}") as watch:
            while (state := await self.state(run_id)).status == "running":
                if not await watch.news(_POLL):
                    await self.recover(run_id)
        return state

    async def follow(self, run_id: str, after: int = 0) -> AsyncGenerator[Event]:
        """The events after number `after`, as they are stored, until the run stops."""
        with self._signals.watch(run_id) as watch:
            while True:
                state, events = await self._database.read(partial(_progress, run_id=run_id, after=after))
                for event in events:
                    after = event.seq
                    yield event
                if state.status in FINAL:
                    return
                if not await watch.news(_POLL):
                    await self.recover(run_id)

    async def recover(self, run_id: str | None = None) -> None:
        """Take over one run, or all, if its worker has died or has let its lease run out."""
        for row in await self._database.read(partial(claims.running, run_id=run_id)):
            stale = Claim(row.id, row.epoch)
            if stale in self._held or row.flow not in self._flows:
                continue
            if not row.worker or row.lease_until < now() or not await self._database.is_alive(row.worker):
                worker = self._database.worker
                await self._acquire(
                    partial(claims.take_over, stale=stale, worker=worker, lease_until=self._lease_end())
                )

    async def _acquire(self, claim_run: "partial[Claim | None]") -> None:
        async def acquire() -> None:
            if claim := await self._database.write(claim_run):
                self._held.add(claim)
                self._spawn(self._work(claim))

        # A caller that goes away must not leave a claimed run with no task.
        await asyncio.shield(self._spawn(acquire()))

    async def _work(self, claim: Claim) -> None:
        try:
            await self._execute(claim)
        except Fenced:
            logger.info("Run %s was cancelled or has passed to another worker", claim.run_id)
        except Unavailable as error:
            logger.warning("Run %s will be resumed when its lease ends: %s", claim.run_id, error)
        finally:
            self._held.discard(claim)
            self._signals.wake(claim.run_id)
            self._signals.wake(f"stopped {claim.run_id}")

    async def _execute(self, claim: Claim) -> None:
        while ahead := await self._database.read(partial(claims.run_ahead, run_id=claim.run_id)):
            await self.wait(ahead)
        state, history = await self._database.read(partial(_progress, run_id=claim.run_id, after=0))
        if state.status != "running":
            raise Fenced
        run = Run(self._database, claim, state, history, partial(self._signals.wake, claim.run_id))
        try:
            output = await self._flows[state.flow].body(run, history[0].content)
            await self._database.write(lambda connection: log.end(connection, claim, "done", output))
        except Exception as error:
            if isinstance(error, MishuError):
                failure = error
            else:
                logger.exception("Run %s failed", run.id)
                failure = MishuError(f"Run {run.id} failed with {type(error).__name__}. The server's log has more.")
            message, kind, status = storable(str(failure)), failure.type, failure.status
            await self._database.write(lambda c: log.end(c, claim, "failed", message, type=kind, status=status))

    async def _supervise(self, recover: bool) -> None:
        while True:
            try:
                await self._database.announce()
                if held := [claim.run_id for claim in self._held]:
                    worker = self._database.worker
                    await self._database.write(
                        partial(claims.renew, worker=worker, run_ids=held, lease_until=self._lease_end())
                    )
                if recover:
                    await self.recover()
            except Exception:
                logger.exception("Could not check on runs; trying again soon")
            await asyncio.sleep(self._lease / 6)

    def _lease_end(self) -> datetime:
        return now() + timedelta(seconds=self._lease)

    def _spawn(self, work: Coroutine[Any, Any, T]) -> "asyncio.Task[T]":
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task


def _progress(connection: Any, run_id: str, after: int) -> tuple[RunState, list[Event]]:
    return log.read_state(connection, run_id), log.read_events(connection, run_id, after)
