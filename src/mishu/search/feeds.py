"""The change log. A feed is an embedder or an engine's index, and its backlog names the entries that it must look at.

Feeds are rows of the database, so a process logs for all of them, whatever its own settings are.
"""

import secrets
from collections.abc import Collection, Sequence
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa

from mishu.store import Database, batches, insert_new
from mishu.store.tables import backlog, entries, feed_users, feeds

Kind = Literal["embedder", "keywords", "vectors", "reindex", "postings"]
Feed = sa.Row[Any]

_FILL = 2000
_ALL = feeds.select().order_by(feeds.c.id)


class Key(NamedTuple):
    """`place` is an engine's address."""

    kind: Kind
    place: str = ""
    embedder: str = ""


def key_of(row: sa.Row[Any]) -> Key:
    return Key(row.kind, row.place, row.embedder)


def every(connection: sa.Connection) -> Sequence[Feed]:
    """The oldest first."""
    return connection.execute(_ALL).all()


def having(connection: sa.Connection, key: Key) -> list[Feed]:
    return [feed for feed in every(connection) if key_of(feed) == key]


def log(connection: sa.Connection, wanted: Sequence[Feed], partition_id: int, ids: Collection[int]) -> None:
    """The caller changed the partition's row before it read the feeds; see `register`."""
    if rows := [{"feed_id": feed.id, "partition_id": partition_id, "entry_id": id} for feed in wanted for id in ids]:
        connection.execute(backlog.insert(), rows)


def register(connection: sa.Connection, key: Key, anew: bool = False) -> None:
    """Waits for the writers under way, so that each entry is either up to `fill_to`, or logged by its writer."""
    if not anew and having(connection, key):
        return
    if connection.dialect.name != "sqlite":
        connection.exec_driver_sql("LOCK TABLE partitions IN SHARE ROW EXCLUSIVE MODE")
    if anew or not having(connection, key):
        last = 0 if key.kind == "embedder" and _only_of(connection, key.embedder) else _last_id(connection)
        name = f"mishu_{key.kind}_{secrets.token_hex(6)}"
        connection.execute(
            feeds.insert(), {**key._asdict(), "name": name, "filled": 0, "fill_to": last, "ready": False}
        )


def refill(connection: sa.Connection, feed_id: int) -> None:
    connection.execute(
        feeds.update().where(feeds.c.id == feed_id).values(filled=0, fill_to=_last_id(connection), ready=False)
    )


def fill(connection: sa.Connection, feed_id: int, *wanted: sa.ColumnElement[bool]) -> bool:
    """Puts the next of the entries that are older than the feed in its backlog. False if there are no more."""
    feed = connection.execute(feeds.select().where(feeds.c.id == feed_id).with_for_update()).first()
    if not feed or feed.filled >= feed.fill_to:
        return False
    ahead = sa.select(entries.c.id).where(entries.c.id > feed.filled).order_by(entries.c.id)
    end = min(connection.scalar(ahead.offset(_FILL - 1).limit(1)) or feed.fill_to, feed.fill_to)
    rows = sa.select(sa.literal(feed_id), entries.c.partition_id, entries.c.id)
    rows = rows.where(entries.c.id.between(feed.filled + 1, end), *wanted)
    connection.execute(backlog.insert().from_select(["feed_id", "partition_id", "entry_id"], rows))
    connection.execute(feeds.update().where(feeds.c.id == feed_id).values(filled=end))
    return True


def oldest(connection: sa.Connection, feed_id: int, limit: int) -> Sequence[sa.Row[Any]]:
    return connection.execute(
        backlog.select().where(backlog.c.feed_id == feed_id).order_by(backlog.c.id).limit(limit)
    ).all()


def newest(connection: sa.Connection, feed_id: int, partition_ids: Sequence[int], limit: int) -> Sequence[int]:
    own = sa.select(backlog.c.entry_id).where(backlog.c.feed_id == feed_id, backlog.c.partition_id.in_(partition_ids))
    return connection.scalars(own.order_by(backlog.c.id.desc()).limit(limit)).all()


def settle(connection: sa.Connection, changes: Sequence[sa.Row[Any]]) -> None:
    for batch in batches(changes):
        connection.execute(backlog.delete().where(backlog.c.id.in_([change.id for change in batch])))


def drop(connection: sa.Connection, feed_id: int) -> None:
    connection.execute(feeds.delete().where(feeds.c.id == feed_id))
    connection.execute(backlog.delete().where(backlog.c.feed_id == feed_id))


async def in_use(database: Database) -> set[Key]:
    """What the living processes search with."""
    rows = await database.read(lambda connection: connection.execute(feed_users.select()).all())
    if dead := [worker for worker in {row.worker for row in rows} if not await database.is_alive(worker)]:
        await database.write(lambda c: c.execute(feed_users.delete().where(feed_users.c.worker.in_(dead))))
    return {key_of(row) for row in rows if row.worker not in dead}


async def subscribe_to(database: Database, key: Key) -> list[Feed]:
    """Says that this process searches with a feed, and makes it if there is none. There are two during a rebuild."""
    user = {**key._asdict(), "worker": database.worker}

    def subscribe(connection: sa.Connection) -> list[Feed]:
        register(connection, key)
        connection.execute(insert_new(connection, feed_users), user)
        return having(connection, key)

    def subscribed(connection: sa.Connection) -> list[Feed]:
        return having(connection, key) if connection.execute(feed_users.select().filter_by(**user)).first() else []

    if found := await database.read(subscribed):
        return found
    await in_use(database)  # which forgets the processes that have ended
    return await database.write(subscribe)


def unsubscribe(connection: sa.Connection, key: Key, worker: str) -> None:
    connection.execute(feed_users.delete().filter_by(**key._asdict(), worker=worker))


def _last_id(connection: sa.Connection) -> int:
    return connection.scalar(sa.select(sa.func.max(entries.c.id))) or 0


def _only_of(connection: sa.Connection, embedder: str) -> bool:
    made = entries.c.embedder > ""
    ends = (sa.select(end(entries.c.embedder)).where(made) for end in (sa.func.min, sa.func.max))
    return {connection.scalar(end) for end in ends} <= {None, embedder}
