"""Searching one person's memory."""

from datetime import datetime, tzinfo
from functools import partial
from typing import Annotated, Literal

import sqlalchemy as sa
from pydantic import Field

from mishu.core import Principal, Text, Time, Value, now
from mishu.memory.facts import holds_at
from mishu.memory.values import MAX_CHARACTERS, asked, aware, said
from mishu.search import Hit, Index, NoRerank, Scope
from mishu.store import Database
from mishu.store.tables import facts

_WIDEST = 10_000


class MemoryQuery(Value):
    query: Annotated[Text, Field(max_length=MAX_CHARACTERS)]
    k: int = Field(default=10, ge=1, le=100)
    as_of: Time | None = Field(default=None, description="Search what had been said, and what held, at this time.")
    rerank: NoRerank = None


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


class Recalled(Value):
    results: list[MemoryHit]
    degraded: bool = False
    problem: str | None = Field(default=None, description="Why only keywords were searched.")


class Recall:
    def __init__(self, database: Database, index: Index, zone: tzinfo) -> None:
        self._database = database
        self._index = index
        self._zone = zone

    async def search(self, principal: Principal, query: MemoryQuery, questions: bool = True) -> Recalled:
        collections = (said(principal), asked(principal)) if questions else (said(principal),)
        scope = Scope(tenant=principal.tenant, collections=collections)
        as_of = query.as_of and aware(query.as_of, self._zone)
        width = query.k
        while True:
            found = await self._index.search(scope, query.query, width)
            results = await self._database.read(partial(_valid, hits=found.hits, as_of=as_of))
            if len(results) >= query.k or len(found.hits) < width or width >= _WIDEST:
                return Recalled(results=results[: query.k], degraded=bool(found.problem), problem=found.problem)
            width = min(width * 4, _WIDEST)


def _valid(connection: sa.Connection, hits: list[Hit], as_of: datetime | None) -> list[MemoryHit]:
    """Each memory once, if it had been said by then or held then."""
    ids = [hit.owner for hit in hits if hit.details["kind"] == "fact"]
    holding = sa.select(facts.c.id, facts.c.at).where(facts.c.id.in_(ids), holds_at(as_of or now()))
    since = {fact.id: fact.at for fact in connection.execute(holding)} if ids else {}
    results: dict[str, MemoryHit] = {}
    for hit in hits:
        is_fact = hit.details["kind"] == "fact"
        at = since.get(hit.owner) if is_fact else datetime.fromisoformat(str(hit.details["at"]))
        if at and hit.owner not in results and (as_of is None or at <= as_of):
            results[hit.owner] = MemoryHit.model_validate(
                {
                    "role": None,
                    **hit.details,
                    **hit.model_dump(include={"text", "score", "confidence"}),
                    "at": at,
                    "message_ids": [] if is_fact else [hit.details["id"]],
                    "source": hit.owner,
                }
            )
    return list(results.values())
