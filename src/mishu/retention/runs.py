"""Removing old runs and idle conversations, short of what unfinished work or a later erasure needs."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any

import sqlalchemy as sa

from mishu.capabilities.memory import Memory
from mishu.capabilities.memory.types import message_source
from mishu.core import Principal, Unavailable
from mishu.runtime import lock_erasure, run_source
from mishu.runtime.types import FINAL
from mishu.search import Index
from mishu.store import Database, Files, batches, lock
from mishu.store.tables import contents, facts, messages, ratings, run_sources, runs, sessions

_BATCH = 100
_RUN = run_source("")


def owned(table: sa.Table, owner: Principal) -> sa.ColumnElement[bool]:
    return (table.c.tenant == owner.tenant) & (table.c.user_id == owner.user_id)


def matching(
    connection: sa.Connection, query: sa.Select[Any], column: sa.Column[Any], values: Iterable[Any]
) -> set[Any]:
    return {found for batch in batches(values) for found in connection.scalars(query.where(column.in_(batch)))} - {None}


def sources_of(connection: sa.Connection, run_ids: Collection[str]) -> set[str]:
    return matching(connection, sa.select(run_sources.c.source), run_sources.c.run_id, run_ids)


def unfinished(connection: sa.Connection, owner: Principal) -> set[str]:
    return set(connection.scalars(sa.select(runs.c.id).where(owned(runs, owner), runs.c.status.not_in(FINAL))))


def needed(connection: sa.Connection, owner: Principal) -> set[str]:
    """Unfinished runs with their families and sessions, and the runs that those have read or handed work to.

    A run that was handed work has an id derived from its sender's, so a resumed sender would start it anew.
    """
    live = _families(connection, unfinished(connection, owner))
    sessions = matching(connection, sa.select(runs.c.session_id), runs.c.id, live)
    live |= matching(connection, sa.select(runs.c.id).where(owned(runs, owner)), runs.c.session_id, sessions)
    read = {source.removeprefix(_RUN) for source in sources_of(connection, live) if source.startswith(_RUN)}
    handed = matching(connection, sa.select(run_sources.c.run_id), run_sources.c.source, map(run_source, live))
    return _families(connection, live | read | handed)


def of_removed_conversations() -> sa.ColumnElement[bool]:
    """The turns of sessions that are gone, and the runs that those handed work to. Their logs repeat what was said."""

    def is_turn(run: Any) -> sa.ColumnElement[bool]:
        its = (
            sessions.c.tenant == run.c.tenant,
            sessions.c.user_id == run.c.user_id,
            sessions.c.id == run.c.session_id,
        )
        return sa.and_(run.c.session_id.is_not(None), ~sa.exists().where(*its).correlate(run))

    sender = runs.alias()
    senders = sa.select(sa.literal(_RUN) + sender.c.id).where(is_turn(sender))
    handed = sa.select(run_sources.c.run_id).where(run_sources.c.source.in_(senders))
    return is_turn(runs) | (runs.c.session_id.is_(None) & runs.c.id.in_(handed))


async def remove_runs(database: Database, before: datetime, *among: sa.ColumnElement[bool]) -> int:
    """How many were emptied or deleted."""
    old = (runs.c.parent_id.is_(None), runs.c.status.in_(FINAL), runs.c.updated_at < before, *among)
    owners, count = sa.select(runs.c.tenant, runs.c.user_id).where(*old).distinct(), 0
    for row in await database.read(partial(rows_of, owners)):
        owner = Principal(tenant=row.tenant, user_id=row.user_id)
        # The newest first, since a run is held by the later ones that read it.
        first = sa.select(runs.c.id, runs.c.created_at).where(owned(runs, owner), *old).limit(_BATCH)
        page = first = first.order_by(runs.c.created_at.desc(), runs.c.id.desc())
        while roots := await database.read(partial(rows_of, page)):
            batch: dict[str, Any] = {"owner": owner, "roots": {root.id for root in roots}, "before": before}
            if any(await database.read(partial(_plan, **batch))):
                count += await database.write(partial(_remove, **batch))
            id, at = roots[-1]
            page = first.where((runs.c.created_at < at) | ((runs.c.created_at == at) & (runs.c.id < id)))
    return count


def rows_of(query: sa.Select[Any], connection: sa.Connection) -> Sequence[Any]:
    return connection.execute(query).all()


def _remove(connection: sa.Connection, owner: Principal, roots: set[str], before: datetime) -> int:
    lock_erasure(connection, owner)
    emptied, deleted = _plan(connection, owner, roots, before)
    for batch in batches(emptied):
        connection.execute(runs.update().where(runs.c.id.in_(batch)).values(erased=True))
        connection.execute(contents.delete().where(contents.c.run_id.in_(batch)))
    for batch in batches(deleted):
        connection.execute(ratings.delete().where(ratings.c.run_id.in_(batch)))
        connection.execute(runs.delete().where(runs.c.id.in_(batch)))
    return len(emptied) + len(deleted)


def _plan(connection: sa.Connection, owner: Principal, roots: set[str], before: datetime) -> tuple[set[str], set[str]]:
    """The runs to empty, and those to delete.

    An erasure finds the replies, facts and runs that repeat something by way of the run that read it. So that run is
    only emptied while any of them remains.
    """
    ids = sa.select(runs.c.id)
    old = matching(connection, ids, runs.c.id, _families(connection, roots))
    recent = matching(connection, ids.where(runs.c.updated_at >= before), runs.c.id, old)
    old -= _families(connection, recent) | needed(connection, owner)
    held: set[str] = set()
    for table in (messages, facts):
        held |= matching(connection, sa.select(table.c.run_id).where(owned(table, owner)), table.c.run_id, old)
    links = [
        (link.source.removeprefix(_RUN), link.run_id)
        for batch in batches(map(run_source, old))
        for link in connection.execute(run_sources.select().where(run_sources.c.source.in_(batch)))
    ]
    deleted = old - _families(connection, held)
    while read := {id for id, reader in links if id in deleted and reader not in deleted}:
        deleted -= _families(connection, read)
    return matching(connection, ids.where(~runs.c.erased), runs.c.id, old - deleted), deleted


def _families(connection: sa.Connection, run_ids: Collection[str]) -> set[str]:
    found, new = set[str](), set(run_ids)
    while new:
        found |= new
        children = matching(connection, sa.select(runs.c.id), runs.c.parent_id, new)
        new = (children | matching(connection, sa.select(runs.c.parent_id), runs.c.id, new)) - found
    return found


_SESSIONS = 200
_MESSAGES = 500
_MESSAGE = message_source(0).removesuffix("0")


@dataclass(frozen=True)
class IdleConversations:
    """Removing idle conversations. Unlike an erasure, this leaves facts, other sessions and runs as they are."""

    database: Database
    files: Files
    index: Index
    memory: Memory

    async def remove(self, before: datetime) -> int:
        database, count = self.database, 0
        key = (sessions.c.tenant, sessions.c.user_id, sessions.c.id)
        page = first = sa.select(*key).where(sessions.c.updated_at < before).order_by(*key).limit(_SESSIONS)
        while idle := await database.read(partial(rows_of, page)):
            for tenant, user_id, session_id in idle:
                owner = Principal(tenant=tenant, user_id=user_id)
                remove = partial(self._remove_some, owner=owner, session_id=session_id, before=before)
                while (removed := await database.write(remove)) is not None:
                    self.memory.recall.forget(owner)
                    if removed < _MESSAGES:
                        count += 1
                        break
            page = first.where(sa.tuple_(*key) > tuple(idle[-1]))
        with suppress(Unavailable):  # they stay noted for the next purge
            await self.files.purge()
        return count

    def _remove_some(
        self, connection: sa.Connection, owner: Principal, session_id: str, before: datetime
    ) -> int | None:
        """How many messages went. None if the session is to stay, or has gone already."""
        # A new message takes the first lock and a new turn the second, so neither can slip in behind the checks.
        lock_erasure(connection, owner)
        lock(connection, "session", owner.tenant, owner.user_id, session_id)
        this = (owned(sessions, owner), sessions.c.id == session_id)
        session = connection.execute(sessions.select().where(*this, sessions.c.updated_at < before)).first()
        if not session or _is_needed(connection, owner, session_id, session.summary_id):
            return None
        its = sa.select(messages.c.seq, messages.c.file).where(
            owned(messages, owner), messages.c.session_id == session_id
        )
        gone = connection.execute(its.order_by(messages.c.seq).limit(_MESSAGES)).all()
        self.files.drop(connection, [row.file for row in gone if row.file])
        self.index.remove(connection, [message_source(row.seq) for row in gone])
        connection.execute(messages.delete().where(messages.c.seq.in_([row.seq for row in gone])))
        if len(gone) < _MESSAGES:
            connection.execute(sessions.delete().where(*this))
        return len(gone)


def _is_needed(connection: sa.Connection, owner: Principal, session_id: str, summary_id: str | None) -> bool:
    if not (live := unfinished(connection, owner)):
        return False
    read = sources_of(connection, live)
    seqs = [int(source.removeprefix(_MESSAGE)) for source in read if source.startswith(_MESSAGE)]
    in_use = matching(connection, sa.select(runs.c.session_id), runs.c.id, needed(connection, owner))
    in_use |= matching(connection, sa.select(messages.c.session_id), messages.c.seq, seqs)
    return session_id in in_use or summary_id in read
