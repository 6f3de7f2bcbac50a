"""Facts about a person, as values."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date, datetime
from typing import Annotated, Any, Literal

import sqlalchemy as sa
from pydantic import Field

from mishu.core import Name, Principal, Text, Time, Value, now
from mishu.memory.values import own
from mishu.store import batches
from mishu.store.tables import facts

Kind = Literal["fact", "preference", "event", "task"]
Origin = Literal["given", "rule", "model", "run"]
Status = Literal["active", "outdated", "conflicted", "deleted"]

_BY_ID = facts.select().where(facts.c.id.in_(sa.bindparam("ids", expanding=True)))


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
    only_if_opposed: bool = Field(default=False, description="It is worth keeping only if it denies a fact.")

    @property
    def scope(self) -> tuple[str | None, ...]:
        return (self.speaker, self.session_id, self.task, self.workspace, self.group)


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


_FIELDS = frozenset(Fact.model_fields)


def readable(principal: Principal) -> sa.ColumnElement[bool]:
    shared = (facts.c.tenant == principal.tenant) & facts.c.shared_with.in_(principal.roles)
    return own(facts, principal) | shared if principal.roles else own(facts, principal)


def read_rows(connection: sa.Connection, principal: Principal) -> Sequence[Any]:
    return connection.execute(facts.select().where(readable(principal)).order_by(facts.c.at, facts.c.created_at)).all()


def rows_by_id(connection: sa.Connection, ids: Iterable[str]) -> list[Any]:
    """In the order given, without those that are gone."""
    wanted = dict.fromkeys(ids)
    found = {row.id: row for some in batches(wanted) for row in connection.execute(_BY_ID, {"ids": some})}
    return [found[id] for id in wanted if id in found]


def with_rivals(connection: sa.Connection, rows: Sequence[Any]) -> list[Fact]:
    """These facts as they stand now, which depends on those that they conflict with."""
    rivals = rows_by_id(connection, {id for row in rows for id in row.conflicts} - {row.id for row in rows})
    return standing([*rows, *rivals], now())[: len(rows)]


def read_facts(connection: sa.Connection, principal: Principal, ids: Iterable[str]) -> list[Fact]:
    """Those of them that the person may read."""
    rows = [row for row in rows_by_id(connection, ids) if row.tenant == principal.tenant]
    return with_rivals(
        connection, [r for r in rows if r.user_id == principal.user_id or r.shared_with in principal.roles]
    )


def standing(rows: Sequence[Any], time: datetime, known: Mapping[str, Fact] | None = None) -> list[Fact]:
    """A status is worked out and never stored, so it is right for any date and after any erasure.

    `known` are facts that were made from the same rows before, and need not be made again.
    """
    holding = {row.id for row in rows if _holds(row, time)}
    found = []
    for row in rows:
        id = row.id
        rivals = [rival for rival in row.conflicts if rival in holding] if id in holding else []
        current = "conflicted" if rivals else "active" if id in holding or row.at > time else "outdated"
        status = "deleted" if row.deleted_at else current
        if not (fact := known.get(id) if known else None) or (fact.status, fact.conflicts_with) != (status, rivals):
            fields = {name: value for name, value in zip(row._fields, row, strict=True) if name in _FIELDS}
            fact = Fact.model_validate({**fields, "status": status, "group": row.shared_with, "conflicts_with": rivals})
        found.append(fact)
    return found


def _holds(row: Any, time: datetime) -> bool:
    return not row.deleted_at and row.at <= time and all(end > time for end in (row.until, row.expires_at) if end)
