"""Removing what people and models wrote from the log, while its structure stays."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby
from typing import Any

import sqlalchemy as sa

from mishu.core import Principal
from mishu.runtime import log
from mishu.runtime.log import Claim
from mishu.runtime.packing import ContentPacker, ContentUnpacker, escaped, plain_columns
from mishu.runtime.reading import read_events
from mishu.runtime.types import FINAL, Event
from mishu.store import Texts, batches, by, contains, insert_new, lock
from mishu.store.tables import contents, erased_sources, run_sources, runs

_SEARCHED_AT_ONCE = 200
_REWRITE = contents.update().where(by(contents, "run_id", "seq"))


@dataclass(frozen=True)
class Log:
    """A run's events at one moment. `mark` changes whenever they do.

    `packed` has the events whose contents are packed, each with the texts that it refers to.
    """

    id: str
    mark: tuple[int, int]
    erased: bool
    is_turn: bool
    events: list[Event]
    packed: dict[int, Texts]


def lock_erasure(connection: sa.Connection, principal: Principal) -> None:
    """Taken by an erasure and by whatever copies erasable text, so that no copy slips past an erasure."""
    lock(connection, "erase", principal.tenant, principal.user_id)


def _own(principal: Principal) -> sa.Select[str]:
    return sa.select(runs.c.id).where(runs.c.tenant == principal.tenant, runs.c.user_id == principal.user_id)


def runs_of(connection: sa.Connection, principal: Principal, session_id: str | None = None) -> set[str]:
    query = _own(principal)
    return set(connection.scalars(query.where(runs.c.session_id == session_id) if session_id else query))


def runs_containing(connection: sa.Connection, principal: Principal, text: str, since: datetime | None) -> set[str]:
    """In their own contents. A passage that they refer to is its document's."""
    wanted = escaped(text).decode().lower()
    recent = _own(principal).where(runs.c.updated_at >= since) if since else _own(principal)
    holds = contains(contents.c.body, escaped(text).decode())
    found = set(connection.scalars(recent.where(sa.exists().where(contents.c.run_id == runs.c.id, holds))))
    packed = sa.select(contents.c.run_id, contents.c.seq, contents.c.base, contents.c.packed)
    packed = packed.where(contents.c.packed.is_not(None)).order_by(contents.c.run_id, contents.c.seq)
    for ids in batches(set(connection.scalars(recent)) - found, _SEARCHED_AT_ONCE):
        rows = connection.execute(packed.where(contents.c.run_id.in_(ids))).all()
        for id, own in groupby(rows, lambda row: row.run_id):
            if any(wanted in data.decode().lower() for data in map(ContentUnpacker(connection, id).decompressed, own)):
                found.add(id)
    return found


def run_source(run_id: str) -> str:
    """The name under which a run that has read another refers to it."""
    return f"run:{run_id}"


def runs_read_by(connection: sa.Connection, run_id: str) -> set[str]:
    sources = _column(connection, run_sources.c.source, run_sources.c.run_id, [run_id])
    return {source.removeprefix(run_source("")) for source in sources if source.startswith(run_source(""))}


def runs_that_read(connection: sa.Connection, sources: Collection[str]) -> set[str]:
    """Directly, or by way of other runs."""
    readers = _column(connection, run_sources.c.run_id, run_sources.c.source, sources)
    return with_relatives(connection, readers)


def readers_of(connection: sa.Connection, sources: Collection[str], besides: set[str]) -> dict[str, frozenset[str]]:
    """The runs that `runs_that_read` gives, each with those of the sources that may have reached it."""
    direct: dict[str, set[str]] = {}
    for batch in batches(sources):
        for row in connection.execute(run_sources.select().where(run_sources.c.source.in_(batch))):
            if row.run_id not in besides:
                direct.setdefault(row.run_id, set()).add(row.source)
    alike: dict[frozenset[str], list[str]] = {}
    for id, read in direct.items():
        alike.setdefault(frozenset(read), []).append(id)
    found: dict[str, frozenset[str]] = {}
    for names, ids in alike.items():
        found |= {id: found.get(id, frozenset()) | names for id in with_relatives(connection, ids) - besides}
    return found


