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


def run_source(run_id: str) -> str:
    """The name under which a run that has read another refers to it."""
    return f"run:{run_id}"


def runs_that_read(connection: sa.Connection, sources: Collection[str]) -> set[str]:
    """Directly, or by way of other runs."""
    readers = _column(connection, run_sources.c.run_id, run_sources.c.source, sources)
    return _with_relatives(connection, readers)


def _with_relatives(connection: sa.Connection, run_ids: Collection[str]) -> set[str]:
    """Parents and children pass each other their inputs and outputs."""
    found, new = set[str](), set(run_ids)
    while new:
        found |= new
        new = (
            _column(connection, runs.c.id, runs.c.parent_id, new)
            | _column(connection, runs.c.parent_id, runs.c.id, new)
            | _column(connection, run_sources.c.run_id, run_sources.c.source, [run_source(id) for id in new])
        ) - found
    return found


def _column(
    connection: sa.Connection, wanted: sa.Column[str], known: sa.Column[str], values: Collection[str]
) -> set[str]:
    queries = [sa.select(wanted).where(known.in_(batch)) for batch in batches(values)]
    return {value for query in queries for value in connection.scalars(query) if value}


def erase_runs(connection: sa.Connection, run_ids: Collection[str], sources: Collection[str]) -> set[str]:
    """Empty these runs and their relatives, which are returned, and keep any run from storing `sources` later.

    An unfinished one is cancelled at once. Its effects stand, since undoing them would need what is erased.
    """
    run_ids = _with_relatives(connection, run_ids)
    for batch in batches([*sources, *map(run_source, run_ids)]):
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
    return run_ids
