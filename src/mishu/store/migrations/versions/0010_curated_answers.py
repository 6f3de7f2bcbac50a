"""What reviewers' curated answers rest on. Those that are stored already get their sources from their review's log."""

import re
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"

_JSON = sa.JSON(none_as_null=True)
_documents = sa.table("documents", *map(sa.column, ("id", "tenant", "name")), sa.column("enabled", sa.Boolean))
_runs = sa.table("runs", *map(sa.column, ("id", "tenant", "user_id")))
_events = sa.table("events", *map(sa.column, ("run_id", "seq", "kind")))
_contents = sa.table("contents", *map(sa.column, ("run_id", "seq")), sa.column("body", _JSON))


def _of(parent: str) -> sa.Column[str]:
    return sa.Column("document_id", sa.Text, sa.ForeignKey(parent, ondelete="CASCADE"), primary_key=True)


def upgrade() -> None:
    op.add_column("documents", sa.Column("source_readers", _JSON))
    answers = op.create_table(
        "curated_answers",
        _of("documents.id"),
        sa.Column("asked_by", sa.Text),
        sa.Column("enabled", sa.Boolean, nullable=False),
        sa.Column("held", sa.Text),
        sa.Column("from_version", sa.Integer, nullable=False),
        *(sa.Column(name, _JSON) for name in ("replaces", "overrides")),
    )
    sources = op.create_table(
        "curated_sources",
        _of("curated_answers.document_id"),
        sa.Column("source_id", sa.Text, primary_key=True, index=True),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("kb", "name")),
        *(sa.Column(name, sa.Integer) for name in ("version", "current")),
        sa.Column("readers", _JSON, nullable=False),
    )
    connection, rests_on = op.get_bind(), dict[str, dict[str, dict[str, Any]]]()
    for row in connection.execute(_documents.select().where(_documents.c.name.like("reviewed/run%"))).all():
        if not (named := re.fullmatch(r"reviewed/(run_[0-9a-f]+)\.json", row.name)):
            continue
        asker, case, verdict = _review(connection, row.tenant, named[1])
        # Such an answer is the reply with the reviewer's words under it.
        is_joined = case.get("draft") and not case.get("correction") and verdict.get("approved") and verdict["comment"]
        held = "corrected" if is_joined else None
        answer = {"document_id": row.id, "asked_by": asker, "enabled": row.enabled, "held": held, "from_version": 1}
        connection.execute(answers.insert(), answer)
        citations = (case.get("draft") or {}).get("citations", ())
        rests_on[row.id] = {one["document_id"]: _source(one, asker) for one in citations}
    for id in rests_on:
        if rows := [{"document_id": id, **source} for source in _originals(id, rests_on).values()]:
            connection.execute(sources.insert(), rows)


def _review(connection: sa.Connection, tenant: str, id: str) -> tuple[str | None, dict[str, Any], dict[str, Any]]:
    """Its asker, its case and its verdict, as far as the log still has them."""
    if not (owner := connection.scalar(sa.select(_runs.c.user_id).where(_runs.c.id == id, _runs.c.tenant == tenant))):
        return None, {}, {}
    same = (_contents.c.run_id == _events.c.run_id) & (_contents.c.seq == _events.c.seq)
    query = sa.select(_events.c.kind, _contents.c.body).join_from(_events, _contents, same)
    log = connection.execute(query.where(_events.c.run_id == id).order_by(_events.c.seq)).all()
    case = log[0].body if log else {}
    verdict: dict[str, Any] = next((event.body for event in log if event.kind == "answered"), {})
    return (case.get("asker") or {}).get("user_id", owner), case, verdict


def _source(citation: dict[str, Any], asker: str | None) -> dict[str, Any]:
    """Its readers and its current version are looked up when the workspace opens."""
    kb = f"@{asker}" if citation["kb"] == "@" else citation["kb"]
    cited = {"source_id": citation["document_id"], "name": citation["document"], "version": citation["version"]}
    return {**cited, "kb": kb, "current": None, "readers": [{"kb": kb, "roles": [], "users": []}]}


def _originals(id: str, rests_on: dict[str, dict[str, dict[str, Any]]]) -> dict[str, dict[str, Any]]:
    """A correction of a curated answer rests on what that one did."""
    found: dict[str, dict[str, Any]] = {}
    for source_id, source in rests_on[id].items():
        found |= _originals(source_id, rests_on) if source_id in rests_on else {source_id: source}
    return found
