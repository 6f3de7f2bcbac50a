"""Writing to the event log. Each function works inside its caller's transaction."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa
from pydantic import JsonValue

from mishu.core import now
from mishu.runtime.packing import PACKED_KINDS, ContentPacker, plain_columns
from mishu.runtime.types import Event
from mishu.store import Texts, by, insert_new, keep_shared, lock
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


@dataclass(frozen=True)
class NewEvent:
    """`texts` are stored elsewhere, and its content may refer to them."""

    kind: str
    key: str | None = None
    data: dict[str, JsonValue] = field(default_factory=dict)
    content: JsonValue = None
    texts: Texts = field(default_factory=dict)


_ADVANCE = (
    runs.update()
    .where(runs.c.id == sa.bindparam("run"), runs.c.epoch == sa.bindparam("held"))
    .values(last_seq=runs.c.last_seq + sa.bindparam("count"))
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
    return append_all(connection, claim, [NewEvent(kind, key, data or {}, content)], None, unless_stopping, changes)[0]


def append_all(
    connection: sa.Connection,
    claim: Claim,
    new: Sequence[NewEvent],
    packer: ContentPacker | None,
    unless_stopping: bool,
    changes: dict[str, Any],
) -> list[Event]:
    at, advance = now(), {"run": claim.run_id, "held": claim.epoch, "count": len(new)}
    if not (run := connection.execute(_ADVANCE, {**advance, "updated_at": at, **changes}).first()):
        raise Fenced
    if unless_stopping and (run.stopping or claim.revision not in (None, run.revision)):
        raise Stopping
    added, rows, bodies = [], [], []
    for seq, one in enumerate(new, run.last_seq - len(new) + 1):
        place = {"run_id": claim.run_id, "seq": seq}
        fields: dict[str, Any] = {"kind": one.kind, "key": one.key, "at": at}
        added.append(Event.model_construct(seq=seq, data=one.data, content=one.content, **fields))
        rows.append({**place, **fields, "data": one.data if one.content is None else {**one.data, "content": True}})
        if one.content is not None and packer and one.kind in PACKED_KINDS:
            keep_shared(connection, one.texts)
            bodies.append(place | packer.columns(seq, one.content, one.texts))
        elif one.content is not None:
            bodies.append(place | plain_columns(one.content))
    connection.execute(_ADD_EVENT, rows)
    if bodies:
        connection.execute(_ADD_CONTENT, bodies)
    return added


def hold(connection: sa.Connection, run_id: str) -> Any:
    """A run's row, which nobody else can change until this transaction ends."""
    return connection.execute(runs.select().where(runs.c.id == run_id).with_for_update(key_share=True)).one()


def end(connection: sa.Connection, claim: Claim, status: str, content: JsonValue = None, /, **data: JsonValue) -> None:
    append(connection, claim, status, data=data, content=content, **ending(claim, status))
    withdraw_questions(connection, claim.run_id)
    if parent_id := connection.scalar(_PARENT, {"_id": claim.run_id}):
        wake(connection, hold(connection, parent_id))


def ending(claim: Claim, status: str) -> dict[str, Any]:
    """The changes to a run's row that go with its last event."""
    return {"status": status, "worker": None, "deadline": None, "epoch": claim.epoch + 1}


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
    return place_after(last_in_queue(connection, tenant, user_id, session_id))


def last_in_queue(connection: sa.Connection, tenant: str, user_id: str, session_id: str | None) -> datetime | None:
    """The latest place of the runs that are going on in the session. Nobody else can take one until the commit."""
    if session_id is None:
        return None
    lock(connection, "session", tenant, user_id, session_id)
    session = {"_tenant": tenant, "_user_id": user_id, "_session_id": session_id}
    last: datetime | None = connection.scalar(_LAST_PLACE, session)
    return last


def place_after(last: datetime | None) -> datetime:
    """A later time, even if machines' clocks differ."""
    return max(now(), last + timedelta(microseconds=1)) if last else now()


def with_grants(connection: sa.Connection, run_id: str, grants: Iterable[str]) -> list[str]:
    """The run's grants and these, to be stored in this transaction."""
    return sorted({*(connection.scalar(_GRANTS, {"_id": run_id}) or ()), *grants})


def note_sources(connection: sa.Connection, run_id: str, sources: Iterable[str]) -> None:
    names = sorted(set(sources))
    if connection.scalar(_ANY_ERASED, {"names": names}):
        raise SourceErased
    connection.execute(insert_new(connection, run_sources), [{"source": name, "run_id": run_id} for name in names])
