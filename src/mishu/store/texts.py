"""Names for the long texts that many runs read, so that a log can refer to one and need not copy it.

A name holds a digest of its text, so it gives exactly that text or nothing.
"""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Protocol

import sqlalchemy as sa

from mishu.core.principal import FromDocument
from mishu.store.database import by, insert_new
from mishu.store.tables import document_versions, entries, shared_texts

Texts = Mapping[str, str]
"""By name."""

_SHARED = "shared:"
_SHARED_TEXT = sa.select(shared_texts.c.text).where(by(shared_texts, "name"))
_INDEXED = sa.select(entries.c.text, entries.c.details).where(by(entries, "owner", "position"))
_KEPT = sa.select(document_versions.c.passages).where(by(document_versions, "document_id", "version"))


class PlacedText(FromDocument, Protocol):
    @property
    def position(self) -> int | None: ...
    @property
    def context(self) -> str | None: ...
    @property
    def question(self) -> str | None: ...


def passage_texts(passages: Iterable[tuple[PlacedText, str]]) -> Texts:
    """Takes passages as a search found them, each with its text. That and its context must be stored as they are.

    A context that the search has made from a question is left out. So are a person's own files, since an erasure has to
    find their words in the log.
    """
    return {
        f"{place.document_id}:{place.version}:{place.position}:{_digest(text, 6)}": text
        for place, own in passages
        if place.position is not None and not place.kb.startswith("@")
        for text in filter(None, (own, None if place.question else place.context))
    }


def shared_text(text: str) -> Texts:
    """For instructions, which are kept for good, so they must hold nothing of a person's."""
    return {_SHARED + _digest(text, 12): text}


def keep_shared(connection: sa.Connection, texts: Texts) -> None:
    if rows := [{"name": name, "text": text} for name, text in sorted(texts.items()) if name.startswith(_SHARED)]:
        connection.execute(insert_new(connection, shared_texts), rows)


def read_text(connection: sa.Connection, name: str) -> str | None:
    """None once its document has been deleted."""
    if name.startswith(_SHARED):
        shared: str | None = connection.scalar(_SHARED_TEXT, {"_name": name})
        return shared
    document_id, version, position, digest = name.rsplit(":", 3)
    for text, details in _passages(connection, document_id, int(version), int(position)):
        for found in (text, details.get("parent"), details.get("answer")):
            if found and _digest(found, 6) == digest:
                return str(found)
    return None


def _passages(connection: sa.Connection, document_id: str, version: int, position: int) -> Iterator[tuple[str, Any]]:
    """The index comes first, because a version's passages can only be read all together."""
    for row in connection.execute(_INDEXED, {"_owner": document_id, "_position": position}).all():
        yield row.text, row.details
    for passage in connection.scalar(_KEPT, {"_document_id": document_id, "_version": version}) or ():
        if passage["position"] == position:
            yield passage["text"], passage["details"]


def _digest(text: str, size: int) -> str:
    return hashlib.blake2b(text.encode(), digest_size=size).hexdigest()
