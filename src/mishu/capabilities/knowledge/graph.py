"""Walking from the things that a question names to the passages that connect them."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any

import sqlalchemy as sa
from pydantic import BaseModel, Field

from mishu.capabilities.knowledge.access import IN_SEARCH, BaseAccess
from mishu.capabilities.knowledge.publishing import version_of
from mishu.capabilities.knowledge.relations import MAX_NAME, Relation, edge_rows, key_of
from mishu.core import BadModelOutput, Message, Principal, Value, storable
from mishu.guards import fenced
from mishu.i18n import Translations
from mishu.models import ChatModel
from mishu.store import Database
from mishu.store.tables import document_versions as versions
from mishu.store.tables import documents, edges
from mishu.telemetry import activity_scope
from mishu.text import language_of, sentences

_HOPS = 2
_PER_HOP = 30


class Edge(Value):
    subject: str
    relation: str
    object: str
    quote: str
    kb: str
    document_id: str
    document: str
    version: int
    position: int
    hop: int


class Relations(BaseModel):
    relations: list[Relation] = Field(max_length=50)


def walk(
    connection: sa.Connection, access: BaseAccess, principal: Principal, kbs: Sequence[str], text: str
) -> list[Edge]:
    """An edge has its document's readers, and one that the asker may not read is not even stepped over."""
    found: list[Edge] = []
    access, seen, keys = access.current(connection), set[str](), _names_in(text)
    for hop in range(1, _HOPS + 1):
        query = sa.select(edges, documents, documents.c.name.label("document")).join(documents)
        query = query.where(documents.c.tenant == principal.tenant, documents.c.kb.in_(kbs), IN_SEARCH)
        rows = connection.execute(query.where(edges.c.subject_key.in_(keys) | edges.c.object_key.in_(keys)).limit(2000))
        new = [
            row
            for row in rows
            if access.may_read_document(principal, row) and not {row.subject_key, row.object_key} & seen
        ]
        new = new[:_PER_HOP]
        found += [
            Edge(**{name: row._mapping[name] for name in Edge.model_fields if name != "hop"}, hop=hop) for row in new
        ]
        seen |= set(keys)
        keys = {key for row in new for key in (row.subject_key, row.object_key)} - seen
    return found


def _names_in(text: str) -> Collection[str]:
    """Every run of words or characters that could be a name."""
    plain = key_of(text[:200])
    spans = [unit.span() for unit in re.finditer(r"[a-z0-9]+|\w", plain)]
    runs = {plain[start:end] for at, (start, _) in enumerate(spans) for _, end in spans[at : at + 16]}
    return {run for run in runs if 1 < len(run) <= MAX_NAME}


class GraphBuilder:
    """Has the model read each passage in turn. A document's `graph_from` is where it goes on after a restart."""

    def __init__(self, database: Database, model: ChatModel, translations: Translations) -> None:
        self._database = database
        self._model = model
        self._translations = translations

    async def next_passage(self) -> bool:
        def read(connection: sa.Connection) -> tuple[Any, Any]:
            row = connection.execute(documents.select().where(documents.c.graph_from >= 0).limit(1)).first()
            stored = row and connection.scalar(sa.select(versions.c.passages).where(version_of(row.id, row.version)))
            return row, next((one for one in stored or () if row and one["position"] >= row.graph_from), None)

        row, passage = await self._database.read(read)
        if not row:
            return False
        with activity_scope(principal=Principal(tenant=row.tenant, user_id="workspace"), feature="knowledge"):
            found = edge_rows(row.id, passage["position"], await self._read(passage["text"])) if passage else []

        def store(connection: sa.Connection) -> None:
            same = (
                documents.c.id == row.id,
                documents.c.version == row.version,
                documents.c.graph_from == row.graph_from,
            )
            if connection.execute(
                documents.update().where(*same).values(graph_from=passage and passage["position"] + 1)
            ).rowcount:
                pairs = sa.select(edges.c.subject_key, edges.c.object_key).where(edges.c.document_id == row.id)
                known = {frozenset(pair) for pair in connection.execute(pairs)}
                if new := [edge for edge in found if {edge["subject_key"], edge["object_key"]} not in known]:
                    connection.execute(edges.insert(), new)

        await self._database.write(store)
        return True

    async def _read(self, text: str) -> list[Relation]:
        """A relation stands only if one sentence names both of its ends."""
        prompt = [
            Message(
                role="user", content=self._translations.say("find_relations", language_of(text), passage=fenced(text))
            )
        ]
        with suppress(BadModelOutput):
            proposed = (await self._model.structured(prompt, Relations, repairs=1)).relations
            quotes = [
                (one, next((s for s in sentences(text) if one.subject in s and one.object in s), ""))
                for one in proposed
            ]
            return [
                one.model_copy(update={"quote": quote, "relation": storable(one.relation[:60])})
                for one, quote in quotes
                if quote
            ]
        return []
