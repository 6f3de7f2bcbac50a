"""Facts about a person, as values."""

from collections.abc import Sequence
from datetime import date, datetime
from typing import Annotated, Any, Literal

import sqlalchemy as sa
from pydantic import Field

from mishu.core import Name, Principal, Text, Time, Value
from mishu.memory.values import own
from mishu.store.tables import facts

Kind = Literal["fact", "preference", "event", "task"]
Origin = Literal["given", "rule", "model", "run"]
Status = Literal["active", "outdated", "conflicted", "deleted"]


class NewFact(Value):
    text: Annotated[Text, Field(max_length=4000)]
    key: Name | None = Field(default=None, description="Names something that has one value at a time, such as `home`.")
    kind: Kind = "fact"
    confidence: float = Field(default=1, ge=0, le=1)
    importance: float = Field(default=0.5, ge=0, le=1)
    at: Time | None = Field(default=None, description="When it came to hold; now if absent.")
    expires_at: Time | None = None
    entities: list[Name] = Field(default=[], max_length=20, description="Who and what it is about.")
    session_id: Name | None = Field(default=None, description="It holds only in this session.")
    task: Name | None = Field(default=None, description="It holds only for this task.")
    workspace: Name | None = Field(default=None, description="It holds only in this project or application.")
    group: Name | None = Field(default=None, description="One of your roles. Everyone who has it can recall the fact.")


class Source(Value):
    seq: int
    id: str
    session_id: str
    quote: str
    said_at: datetime
    whole: bool = Field(description="Whether the message says little else.")


class Proposal(NewFact):
    """A fact with what only Mishu may say about it."""

    origin: Origin = "given"
    speaker: str | None = None
    event_date: date | None = None
    sources: list[Source] = []
    run_id: str | None = None
    corrects: bool = Field(default=False, description="The person said that this puts an earlier statement right.")
    retracts: str | None = Field(default=None, description="The word that they took back.")


class Fact(Value):
    id: str
    text: str
    key: str | None
    kind: Kind
    status: Status
    origin: Origin
    confidence: float
    importance: float
    at: datetime
    until: datetime | None = Field(description="When another fact took its place.")
    expires_at: datetime | None
    event_date: date | None
    speaker: str | None
    entities: list[str]
    session_id: str | None
    task: str | None
    workspace: str | None
    group: str | None
    sources: list[Source] = Field(description="Why it is believed: the messages, with the person's own words.")
    replaces: str | None
    conflicts_with: list[str]

    @property
    def message_ids(self) -> list[str]:
        return [source.id for source in self.sources]

    @property
    def scope(self) -> tuple[str | None, ...]:
        return (self.speaker, self.session_id, self.task, self.workspace, self.group)


def readable(principal: Principal) -> sa.ColumnElement[bool]:
    shared = (facts.c.tenant == principal.tenant) & facts.c.shared_with.in_(principal.roles)
    return own(facts, principal) | shared if principal.roles else own(facts, principal)


def read_rows(connection: sa.Connection, principal: Principal) -> Sequence[Any]:
    return connection.execute(facts.select().where(readable(principal)).order_by(facts.c.at, facts.c.created_at)).all()


def standing(rows: Sequence[Any], time: datetime) -> list[Fact]:
    """A status is worked out and never stored, so it is right for any date and after any erasure."""
    holding = {row.id for row in rows if _holds(row, time)}
    found = []
    for row in rows:
        rivals = [id for id in row.conflicts if id in holding] if row.id in holding else []
        current = "conflicted" if rivals else "active" if row.id in holding or row.at > time else "outdated"
        fields = {name: value for name, value in row._mapping.items() if name in Fact.model_fields}
        status = "deleted" if row.deleted_at else current
        found.append(
            Fact.model_validate({**fields, "status": status, "group": row.shared_with, "conflicts_with": rivals})
        )
    return found


def _holds(row: Any, time: datetime) -> bool:
    return not row.deleted_at and row.at <= time and all(end > time for end in (row.until, row.expires_at) if end)
