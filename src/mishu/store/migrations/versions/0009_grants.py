"""What each run and reply rests on, and the conversations in which people's own files were used.

Earlier runs did not record their grants, so these are read from their logs. Which rows a query or a tool gave cannot
be told from a log, so such a run rests on every role that its owner had.
"""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"

_JSON = sa.JSON(none_as_null=True)
_PAGE = 200


def _table(name: str, plain: str, json: str = "") -> sa.TableClause:
    return sa.table(name, *map(sa.column, plain.split()), *(sa.column(one, _JSON) for one in json.split()))


runs = _table("runs", "id tenant user_id session_id parent_id flow", "principal grants")
contents = _table("contents", "run_id seq", "body")
events = _table("events", "run_id kind")
messages = _table("messages", "seq tenant user_id session_id run_id", "details")
sessions = _table("sessions", "tenant user_id id summary summarised")
sessions.append_column(sa.column("due_at", sa.DateTime(timezone=True)))
documents = _table("documents", "id")
attached_files = _table("attached_files", "tenant user_id session_id document_id")


def upgrade() -> None:
    op.add_column("runs", sa.Column("grants", sa.JSON))
    op.add_column("runs", sa.Column("revision", sa.Integer, nullable=False, server_default="0"))
    op.create_table(
        "attached_files",
        *(sa.Column(name, sa.Text, primary_key=True) for name in ("tenant", "user_id", "session_id")),
        sa.Column("document_id", sa.Text, sa.ForeignKey("documents.id", ondelete="CASCADE"), primary_key=True),
        sa.ForeignKeyConstraint(
            ["tenant", "user_id", "session_id"],
            ["sessions.tenant", "sessions.user_id", "sessions.id"],
            ondelete="CASCADE",
        ),
    )
    op.create_index("ix_attached_files_document_id", "attached_files", ["document_id"])
    connection, read, used = op.get_bind(), dict[str, set[str]](), set[tuple[str, ...]]()
    for run in _pages(connection, runs, runs.c.id):
        bodies = connection.scalars(
            sa.select(contents.c.body).where(contents.c.run_id == run.id).order_by(contents.c.seq)
        ).all()
        read.setdefault(run.id, set()).update(grants := set(_grants(list(bodies), run.principal["roles"])))
        if run.parent_id:
            read.setdefault(run.parent_id, set()).update(grants)
        if run.flow == "chat" and bodies and isinstance(bodies[0], dict):
            used |= {(run.tenant, run.user_id, run.session_id, id) for id in bodies[0].get("attachments", ())}
    _follow_conversations(connection, read)
    for id, grants in read.items():
        if grants:
            connection.execute(runs.update().where(runs.c.id == id).values(grants=sorted(grants)))
    for tenant, user_id, session_id, id in sorted(used):
        both = sa.select(sessions.c.tenant, sessions.c.user_id, sessions.c.id, documents.c.id)
        both = both.join_from(sessions, documents, documents.c.id == id).where(*_session(tenant, user_id, session_id))
        connection.execute(attached_files.insert().from_select(list(attached_files.c), both))


def _follow_conversations(connection: sa.Connection, read: dict[str, set[str]]) -> None:
    """A turn read the replies before it, and passed them to an agent. What a model wrote rests on all of that."""
    prompted = set(connection.scalars(sa.select(events.c.run_id).where(events.c.kind == "prompt").distinct()))
    earlier: dict[tuple[str, ...], set[str]] = {}
    for row in _pages(connection, messages, messages.c.seq):
        if not (reply := row.details):
            continue
        place, own = (row.tenant, row.user_id, row.session_id), read.get(row.run_id, set())
        before, handed = earlier.setdefault(place, set()), read.get(reply.get("agent_run_id"))
        if handed is not None and not reply.get("process_id"):
            handed |= before
        own |= before | (handed or set())
        roles = (
            connection.scalar(sa.select(runs.c.principal).where(runs.c.id == row.run_id)) if reply.get("sql") else None
        )
        grants = set(_grants(reply, roles["roles"] if roles else [])) | (handed or set())
        if not (grants := grants | own if row.run_id in prompted else grants):
            continue
        before |= grants
        details = reply | {"rests_on": sorted(grants)}
        connection.execute(messages.update().where(messages.c.seq == row.seq).values(details=details))
        if not reply["citations"] and not reply.get("agent_run_id"):  # a summary may hold it, so is written again
            stale = sessions.update().where(*_session(*place), sessions.c.summarised >= row.seq)
            connection.execute(stale.values(summary=None, summarised=None, due_at=datetime.now(UTC)))


def _grants(value: Any, roles: list[str]) -> Iterator[str]:
    if isinstance(value, dict):
        if {"document_id", "version", "kb"} <= value.keys() and not str(value["kb"]).startswith("@"):
            yield f"document:{value['document_id']}:{value['version']}"
        if value.get("group") and "message_ids" in value:
            yield f"role:{value['group']}"
        if value.get("sql") or (value.get("go") == "read" and value.get("untrusted")):
            yield from (f"role:{role}" for role in roles)
    for part in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _grants(part, roles)


def _session(tenant: str, user_id: str, id: str) -> tuple[Any, ...]:
    return sessions.c.tenant == tenant, sessions.c.user_id == user_id, sessions.c.id == id


def _pages(connection: sa.Connection, table: sa.TableClause, key: Any) -> Iterator[Any]:
    page = first = sa.select(table).order_by(key).limit(_PAGE)
    while rows := connection.execute(page).all():
        yield from rows
        page = first.where(key > rows[-1]._mapping[key])
