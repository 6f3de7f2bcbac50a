"""Keeping a base closed to a process whose settings do not name it, as when it starts in the wrong folder."""

import logging

import sqlalchemy as sa

from mishu.knowledge.settings import BaseSettings, KnowledgeSettings
from mishu.store import Database, lock
from mishu.store.tables import base_readers

logger = logging.getLogger(__name__)


async def with_restrictions(database: Database, settings: KnowledgeSettings) -> KnowledgeSettings:
    """Records the readers that the settings name. A database that machines share gives those of the other bases."""
    named = {
        name.casefold(): base.model_dump(include={"roles", "users"}) if base.roles or base.users else None
        for name, base in settings.bases.items()
    }
    stored = await database.read(lambda c: {row.name: row.readers for row in c.execute(base_readers.select())})
    unnamed = {name: readers for name, readers in stored.items() if name not in named}
    if not database.is_shared:
        named, unnamed = named | dict.fromkeys(unnamed), {}

    def record(connection: sa.Connection) -> None:
        lock(connection, "base readers")
        connection.execute(base_readers.delete().where(base_readers.c.name.in_(named)))
        if rows := [{"name": name, "readers": readers} for name, readers in named.items() if readers]:
            connection.execute(base_readers.insert(), rows)

    if any(stored.get(name) != readers for name, readers in named.items()):
        await database.write(record)
    for name in unnamed:
        logger.warning(
            "These settings do not name the restricted base '%s', so it keeps its readers. Check --workspace, "
            "or open it to everyone with `knowledge.bases.%s.roles: []`.",
            name,
            name,
        )
    kept = {name: BaseSettings(**readers) for name, readers in unnamed.items()}
    return settings.model_copy(update={"bases": kept | settings.bases})
