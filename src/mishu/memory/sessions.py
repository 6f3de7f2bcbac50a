"""A person's conversations and their history."""

from datetime import datetime

import sqlalchemy as sa
from pydantic import Field

from mishu.core import NotFound, Principal, Value, storable
from mishu.memory.values import StoredMessage, own
from mishu.store import Database
from mishu.store.tables import messages, sessions


class Session(Value):
    id: str
    title: str = Field(description="The start of its first message.")
    created_at: datetime
    updated_at: datetime
    summary: str | None = Field(description="Of the messages that have left its window; of all, once it is closed.")
    closed_at: datetime | None
    summarised: int | None = Field(description="The `seq` of the last message that the summary covers.")
    summary_id: str | None


class Sessions:
    """A session's id means something only together with its user, so two people may use the same one."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def all(
        self, principal: Principal, limit: int = 100, offset: int = 0, id: str | None = None
    ) -> list[Session]:
        """The latest first."""
        title = (
            sa.select(sa.func.substr(messages.c.content, 1, 60))
            .where(own(messages, principal), messages.c.session_id == sessions.c.id)
            .order_by(messages.c.seq)
            .limit(1)
            .scalar_subquery()
        )
        query = sa.select(
            title.label("title"), *(column for column in sessions.c if column.name in Session.model_fields)
        )
        query = query.where(sessions.c.id == storable(id)) if id else query
        query = query.where(own(sessions, principal)).order_by(sessions.c.updated_at.desc()).limit(limit).offset(offset)
        return await self._database.read(lambda c: [Session(**row._mapping) for row in c.execute(query)])

    async def get(self, principal: Principal, id: str) -> Session:
        if not (found := await self.all(principal, id=id)):
            raise NotFound(f"'{principal.user_id}' has no session '{storable(id)}'. GET /v1/sessions lists them.")
        return found[0]

    async def everything(self, principal: Principal) -> list[StoredMessage]:
        query = messages.select().where(own(messages, principal)).order_by(messages.c.seq)
        return await self._database.read(lambda c: [StoredMessage.of(row) for row in c.execute(query)])

    async def history(
        self, principal: Principal, session_id: str, limit: int = 200, before: int | None = None
    ) -> list[StoredMessage]:
        """The last `limit` messages before the one numbered `before`, oldest first."""
        session_id = storable(session_id)
        query = messages.select().where(own(messages, principal), messages.c.session_id == session_id)
        query = query.where(messages.c.seq < before) if before is not None else query
        query = query.order_by(messages.c.seq.desc()).limit(limit)
        found = await self._database.read(lambda c: [StoredMessage.of(row) for row in c.execute(query)])
        if not found and before is None:
            raise NotFound(f"'{principal.user_id}' has no session '{session_id}'. GET /v1/sessions lists them.")
        return found[::-1]
