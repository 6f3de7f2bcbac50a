"""The event log's statements. Each function works inside its caller's transaction."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa
from pydantic import JsonValue

from mishu.core import ERASED, NotFound, now
from mishu.runtime.values import FINAL, Event, Failure, RunState
from mishu.store import insert_new
from mishu.store.tables import contents, erased_sources, events, run_sources, runs


class Fenced(BaseException):
    """The run has passed to another worker, or was cancelled. Not an `Exception`, so that no flow swallows it."""


class SourceErased(Exception):
    """Something that a step read was erased before the step's result was stored."""


@dataclass(frozen=True)
class Claim:
    """The right to write to a run. Whoever takes the run over raises its epoch, which voids earlier claims."""

    run_id: str
    epoch: int


_ADVANCE = (
    runs.update()
    .where(runs.c.id == sa.bindparam("run"), runs.c.epoch == sa.bindparam("held"))
    .values(last_seq=runs.c.last_seq + 1)
    .returning(runs.c.last_seq)
)
_ADD_EVENT = events.insert()
_ADD_CONTENT = contents.insert()


def append(
    connection: sa.Connection,
    claim: Claim,
    kind: str,
    *,
    key: str | None = None,
    data: dict[str, JsonValue] | None = None,
    content: JsonValue = None,
    **changes: Any,
) -> None:
    """Add an event, with `changes` to the run's row, unless the claim is void."""
    at = now()
    seq = connection.scalar(_ADVANCE, {"run": claim.run_id, "held": claim.epoch, "updated_at": at, **changes})
    if seq is None:
        raise Fenced
    place = {"run_id": claim.run_id, "seq": seq}
    data = {**(data or {}), "content": True} if content is not None else data or {}
    connection.execute(_ADD_EVENT, {**place, "kind": kind, "key": key, "data": data, "at": at})
    if content is not None:
        connection.execute(_ADD_CONTENT, {**place, "body": content})


def end(connection: sa.Connection, claim: Claim, status: str, content: JsonValue = None, /, **data: JsonValue) -> None:
    append(connection, claim, status, data=data, content=content, status=status, worker=None, epoch=claim.epoch + 1)


def note_sources(connection: sa.Connection, run_id: str, sources: Iterable[str]) -> None:
    names = sorted(set(sources))
    if connection.scalar(sa.select(erased_sources.c.source).where(erased_sources.c.source.in_(names)).limit(1)):
        raise SourceErased
    connection.execute(insert_new(connection, run_sources), [{"source": name, "run_id": run_id} for name in names])


def read_events(connection: sa.Connection, run_id: str, after: int = 0) -> list[Event]:
    same_place = (contents.c.run_id == events.c.run_id) & (contents.c.seq == events.c.seq)
    rows = connection.execute(
        sa.select(events, contents.c.body)
        .select_from(events.outerjoin(contents, same_place))
        .where(events.c.run_id == run_id, events.c.seq > after)
        .order_by(events.c.seq)
    )
    found = []
    for row in rows:
        data = dict(row.data)
        erased = data.pop("content", False) and row.body is None
        content = ERASED if erased else row.body
        found.append(Event(seq=row.seq, kind=row.kind, key=row.key, data=data, content=content, at=row.at))
    return found


def read_state(connection: sa.Connection, run_id: str) -> RunState:
    row = connection.execute(runs.select().where(runs.c.id == run_id)).first()
    if not row:
        raise NotFound(f"There is no run '{run_id}'.")
    fields = {name: value for name, value in row._mapping.items() if name in RunState.model_fields}
    if row.status in FINAL:
        last = read_events(connection, run_id, row.last_seq - 1)[0]
        if row.status == "failed":
            fields["error"] = Failure.model_validate({**last.data, "message": last.content})
        else:
            fields["output"] = last.content
    return RunState(**fields)
