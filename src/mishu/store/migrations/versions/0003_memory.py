"""Facts with sources and scopes, the extraction queue, summaries, media and consolidation reports."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

_MOMENT = sa.DateTime(timezone=True)


def upgrade() -> None:
    for name in ("speaker", "session_id", "task", "workspace", "shared_with", "replaces", "run_id", "event_date"):
        op.add_column("facts", sa.Column(name, sa.Text()))
    for name in ("expires_at", "deleted_at", "raised_at"):
        op.add_column("facts", sa.Column(name, _MOMENT))
    for name, kind, default in (
        ("kind", sa.Text(), "fact"),
        ("origin", sa.Text(), "given"),
        ("importance", sa.Float(), "0.5"),
        ("sources", sa.JSON(), "[]"),
        ("conflicts", sa.JSON(), "[]"),
        ("entities", sa.JSON(), "[]"),
    ):
        op.add_column("facts", sa.Column(name, kind, nullable=False, server_default=default))
    op.create_index("ix_facts_shared", "facts", ["tenant", "shared_with"])

    for name in ("task", "workspace", "medium", "file"):
        op.add_column("messages", sa.Column(name, sa.Text()))

    for name in ("summary", "summary_id"):
        op.add_column("sessions", sa.Column(name, sa.Text()))
    op.add_column("sessions", sa.Column("summarised", sa.BigInteger()))
    op.add_column("sessions", sa.Column("closed_at", _MOMENT))
    op.add_column("sessions", sa.Column("due_at", _MOMENT))
    op.create_index("ix_sessions_due_at", "sessions", ["due_at"])

    op.create_table(
        "extractions",
        sa.Column("seq", sa.BigInteger(), sa.ForeignKey("messages.seq", ondelete="CASCADE"), primary_key=True),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("due_at", _MOMENT, index=True),
        sa.Column("claim", sa.Text()),
        sa.Column("problem", sa.Text()),
    )
    op.create_table(
        "consolidations",
        sa.Column("tenant", sa.Text(), primary_key=True),
        sa.Column("user_id", sa.Text(), primary_key=True),
        sa.Column("day", sa.Text(), primary_key=True),
        sa.Column("changes", sa.JSON(), nullable=False),
    )
