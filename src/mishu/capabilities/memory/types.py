"""Messages, facts and searches as values, with the queries that read facts and work out their status."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date, datetime, timedelta, timezone, tzinfo
from typing import Annotated, Any, Literal

import sqlalchemy as sa
from pydantic import Field, JsonValue

from mishu.core import Name, Principal, Reply, Text, Time, Value, now
from mishu.search import Passage
from mishu.store import batches
from mishu.store.tables import facts
from mishu.text import pieces

MAX_CHARACTERS = 100_000
_PASSAGE_TOKENS = 450


class NewMessage(Value):
    id: Name | None = Field(default=None, description="Unique within a user. Sending a message again changes nothing.")
    role: Literal["user", "assistant", "tool"]
    name: Name | None = Field(default=None, description="The speaker.")
    content: Annotated[Text, Field(max_length=MAX_CHARACTERS)]
    at: Time | None = Field(default=None, description="Now if absent; in the workspace's time zone if it has none.")
    task: Name | None = Field(default=None, description="The piece of work that it belongs to.")
    workspace: Name | None = Field(default=None, description="The project or application that it belongs to.")


class NewMessages(Value):
    session_id: Name
    messages: list[NewMessage] = Field(min_length=1, max_length=1000)
    wait: bool = Field(
        default=False, description="Return only when the messages can be found by meaning and have been extracted."
    )


class StoredMessage(Value):
    seq: int = Field(description="Orders a session's messages.")
    id: str
    session_id: str
    role: str
    name: str | None
    content: str
    tokens: int
    at: datetime
    run_id: str | None
    reply: Reply | None = Field(description="The whole reply, with its own sources, if Mishu wrote this message.")
    task: str | None = None
    workspace: str | None = None
    medium: str | None = Field(default=None, description="`image` or `audio`, if the text was made from a file.")

    @classmethod
    def of(cls, row: Any) -> "StoredMessage":
        columns = dict(zip(row._fields, row, strict=True))
        return cls.of_columns(columns, row.details and {"answer": row.content, **row.details})

    @classmethod
    def of_columns(cls, columns: Mapping[str, Any], reply: object) -> "StoredMessage":
        known, at = cls.model_fields, columns["at"].astimezone(timezone(timedelta(seconds=columns["utc_offset"])))
        return cls.model_validate(
            {name: columns[name] for name in known if name in columns} | {"at": at, "reply": reply}
        )

    @property
    def source(self) -> str:
        return message_source(self.seq)


def message_source(seq: int) -> str:
    """A message's name in the index and in runs. A fact's is its id."""
    return f"message:{seq}"


def said_collection(principal: Principal) -> str:
    return f"said:{principal.user_id}"


def asked_collection(principal: Principal) -> str:
    """Bare questions are indexed apart, because the best match for a question is the last time it was asked."""
    return f"asked:{principal.user_id}"


def shared(role: str) -> str:
    return f"shared:{role}"


def own(table: sa.Table, principal: Principal) -> sa.ColumnElement[bool]:
    return (table.c.tenant == principal.tenant) & (table.c.user_id == principal.user_id)


def owner_parameters(principal: Principal, **more: object) -> dict[str, object]:
    """The parameters for `by(table, "tenant", "user_id", ...)`."""
    return {"_tenant": principal.tenant, "_user_id": principal.user_id, **more}


def with_zone(time: datetime, zone: tzinfo) -> datetime:
    return time if time.tzinfo else time.replace(tzinfo=zone)


def passages_of(text: str, heading: str, owner: str = "", **details: JsonValue) -> list[Passage]:
    return [
        Passage(owner=owner, position=position, heading=heading, text=text[start:end], details=details)
        for position, (start, end) in enumerate(pieces(text, _PASSAGE_TOKENS))
    ]


Kind = Literal["fact", "preference", "event", "task"]
Origin = Literal["given", "rule", "model", "run"]
FactStatus = Literal["active", "outdated", "conflicted", "deleted"]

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


class FactSource(Value):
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
    sources: list[FactSource] = []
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
    status: FactStatus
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
    sources: list[FactSource] = Field(description="Why it is believed: the messages, with the person's own words.")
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


class MemoryFilter(Value):
    """All that are given must hold."""

    kind: Literal["message", "fact"] | None = None
    session_id: Name | None = None
    task: Name | None = None
    workspace: Name | None = None
    group: Name | None = None
    entity: Name | None = Field(default=None, description="Named in it, or its speaker.")
    since: Time | None = None
    until: Time | None = None


class MemoryQuery(Value):
    query: Annotated[Text, Field(max_length=MAX_CHARACTERS)]
    k: int = Field(default=10, ge=1, le=100)
    as_of: Time | None = Field(default=None, description="Search what had been said, and what held, at this time.")
    filter: MemoryFilter | None = None
    rerank: bool | None = Field(default=None, description="`memory.rerank` if absent.")


class Situation(Value):
    """Where a prompt is being built. It gets only what is confident, stands, and holds there."""

    session_id: str | None = None
    task: str | None = None
    workspace: str | None = None
    looks_back: bool = Field(default=False, description="The request is about an earlier occasion.")


class MemoryHit(Value):
    id: str
    kind: Literal["message", "fact"]
    role: str | None
    text: str
    score: float
    confidence: float = Field(description="How well it matches the query, 0 to 1.")
    at: datetime
    message_ids: list[str]
    source: str = Field(description="The name under which runs refer to it.")
    status: FactStatus = Field(default="active", description="A message takes that of the facts drawn from it.")
    name: str | None = Field(default=None, description="The speaker.")
    event_date: date | None = Field(default=None, description="The first day that it names.")
    medium: str | None = None
    group: str | None = None
    is_conclusion: bool = Field(default=False, description="It is what a run concluded, and nobody's own words.")


class Recalled(Value):
    results: list[MemoryHit]
    degraded: bool = False
    problem: str | None = Field(default=None, description="Why the embedder or the reranker was not used.")
