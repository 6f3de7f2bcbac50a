"""Finding passages."""

from typing import Annotated

import sqlalchemy as sa
from pydantic import Field, JsonValue, field_validator

from mishu.core import Principal, Text, Value
from mishu.knowledge.access import KnowledgeSettings
from mishu.knowledge.values import collection_of
from mishu.search import Index, Scope
from mishu.store import Database


class KnowledgeQuery(Value):
    query: Annotated[Text, Field(max_length=100_000)]
    k: int = Field(default=5, ge=1, le=100)
    filter: dict[str, JsonValue] | None = None
    rerank: bool | None = None

    @field_validator("filter")
    @classmethod
    def _refuse_unknown_keys(cls, filter: dict[str, JsonValue] | None) -> dict[str, JsonValue] | None:
        if filter:
            raise ValueError(f"unknown key '{min(filter)[:80]}'; documents have no metadata to filter by")
        return filter


class KnowledgeHit(Value):
    kb: str
    document_id: str
    document: str
    version: int
    page: int | None
    section: str | None
    text: str
    score: float = Field(description="Orders the results of one search.")
    confidence: float = Field(description="How well it matches the query, 0 to 1.")


class Retrieved(Value):
    results: list[KnowledgeHit]
    degraded: bool = False
    problem: str | None = Field(default=None, description="Why only keywords were searched.")


class Retrieval:
    def __init__(self, database: Database, index: Index, settings: KnowledgeSettings) -> None:
        self._database = database
        self._index = index
        self._settings = settings

    async def search(self, principal: Principal, query: KnowledgeQuery, kb: str | None = None) -> Retrieved:
        """One base, or every base that the asker may read."""

        def readable(connection: sa.Connection) -> tuple[str, ...]:
            if kb is not None:
                self._settings.require_visible(connection, principal, kb)
            names = self._settings.visible(connection, principal) if kb is None else [kb]
            return tuple(collection_of(name) for name in names if self._settings.may_read(principal, name))

        scope = Scope(tenant=principal.tenant, collections=await self._database.read(readable), roles=principal.roles)
        found = await self._index.search(scope, query.query, query.k)
        results = [
            KnowledgeHit.model_validate(
                {**hit.details, **hit.model_dump(include={"text", "score", "confidence"}), "document_id": hit.owner}
            )
            for hit in found.hits
        ]
        return Retrieved(results=results, degraded=bool(found.problem), problem=found.problem)
