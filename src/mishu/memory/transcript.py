"""Storing messages. One is searchable in the transaction that stores it, with no model call."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo

import sqlalchemy as sa

from mishu.core import Conflict, Principal, Reply, new_id, now
from mishu.memory.values import NewMessage, NewMessages, StoredMessage, asked, aware, own, passages_of, said
from mishu.runtime import lock_erasure
from mishu.search import Index, Row
from mishu.store import Database, insert_new
from mishu.store.tables import messages, sessions
from mishu.text import estimate_tokens, only_asks


@dataclass(frozen=True)
class Draft:
    """A message with everything worked out that needs no database."""

    id: str
    message: NewMessage
    at: datetime
    rows: list[Row]
    reply: Reply | None = None


class Transcript:
    def __init__(self, database: Database, index: Index, zone: tzinfo) -> None:
        self._database = database
        self._index = index
        self._zone = zone

    async def add(self, principal: Principal, batch: NewMessages) -> list[StoredMessage]:
        """All of the messages or none."""
        drafts = await self.draft(batch.messages)
        stored = await self._database.write(lambda c: self.store(c, principal, batch.session_id, drafts))
        if batch.wait:
            await self._index.embed_now([message.source for message in stored])
        self._index.embed_soon()
        return stored

    async def draft(self, new: Sequence[NewMessage], with_vectors: bool = False) -> list[Draft]:
        heads = [
            (message, message.id or new_id("msg"), aware(message.at or self._now(), self._zone)) for message in new
        ]
        passages = [
            passages_of(
                message.content, message.name or "", id=id, kind="message", role=message.role, at=at.isoformat()
            )
            for message, id, at in heads
        ]
        rows = iter(await self._index.prepare([passage for some in passages for passage in some], with_vectors))
        return [
            Draft(id, message, at, [next(rows) for _ in some])
            for (message, id, at), some in zip(heads, passages, strict=True)
        ]

    def draft_reply(self, reply: Reply) -> Draft:
        """Our own replies are not indexed: they repeat documents and memories, which may change or be withdrawn."""
        message = NewMessage.model_construct(role="assistant", content=reply.answer)
        return Draft(new_id("msg"), message, self._now(), [], reply)

    def store(
        self,
        connection: sa.Connection,
        principal: Principal,
        session_id: str,
        drafts: Sequence[Draft],
        run_id: str | None = None,
    ) -> list[StoredMessage]:
        lock_erasure(connection, principal)
        place = {"tenant": principal.tenant, "user_id": principal.user_id, "session_id": session_id, "run_id": run_id}
        earlier = messages.select().where(own(messages, principal), messages.c.id.in_([draft.id for draft in drafts]))
        stored = {row.id: StoredMessage.of(row) for row in connection.execute(earlier)}
        rows: dict[str, list[Row]] = {}
        for draft in drafts:
            message = draft.message
            if draft.id not in stored:
                row = connection.execute(messages.insert().returning(messages), {**place, **_columns(draft)}).one()
                new = stored[draft.id] = StoredMessage.of(row)
                collection = asked(principal) if only_asks(message.content) else said(principal)
                rows.setdefault(collection, []).extend(row.owned_by(new.source) for row in draft.rows)
            first = stored[draft.id]
            if (first.session_id, first.role, first.content) != (session_id, message.role, message.content):
                raise Conflict(f"The id '{draft.id}' belongs to another message of this user. Give this one its own.")
        for collection, some in sorted(rows.items()):
            self._index.add(connection, principal.tenant, collection, some)
        if rows:
            _touch_session(connection, principal, session_id)
        return [stored[draft.id] for draft in drafts]

    def _now(self) -> datetime:
        return now().astimezone(self._zone)


def _touch_session(connection: sa.Connection, principal: Principal, session_id: str) -> None:
    at = now()
    touch = sessions.update().where(own(sessions, principal), sessions.c.id == session_id).values(updated_at=at)
    if not connection.execute(touch).rowcount:
        key = {"tenant": principal.tenant, "user_id": principal.user_id, "id": session_id}
        connection.execute(insert_new(connection, sessions), {**key, "created_at": at, "updated_at": at})


def _columns(draft: Draft) -> dict[str, object]:
    return {
        "id": draft.id,
        "role": draft.message.role,
        "name": draft.message.name,
        "content": draft.message.content,
        "tokens": estimate_tokens(draft.message.content),
        "at": draft.at,
        "utc_offset": int((draft.at.utcoffset() or timedelta()).total_seconds()),
        "details": draft.reply and draft.reply.model_dump(mode="json"),
    }
