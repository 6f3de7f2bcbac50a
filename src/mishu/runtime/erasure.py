"""Removing what people and models wrote from the log, while its structure stays."""

import json
from collections.abc import Collection

import sqlalchemy as sa

from mishu.core import Principal
from mishu.runtime import log
from mishu.runtime.log import Claim
from mishu.runtime.values import FINAL
from mishu.store import batches, contains, insert_new, lock
from mishu.store.tables import contents, erased_sources, run_sources, runs


def lock_erasure(connection: sa.Connection, principal: Principal) -> None:
    """Taken by an erasure and by whatever copies erasable text, so that no copy slips past an erasure."""
    lock(connection, "erase", principal.tenant, principal.user_id)


def _own(principal: Principal) -> sa.Select[str]:
    return sa.select(runs.c.id).where(runs.c.tenant == principal.tenant, runs.c.user_id == principal.user_id)


def runs_of(connection: sa.Connection, principal: Principal, session_id: str | None = None) -> set[str]:
    query = _own(principal)
    return set(connection.scalars(query.where(runs.c.session_id == session_id) if session_id else query))


def runs_containing(connection: sa.Connection, principal: Principal, text: str) -> set[str]:
    holds = contains(contents.c.body, json.dumps(text, ensure_ascii=False)[1:-1])
    return set(connection.scalars(_own(principal).where(sa.exists().where(contents.c.run_id == runs.c.id, holds))))


def runs_that_read(connection: sa.Connection, sources: Collection[str]) -> set[str]:
    return {
        run_id
        for batch in batches(sources)
        for run_id in connection.scalars(sa.select(run_sources.c.run_id).where(run_sources.c.source.in_(batch)))
    }


def erase_runs(connection: sa.Connection, run_ids: Collection[str], sources: Collection[str]) -> None:
    """Empty these runs, and keep any run from storing `sources` later. An unfinished one is cancelled."""
    for batch in batches(sources):
        connection.execute(insert_new(connection, erased_sources), [{"source": source} for source in batch])
    for batch in batches(sorted(run_ids)):
        erased = connection.execute(
            runs.update()
            .where(runs.c.id.in_(batch))
            .values(erased=True)
            .returning(runs.c.id, runs.c.epoch, runs.c.status)
        )
        for run in erased.all():
            if run.status not in FINAL:
                log.end(connection, Claim(run.id, run.epoch), "cancelled", reason="erased")
        connection.execute(contents.delete().where(contents.c.run_id.in_(batch)))