def unfinished_among(connection: sa.Connection, run_ids: Collection[str]) -> set[str]:
    queries = [sa.select(runs.c.id).where(runs.c.id.in_(ids), runs.c.status.not_in(FINAL)) for ids in batches(run_ids)]
    return {id for query in queries for id in connection.scalars(query)}


def log_marks(connection: sa.Connection, run_ids: Collection[str]) -> dict[str, tuple[int, int]]:
    """Nobody can add to these runs until the transaction ends."""
    query = sa.select(runs.c.id, runs.c.last_seq, runs.c.revision).order_by(runs.c.id).with_for_update(key_share=True)
    rows = [row for ids in batches(run_ids) for row in connection.execute(query.where(runs.c.id.in_(ids)))]
    return {row.id: (row.last_seq, row.revision) for row in rows}


def read_log(connection: sa.Connection, run_id: str) -> Log | None:
    if not (run := connection.execute(runs.select().where(runs.c.id == run_id)).first()):
        return None
    events = read_events(connection, run_id, unpacker=(unpacker := ContentUnpacker(connection, run_id)))
    packed: dict[int, Texts] = {
        seq: {name: text for name, text in named.items() if text} for seq, named in unpacker.named.items()
    }
    return Log(run_id, (run.last_seq, run.revision), run.erased, bool(run.session_id), events, packed)


def rewrite(connection: sa.Connection, read: Log, bodies: Mapping[int, Any]) -> tuple[int, int] | None:
    """Replace some events' contents, and give the log's new mark. None if it has changed since it was read.

    A worker that holds the run reads its log again before it begins anything new.
    """
    last_seq, revision = read.mark
    unchanged = (runs.c.id == read.id, runs.c.last_seq == last_seq, runs.c.revision == revision)
    revision += bool(bodies)
    if not connection.execute(runs.update().where(*unchanged).values(revision=revision)).rowcount:
        return None
    # A packed content is the dictionary of later ones, so they are all packed again.
    packer = ContentPacker()
    for event in read.events if bodies else ():
        body, place = bodies.get(event.seq, event.content), {"_run_id": read.id, "_seq": event.seq}
        if event.seq in read.packed:
            connection.execute(_REWRITE, place | packer.columns(event.seq, body, read.packed[event.seq]))
        elif event.seq in bodies:
            connection.execute(_REWRITE, place | plain_columns(body))
    return last_seq, revision


def with_relatives(connection: sa.Connection, run_ids: Collection[str]) -> set[str]:
    """Parents and children pass each other their inputs and outputs."""
    found, new = set[str](), set(run_ids)
    while new:
        found |= new
        new = (
            _column(connection, runs.c.id, runs.c.parent_id, new)
            | _column(connection, runs.c.parent_id, runs.c.id, new)
            | _column(connection, run_sources.c.run_id, run_sources.c.source, [run_source(id) for id in new])
        ) - found
    return found


def _column(
    connection: sa.Connection, wanted: sa.Column[str], known: sa.Column[str], values: Collection[str]
) -> set[str]:
    queries = [sa.select(wanted).where(known.in_(batch)) for batch in batches(values)]
    return {value for query in queries for value in connection.scalars(query) if value}


def erase_runs(connection: sa.Connection, run_ids: Collection[str], sources: Collection[str]) -> set[str]:
    """Empty these runs and their relatives, which are returned, and keep any run from storing `sources` later.

    An unfinished one is cancelled at once. Its effects stand, since undoing them would need what is erased.
    """
    run_ids = with_relatives(connection, run_ids)
    for batch in batches([*sources, *map(run_source, run_ids)]):
        connection.execute(insert_new(connection, erased_sources), [{"source": source} for source in batch])
    for batch in batches(sorted(run_ids)):
        erased = connection.execute(
            runs.update()
            .where(runs.c.id.in_(batch))
            .values(erased=True)
            .returning(runs.c.id, runs.c.epoch, runs.c.status)
        )
        for run in erased.all():
            if run.status not in FINAL:
                log.end(connection, Claim(run.id, run.epoch), "cancelled", reason="erased")
        connection.execute(contents.delete().where(contents.c.run_id.in_(batch)))
    return run_ids
