"""A person's conversations and their history."""

from datetime import datetime

import sqlalchemy as sa
from pydantic import Field

from mishu.core import NotFound, Principal, Value, storable
from mishu.memory.values import StoredMessage, own, whose
from mishu.store import Database, by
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


_TITLE = (
    sa.select(sa.func.substr(messages.c.content, 1, 60))
    .where(by(messages, "tenant", "user_id"), messages.c.session_id == sessions.c.id)
    .order_by(messages.c.seq)
    .limit(1)
    .scalar_subquery()
)
_ALL = sa.select(_TITLE.label("title"), *(one for one in sessions.c if one.name in Session.model_fields)).where(
    by(sessions, "tenant", "user_id")
)
_ONE = _ALL.where(by(sessions, "id"))
_HISTORY = (
    messages.select()
    .where(
        by(messages, "tenant", "user_id", "session_id"), messages.c.seq < sa.bindparam("before", type_=sa.BigInteger)
    )
    .order_by(messages.c.seq.desc())
    .limit(sa.bindparam("most"))
)
_WINDOW = 50


class Sessions:
    """A session's id means something only together with its user, so two people may use the same one."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def all(
        self, principal: Principal, limit: int = 100, offset: int = 0, id: str | None = None
    ) -> list[Session]:
        """The latest first."""
        if id:
            one = whose(principal, _id=storable(id))
            return await self._database.glance(lambda c: [Session(**row._mapping) for row in c.execute(_ONE, one)])
        query = _ALL.order_by(sessions.c.updated_at.desc()).limit(limit).offset(offset)
        return await self._database.read(
            lambda c: [Session(**row._mapping) for row in c.execute(query, whose(principal))]
        )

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
        wanted = whose(principal, _session_id=session_id, before=2**63 - 1 if before is None else before, most=limit)
        read = self._database.glance if limit <= _WINDOW else self._database.read
        found = await read(lambda c: [StoredMessage.of(row) for row in c.execute(_HISTORY, wanted)])
        if not found and before is None:
            raise NotFound(f"'{principal.user_id}' has no session '{session_id}'. GET /v1/sessions lists them.")
        return found[::-1]
