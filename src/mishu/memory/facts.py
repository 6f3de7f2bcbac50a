"""Facts about a person. Of those with one key the latest holds, and the others stay as history."""

from datetime import datetime, tzinfo
from itertools import pairwise
from typing import Annotated, Any, Literal

import sqlalchemy as sa
from pydantic import Field

from mishu.core import Name, Principal, Text, Time, Value, new_id, now
from mishu.memory.values import aware, own, passages_of, said
from mishu.runtime import lock_erasure
from mishu.search import Index
from mishu.store import Database
from mishu.store.tables import facts


class NewFact(Value):
    text: Annotated[Text, Field(max_length=4000)]
    key: Name | None = Field(default=None, description="Names something that has one value at a time, such as `home`.")
    confidence: float = Field(default=1, ge=0, le=1)
    at: Time | None = Field(default=None, description="When it came to hold; now if absent.")


class Fact(Value):
    id: str
    text: str
    key: str | None
    confidence: float
    at: datetime
    until: datetime | None = Field(description="When the next fact with its key came to hold.")
    status: Literal["active", "outdated"]

    @classmethod
    def of(cls, row: Any) -> "Fact":
        fields = {name: value for name, value in row._mapping.items() if name in cls.model_fields}
        return cls(**fields, status="outdated" if row.until and row.until <= now() else "active")


class Facts:
    def __init__(self, database: Database, index: Index, zone: tzinfo) -> None:
        self._database = database
        self._index = index
        self._zone = zone

    async def add(self, principal: Principal, new: NewFact) -> Fact:
        """Stating what already holds returns the fact that says so."""
        id, given = new_id("fact"), new.at and aware(new.at, self._zone)
        passages = passages_of(new.text, (new.key or "").replace("_", " "), id, id=id, kind="fact")
        rows = await self._index.prepare(passages, with_vectors=True)

        def add(connection: sa.Connection) -> Fact:
            lock_erasure(connection, principal)
            at = given or now()
            same = facts.select().where(own(facts, principal), facts.c.key == new.key, facts.c.text == new.text)
            # A keyed fact with a time of its own is kept: one that arrives later may fall between the two.
            if row := connection.execute(same.where(facts.c.at == at if given and new.key else holds_at(at))).first():
                return Fact.of(row)
            stated = new.model_dump(include={"text", "key", "confidence"})
            person = {"tenant": principal.tenant, "user_id": principal.user_id}
            connection.execute(facts.insert(), {**stated, **person, "id": id, "at": at, "created_at": now()})
            self._index.add(connection, principal.tenant, said(principal), rows)
            if new.key:
                _chain(connection, principal, new.key)
            return Fact.of(connection.execute(facts.select().where(facts.c.id == id)).one())

        return await self._database.write(add)

    async def all(self, principal: Principal) -> list[Fact]:
        query = facts.select().where(own(facts, principal)).order_by(facts.c.at, facts.c.created_at)
        return await self._database.read(lambda connection: [Fact.of(row) for row in connection.execute(query)])


def holds_at(time: datetime) -> sa.ColumnElement[bool]:
    return (facts.c.at <= time) & (facts.c.until.is_(None) | (facts.c.until > time))


def _chain(connection: sa.Connection, principal: Principal, key: str) -> None:
    """End each fact where the next begins. An end never moves later: erasing a correction revives nothing."""
    query = facts.select().where(own(facts, principal), facts.c.key == key).order_by(facts.c.at, facts.c.created_at)
    for row, following in pairwise(connection.execute(query).all()):
        if row.until is None or following.at < row.until:
            connection.execute(facts.update().where(facts.c.id == row.id).values(until=following.at))
