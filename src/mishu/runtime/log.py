"""Writing to the event log. Each function works inside its caller's transaction."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa
from pydantic import JsonValue

from mishu.core import now
from mishu.runtime.types import Event
from mishu.store import by, insert_new, lock
from mishu.store.tables import contents, erased_sources, events, pauses, run_sources, runs


class Fenced(BaseException):
    """The run has passed to another worker, or was erased. Not an `Exception`, so that no flow swallows it."""


class Stopping(BaseException):
    """The run has been told to stop, or has been revised. It may begin nothing new until it has read its log again."""


class SourceErased(Exception):
    """Something that a step read was erased before the step's result was stored."""


@dataclass(frozen=True)
class Claim:
    """The right to write to a run. Whoever takes the run over raises its epoch, which voids earlier claims."""

    run_id: str
    epoch: int
    revision: int | None = field(default=None, compare=False)


_ADVANCE = (
    runs.update()
    .where(runs.c.id == sa.bindparam("run"), runs.c.epoch == sa.bindparam("held"))
    .values(last_seq=runs.c.last_seq + 1)
    .returning(runs.c.last_seq, runs.c.stopping, runs.c.revision)
)
_ADD_EVENT = events.insert()
_ADD_CONTENT = contents.insert()
_PARENT: sa.Select[str] = sa.select(runs.c.parent_id).where(by(runs, "id"))
_GRANTS: sa.Select[Any] = sa.select(runs.c.grants).where(by(runs, "id")).with_for_update(key_share=True)
_WITHDRAW = pauses.update().where(by(pauses, "run_id"), pauses.c.status == "open").values(status="void")
_LAST_PLACE = sa.select(sa.func.max(runs.c.queued_at)).where(
    by(runs, "tenant", "user_id", "session_id"), runs.c.status == "running"
)
_ANY_ERASED = sa.select(sa.exists().where(erased_sources.c.source.in_(sa.bindparam("names", expanding=True))))


def append(
    connection: sa.Connection,
    claim: Claim,
    kind: str,
    *,
    key: str | None = None,
    data: dict[str, JsonValue] | None = None,
    content: JsonValue = None,
    unless_stopping: bool = False,
    **changes: Any,
) -> Event:
    """Add an event, with `changes` to the run's row, unless the claim is void."""
    at, data = now(), data or {}
    run = connection.execute(_ADVANCE, {"run": claim.run_id, "held": claim.epoch, "updated_at": at, **changes}).first()
    if run is None:
        raise Fenced
    if unless_stopping and (run.stopping or claim.revision not in (None, run.revision)):
        raise Stopping
    place = {"run_id": claim.run_id, "seq": run.last_seq}
    stored = data if content is None else {**data, "content": True}
    connection.execute(_ADD_EVENT, {**place, "kind": kind, "key": key, "data": stored, "at": at})
    if content is not None:
        connection.execute(_ADD_CONTENT, {**place, "body": content})
    return Event.model_construct(seq=run.last_seq, kind=kind, key=key, data=data, content=content, at=at)


def hold(connection: sa.Connection, run_id: str) -> Any:
    """A run's row, which nobody else can change until this transaction ends."""
    return connection.execute(runs.select().where(runs.c.id == run_id).with_for_update(key_share=True)).one()


def end(connection: sa.Connection, claim: Claim, status: str, content: JsonValue = None, /, **data: JsonValue) -> None:
    changes: dict[str, Any] = {"status": status, "worker": None, "deadline": None, "epoch": claim.epoch + 1}
    append(connection, claim, status, data=data, content=content, unless_stopping=status == "done", **changes)
    withdraw_questions(connection, claim.run_id)
    if parent_id := connection.scalar(_PARENT, {"_id": claim.run_id}):
        wake(connection, hold(connection, parent_id))


def withdraw_questions(connection: sa.Connection, run_id: str) -> None:
    connection.execute(_WITHDRAW, {"_run_id": run_id})


def wake(connection: sa.Connection, run: Any) -> None:
    """Offer a paused run to the workers again, and with it the runs that wait for it. Takes a held row."""
    if run.status == "paused":
        place = place_in_queue(connection, run.tenant, run.user_id, run.session_id)
        connection.execute(runs.update().where(runs.c.id == run.id).values(status="running", queued_at=place))
        if run.parent_id:
            wake(connection, hold(connection, run.parent_id))


def place_in_queue(connection: sa.Connection, tenant: str, user_id: str, session_id: str | None) -> datetime:
    """A time after that of every run going on in the session, even if machines' clocks differ."""
    if session_id is None:
        return now()
    lock(connection, "session", tenant, user_id, session_id)
    last = connection.scalar(_LAST_PLACE, {"_tenant": tenant, "_user_id": user_id, "_session_id": session_id})
    return max(now(), last + timedelta(microseconds=1)) if last else now()


def with_grants(connection: sa.Connection, run_id: str, grants: Iterable[str]) -> list[str]:
    """The run's grants and these, to be stored in this transaction."""
    return sorted({*(connection.scalar(_GRANTS, {"_id": run_id}) or ()), *grants})


def note_sources(connection: sa.Connection, run_id: str, sources: Iterable[str]) -> None:
    names = sorted(set(sources))
    if connection.scalar(_ANY_ERASED, {"names": names}):
        raise SourceErased
    connection.execute(insert_new(connection, run_sources), [{"source": name, "run_id": run_id} for name in names])
