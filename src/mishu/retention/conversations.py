"""Removing idle conversations. Unlike an erasure, this leaves facts, other sessions and runs as they are."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial

import sqlalchemy as sa

from mishu.core import Principal, Unavailable
from mishu.memory import Memory
from mishu.memory.values import message_source
from mishu.retention.runs import matching, needed, owned, rows_of, sources_of, unfinished
from mishu.runtime import lock_erasure
from mishu.search import Index
from mishu.store import Database, Files, lock
from mishu.store.tables import messages, runs, sessions

_SESSIONS = 200
_MESSAGES = 500
_MESSAGE = message_source(0).removesuffix("0")


@dataclass(frozen=True)
class IdleConversations:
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
