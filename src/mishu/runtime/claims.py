"""Which worker holds a run, and whose turn it is in a session."""

from collections.abc import Collection
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa
from pydantic import JsonValue

from mishu.core import Principal, now
from mishu.runtime import log
from mishu.runtime.log import Claim
from mishu.store import batches, insert_new, lock
from mishu.store.tables import runs

MAX_ATTEMPTS = 5


def create(
    connection: sa.Connection, principal: Principal, session_id: str | None, input: JsonValue, **row: Any
) -> Claim | None:
    """Store a run with its first event. None if a run with this id exists."""
    at = now()
    added = connection.scalar(
        insert_new(connection, runs).returning(runs.c.id),
        {
            **row,
            "tenant": principal.tenant,
            "user_id": principal.user_id,
            "principal": principal.model_dump(mode="json"),
            "session_id": session_id,
            "status": "running",
            "epoch": 1,
            "attempts": 1,
            "last_seq": 0,
            "erased": False,
            "created_at": at,
            "queued_at": place_in_queue(connection, principal.tenant, principal.user_id, session_id),
            "updated_at": at,
        },
    )
    if not added:
        return None
    claim = Claim(added, 1)
    log.append(connection, claim, "started", content=input)
    return claim


def _running_in(tenant: str, user_id: str, session_id: str) -> sa.ColumnElement[bool]:
    return sa.and_(
        runs.c.tenant == tenant, runs.c.user_id == user_id, runs.c.session_id == session_id, runs.c.status == "running"
    )


def place_in_queue(connection: sa.Connection, tenant: str, user_id: str, session_id: str | None) -> datetime:
    """A time after that of every run going on in the session, even if machines' clocks differ."""
    if session_id is None:
        return now()
    lock(connection, "session", tenant, user_id, session_id)
    last = connection.scalar(sa.select(sa.func.max(runs.c.queued_at)).where(_running_in(tenant, user_id, session_id)))
    return max(now(), last + timedelta(microseconds=1)) if last else now()


def run_ahead(connection: sa.Connection, run_id: str) -> str | None:
    """The run that this one must wait for, since a session takes one turn at a time."""
    own = connection.execute(runs.select().where(runs.c.id == run_id)).one()
    if own.session_id is None or own.status != "running":
        return None
    earlier = _running_in(own.tenant, own.user_id, own.session_id) & (runs.c.queued_at < own.queued_at)
    nearest: sa.Select[str] = sa.select(runs.c.id).where(earlier).order_by(runs.c.queued_at.desc()).limit(1)
    return connection.scalar(nearest)


def running(connection: sa.Connection, run_id: str | None = None) -> list[sa.Row[*tuple[Any, ...]]]:
    query = sa.select(runs.c.id, runs.c.flow, runs.c.worker, runs.c.lease_until, runs.c.epoch)
    query = query.where(runs.c.status == "running").order_by(runs.c.queued_at)
    return list(connection.execute(query.where(runs.c.id == run_id) if run_id else query))


def take_over(connection: sa.Connection, stale: Claim, worker: str, lease_until: datetime) -> Claim | None:
    """Void the stale claim. None if another worker was first, or if the run has been tried too often."""
    attempts = connection.scalar(
        runs.update()
        .where(runs.c.id == stale.run_id, runs.c.epoch == stale.epoch, runs.c.status == "running")
        .values(
            epoch=stale.epoch + 1,
            worker=worker,
            lease_until=lease_until,
            attempts=runs.c.attempts + sa.case((runs.c.worker.is_(None), 0), else_=1),
        )
        .returning(runs.c.attempts)
    )
    if attempts is None:
        return None
    claim = Claim(stale.run_id, stale.epoch + 1)
    if attempts > MAX_ATTEMPTS:
        message = f"The run was interrupted {MAX_ATTEMPTS} times and was given up. See the server's log for why."
        log.end(connection, claim, "failed", message, type="too_many_attempts", status=500)
        return None
    log.append(connection, claim, "resumed", data={"attempt": attempts})
    return claim


def renew(connection: sa.Connection, worker: str, run_ids: Collection[str], lease_until: datetime) -> None:
    for batch in batches(sorted(run_ids)):
        connection.execute(
            runs.update().where(runs.c.id.in_(batch), runs.c.worker == worker).values(lease_until=lease_until)
        )


def release(connection: sa.Connection, worker: str) -> None:
    """Hand back a stopping worker's runs. An orderly stop does not count as a failed attempt."""
    connection.execute(runs.update().where(runs.c.status == "running", runs.c.worker == worker).values(worker=None))
