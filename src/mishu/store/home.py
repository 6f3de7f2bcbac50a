"""Telling a store from a copy of it.

A copy has the same rows, so it names the same objects in the bucket and the same indexes in the engines. The database
therefore records where it lives. One that finds itself elsewhere leaves what it inherited alone, until an admin says
that it has taken the other's place.
"""

import os
from collections.abc import Collection
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from mishu.core import made_before, new_id, now
from mishu.store.database import Database, batches, lock
from mishu.store.moved import moved_mark
from mishu.store.tables import (
    backlog,
    configurations,
    erased_sources,
    events,
    feeds,
    home,
    incoming_files,
    metadata,
    runs,
)

SHARED_MARK = "files-shared"

REFERENCES = [table.c.file for table in metadata.tables.values() if "file" in table.c]
DROPPED = sa.select(erased_sources.c.source).where(erased_sources.c.source.between("file_0", "file_g"))
IN_ENGINES = feeds.c.kind.in_(("keywords", "vectors"))

_KNOWN = [*map(sa.select, REFERENCES), sa.select(incoming_files.c.name), DROPPED]


class StoreIdentity:
    """`folder` holds the originals that are not in a bucket."""

    def __init__(self, database: Database, state: Path) -> None:
        self.folder = state / "files"
        self._database = database
        self._state = state
        self._path = os.path.realpath(self.folder)
        self._mark = Path(self._path).with_name(SHARED_MARK)
        self._embedded = Path(self._path).with_name("mishu.db")
        self._is_beside = database.file is not None and database.file.resolve() == self._embedded

    async def settle(self, twin: bool = False) -> None:
        """Call it before anything is deleted or indexed. A `twin` is a throwaway copy in the same workspace."""

        def is_settled(connection: sa.Connection) -> bool:
            row = connection.execute(home.select()).first()
            return row is not None and row.place == self._database.locate(connection)

        if not await self._database.read(is_settled):
            await self._database.write(lambda connection: self._settle(connection, twin))
        if not self._is_beside and not twin:
            self._share()

    async def give_way(self) -> None:
        """Become a copy of a store that goes on with the same folder."""
        self._share()
        await self._database.write(lambda connection: self._settle(connection, True))

    async def take_over(self) -> None:
        mine = {"inherited": None, "folder": self._path}
        await self._database.write(lambda connection: connection.execute(home.update().values(mine)))
        if self._is_beside:
            self._mark.unlink(missing_ok=True)

    async def row(self) -> Any:
        """Read each time, so that a take-over reaches the servers that are running."""
        return await self._database.read(lambda connection: connection.execute(home.select()).one())

    def shares_folder(self, row: Any) -> bool:
        """Whether the store that this one was copied from has its originals in the same folder."""
        return self._is_shared() if self._is_beside else bool(row.folder == self._path)

    def could_leave(self, row: Any, born: datetime | None, name: str) -> bool:
        """Whether no store but this one can have put a file in the folder, which none of its rows names."""
        if self._is_beside:
            # A database that was swapped for an older one must not cost the newer one its originals.
            return not self._is_shared() and (row.inherited is None or row.folder != self._path)
        if (
            row.inherited is not None
            or born is None
            or (self._embedded.exists() and not moved_mark(self._embedded).exists())
        ):
            return False
        return made_before(name, row.since) and not made_before(name, born)

    def listing(self) -> set[str]:
        return {file.name for file in self.folder.glob("file_*")}

    def _settle(self, connection: sa.Connection, is_copy: bool) -> None:
        lock(connection, "home")
        place, row = self._database.locate(connection), connection.execute(home.select()).first()
        if row and row.place == place and not is_copy:
            return
        if not row:
            born = created_at(connection)
            unseen = self._database.file is not None and has_been_copied(self._state, born)
            is_copy |= born is not None and not self._is_beside and self._is_shared()
            add_home(connection, place, "" if unseen and not is_copy else self._path)
            is_copy |= unseen
            strangers = self.listing() - known_names(connection) if self._is_beside else ()
            if any(born is None or made_before(name, born) for name in strangers):
                self._share()
        if row and not self._is_beside and self._is_shared():
            connection.execute(home.update().values(folder=self._path))
        if row or is_copy:
            _become_copy(connection, place)

    def _is_shared(self) -> bool:
        return is_shared(Path(self._path))

    def _share(self) -> None:
        with suppress(OSError):  # a full disk must not keep out the admin who comes to make room
            if not self._is_shared():
                self._mark.write_bytes(os.fsencode(self._path))


def is_shared(folder: Path) -> bool:
    """Whether a database other than the `mishu.db` beside it keeps originals in this folder, given by its real path."""
    mark = folder.with_name(SHARED_MARK)
    # It names the folder, so it does not hold for a copy of the folder.
    return mark.exists() and mark.read_bytes() == os.fsencode(folder)


def add_home(connection: sa.Connection, place: str, folder: str) -> None:
    row = {"id": new_id("store"), "place": place, "folder": folder, "since": now(), "indexes": []}
    connection.execute(home.insert(), row)


def is_inherited(row: Any, name: str) -> bool:
    """Names sort by the time at which they were made, and `inherited` is the last that came with the copy."""
    return row.inherited is not None and name <= row.inherited


def created_at(connection: sa.Connection) -> datetime | None:
    """When the store was first opened."""
    first: datetime | None = connection.scalar(sa.select(sa.func.min(configurations.c.created_at)))
    return first


def has_been_copied(state: Path, born: datetime | None) -> bool:
    """For a SQLite store that has not recorded its place. This file is older than the store, and no copy of it is."""
    return born is not None and datetime.fromtimestamp((state / ".gitignore").stat().st_ctime, UTC) > born


def known_names(connection: sa.Connection) -> set[str]:
    """Every original that is referred to, being stored, or waiting to be deleted."""
    return {name for query in _KNOWN for name in connection.scalars(query) if name}


def doubt_runs(connection: sa.Connection, moved_on: Collection[str] = ()) -> None:
    """Note on each unfinished run that it may have gone further in the store that this one was copied from.

    One that was `running` is taken to have, as are those known to have `moved_on`. A `paused` one did only if answered.
    """
    first = (events.c.run_id == runs.c.id) & (events.c.seq == 1)
    unfinished = sa.select(runs.c.id, runs.c.status, events.c.data).join_from(runs, events, first)
    for run in connection.execute(unfinished.where(runs.c.status.in_(("running", "paused")))).all():
        how = "running" if run.id in moved_on or run.data.get("restored") == "running" else run.status
        this = events.update().where(events.c.run_id == run.id, events.c.seq == 1)
        connection.execute(this.values(data={**run.data, "restored": how}))


def _become_copy(connection: sa.Connection, place: str) -> None:
    names = (connection.scalar(query.with_only_columns(sa.func.max(*query.selected_columns))) for query in _KNOWN)
    theirs = connection.execute(feeds.select().where(IN_ENGINES)).all()
    indexes = [
        *connection.execute(sa.select(home.c.indexes)).scalar_one(),
        *([f.kind, f.place, f.name] for f in theirs),
    ]
    inherited = max(filter(None, names), default="")
    connection.execute(home.update().values(id=new_id("store"), place=place, inherited=inherited, indexes=indexes))
    # With no feed, each engine gets an index under a new name.
    for ids in batches(feed.id for feed in theirs):
        connection.execute(backlog.delete().where(backlog.c.feed_id.in_(ids)))
        connection.execute(feeds.delete().where(feeds.c.id.in_(ids)))
    doubt_runs(connection)
