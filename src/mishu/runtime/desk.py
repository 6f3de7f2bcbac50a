"""Runs as people may see and steer them."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from datetime import datetime

import sqlalchemy as sa
from pydantic import Field, JsonValue

from mishu.core import Conflict, Forbidden, Pause, Principal, Value
from mishu.runtime import reading
from mishu.runtime.engine import Runtime
from mishu.runtime.erasure import run_source
from mishu.runtime.replay import Replay
from mishu.runtime.values import FINAL, Event, Failure, RunState, Status
from mishu.store import Database
from mishu.store.tables import pauses, run_sources, runs

_WITHHELD = "Only the run's owner can read this."


class RunView(Value):
    id: str
    flow: str
    status: Status
    user_id: str
    session_id: str | None
    parent_id: str | None
    output: JsonValue = Field(description="Its answer. For a cancelled run, any effects that were left standing.")
    details: dict[str, JsonValue] | None = Field(description="The rest of what the flow returned.")
    error: Failure | None
    pause: Pause | None = Field(description="The first of `pauses` that you can answer, or else the first.")
    pauses: list[Pause]
    deadline: datetime | None
    trace_id: str | None
    configuration: str | None = Field(description="The version of the prompts and model settings that it began with.")
    created_at: datetime
    updated_at: datetime


class Awaiting(Pause):
    user_id: str
    updated_at: datetime


def _view(state: RunState, viewer: Principal) -> RunView:
    is_owner = state.principal.user_id == viewer.user_id
    output, details, error = state.output, None, state.error
    if not is_owner:
        output, error = None, error and error.model_copy(update={"message": _WITHHELD})
    elif isinstance(output, dict) and "answer" in output:
        details = dict(output)
        output = details.pop("answer")
    shown = [
        pause if is_owner or pause.role in viewer.roles else pause.model_copy(update={"question": None})
        for pause in state.pauses
    ]
    shown.sort(key=lambda pause: not (pause.role in viewer.roles if pause.role else is_owner))
    return RunView(
        **state.model_dump(
            include={"id", "status", "parent_id", "deadline", "configuration", "created_at", "updated_at"}
        ),
        flow=state.flow.rpartition(":")[2],
        user_id=state.principal.user_id,
        trace_id=state.trace and state.trace.split("-")[1],
        session_id=state.session_id if is_owner else None,
        output=output,
        details=details,
        error=error,
        pause=shown[0] if shown else None,
        pauses=shown,
    )


class Desk:
    """The owner sees everything. An admin sees a run's shape, and someone whom it has asked sees their question."""

    def __init__(self, database: Database, runtime: Runtime) -> None:
        self._database = database
        self._runtime = runtime

    async def all(
        self, viewer: Principal, status: Status | None = None, limit: int = 50, offset: int = 0
    ) -> list[RunView]:
        """The latest first."""
        waiting = sa.select(pauses.c.run_id).where(
            pauses.c.tenant == viewer.tenant, pauses.c.status == "open", pauses.c.role.in_(viewer.roles)
        )
        query = sa.select(runs.c.id).where(runs.c.tenant == viewer.tenant)
        if not viewer.is_admin:
            query = query.where((runs.c.user_id == viewer.user_id) | runs.c.id.in_(waiting))
        if status:
            query = query.where(runs.c.status == status)
        query = query.order_by(runs.c.created_at.desc()).limit(limit).offset(offset)
        return await self._database.read(
            lambda c: [_view(reading.read_state(c, id), viewer) for id in c.scalars(query).all()]
        )

    async def awaiting(self, viewer: Principal, limit: int = 100, pause_id: str | None = None) -> list[Awaiting]:
        """The reviews for the viewer's roles and the doubts that they may settle, oldest first."""
        is_own = runs.c.user_id == viewer.user_id
        theirs = ((pauses.c.kind == "review") & pauses.c.role.in_(viewer.roles)) | (
            (pauses.c.kind == "in_doubt") & (sa.true() if viewer.is_admin else is_own)
        )
        query = reading.OPEN_PAUSES.where(pauses.c.tenant == viewer.tenant, theirs, runs.c.id == pauses.c.run_id)
        query = query.add_columns(runs.c.user_id, runs.c.updated_at).order_by(None).order_by(pauses.c.id).limit(limit)
        query = query.where(pauses.c.id == pause_id) if pause_id else query
        found = []
        for row in await self._database.read(lambda connection: connection.execute(query).all()):
            fields = dict(row._mapping)
            if row.kind == "in_doubt" and row.user_id != viewer.user_id:  # enough to look the call up by
                fields["question"] = {name: row.question[name] for name in ("tool", "key")}
            found.append(Awaiting(**fields))
        return found

    async def get(self, viewer: Principal, run_id: str) -> RunView:
        return _view(await self._visible(viewer, run_id), viewer)

    async def wait(self, viewer: Principal, run_id: str) -> RunView:
        await self._visible(viewer, run_id)
        return _view(await self._runtime.wait(run_id), viewer)

    async def resume(self, viewer: Principal, run_id: str, pause_id: str, answer: JsonValue) -> RunView:
        await self._visible(viewer, run_id)
        await self._runtime.answer(run_id, pause_id, viewer, answer)
        return await self.get(viewer, run_id)

    async def cancel(self, viewer: Principal, run_id: str) -> RunView:
        state = await self._visible(viewer, run_id)
        if state.principal.user_id != viewer.user_id:
            viewer.require_admin("cancel someone else's run")
        if state.status in FINAL and state.status != "cancelled":
            raise Conflict(f"The run has ended already, as '{state.status}'.")
        # A turn's work may be going on in the run that it handed over to.
        handed = sa.select(run_sources.c.run_id).where(run_sources.c.source == run_source(run_id))
        others = await self._database.read(lambda c: c.scalars(handed).all()) if state.session_id else []
        for id in (run_id, *others):
            await self._runtime.cancel(id, viewer.user_id)
        return await self.get(viewer, run_id)

    async def replay(self, viewer: Principal, run_id: str) -> Replay:
        if (await self._visible(viewer, run_id)).principal.user_id != viewer.user_id:
            raise Forbidden("A replay shows a run's content, which only its owner can read.")
        return await self._runtime.replay(run_id)

    async def follow(self, viewer: Principal, run_id: str, after: int = 0) -> AsyncGenerator[Event]:
        is_owner = (await self._visible(viewer, run_id)).principal.user_id == viewer.user_id
        async with aclosing(self._runtime.follow(run_id, after)) as events:
            async for event in events:
                yield event if is_owner else event.model_copy(update={"content": None})

    async def _visible(self, viewer: Principal, run_id: str) -> RunState:
        def read(connection: sa.Connection) -> RunState:
            state = reading.read_state(connection, run_id)
            if state.principal.tenant == viewer.tenant and (
                state.principal.user_id == viewer.user_id or viewer.is_admin or _has_asked(connection, run_id, viewer)
            ):
                return state
            raise reading.no_such_run(run_id)

        return await self._database.read(read)


def _has_asked(connection: sa.Connection, run_id: str, viewer: Principal) -> bool:
    theirs = (pauses.c.run_id.in_(reading.family(connection, run_id)), pauses.c.role.in_(viewer.roles))
    return bool(connection.scalar(sa.select(sa.exists().where(*theirs))))
