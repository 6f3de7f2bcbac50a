"""Making the index show a document as its row says, inside the transaction that changed the row."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from mishu.capabilities.knowledge import filters, provenance
from mishu.capabilities.knowledge.access import index_readers, is_in_search
from mishu.capabilities.knowledge.readings import readings_in
from mishu.capabilities.knowledge.relations import edge_rows, stated_in
from mishu.capabilities.knowledge.settings import KnowledgeSettings
from mishu.capabilities.knowledge.types import collection_of
from mishu.search import Index, Passage, Row
from mishu.store.tables import document_tags, documents, edges, readings
from mishu.store.tables import document_versions as versions


def version_of(document_id: str, version: int) -> sa.ColumnElement[bool]:
    return (versions.c.document_id == document_id) & (versions.c.version == version)


def stored_form(passages: Sequence[Passage]) -> list[dict[str, Any]]:
    return [passage.model_dump(mode="json", exclude={"owner"}) for passage in passages]


class Publisher:
    def __init__(self, index: Index, settings: KnowledgeSettings) -> None:
        self._index = index
        self._settings = settings

    def publish(
        self, connection: sa.Connection, id: str, changes: dict[str, Any], prepared: Sequence[Row] = ()
    ) -> None:
        """Text that has not changed keeps its vectors. `prepared` saves working out the active version's terms."""
        self._show(connection, id, provenance.constrain(connection, id, changes), prepared)
        self.propagate(connection, id)

    def propagate(self, connection: sa.Connection, id: str) -> None:
        """Brings along the curated answers that rest on a document, which may just have been deleted."""
        for answer in provenance.propagate(connection, id):
            self.publish(connection, answer, {})

    def _show(self, connection: sa.Connection, id: str, changes: dict[str, Any], prepared: Sequence[Row]) -> None:
        old = connection.execute(documents.select().where(documents.c.id == id)).one()
        indexed = self._index.rows_of(connection, id) if old.version else []
        if indexed:  # a version from before passages were kept has no other copy of them
            lacking = versions.update().where(version_of(id, old.version), versions.c.passages.is_(None))
            connection.execute(lacking.values(passages=stored_form([row.passage for row in indexed])))
            self._index.remove(connection, [id])
        new = connection.execute(
            documents.update().where(documents.c.id == id).values(changes).returning(documents)
        ).one()
        if old.version:
            connection.execute(document_tags.delete().where(document_tags.c.document_id == id))
        if not new.version:
            return
        place = {"document_id": id, "tenant": new.tenant, "kb": new.kb}
        if tagged := [{**place, "key": key, "value": value} for key, value in filters.pairs(new.metadata)]:
            connection.execute(document_tags.insert(), tagged)
        stored = (
            None if prepared else connection.scalar(sa.select(versions.c.passages).where(version_of(id, new.version)))
        )
        passages = [row.passage for row in prepared] or [Passage(owner="", **fields) for fields in stored or ()]
        if new.version != old.version:
            self._derive(connection, new, passages)
        if is_in_search(new):
            tags = filters.tags({**new.metadata, "document": new.name}) + [filters.PINNED] * new.pinned
            rows = self._index.reusing(passages, [*prepared, *indexed])
            rows = [row.owned_by(id, kb=new.kb, document=new.name, version=new.version).tagged(tags) for row in rows]
            self._index.add(connection, new.tenant, collection_of(new.kb), rows, index_readers(new))

    def _derive(self, connection: sa.Connection, document: Any, passages: Sequence[Passage]) -> None:
        id, texts = document.id, [passage for passage in passages if "answer" not in passage.details]
        connection.execute(edges.delete().where(edges.c.document_id == id))
        if self._settings.of(document.kb).graph:
            if found := [row for one in texts for row in edge_rows(id, one.position, stated_in(one.text))]:
                connection.execute(edges.insert(), found)
            connection.execute(documents.update().where(documents.c.id == id).values(graph_from=0))
        if document.kb.startswith("@") and (values := readings_in(texts)):
            connection.execute(
                readings.insert(), [{"document_id": id, "reading": one.model_dump(mode="json")} for one in values]
            )
