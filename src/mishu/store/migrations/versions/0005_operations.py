"""The audit log, usage, people's own models, prompt versions and ratings; each run's trace."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def _columns(kind: Any, *names: str, **options: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False, **options) for name in names]


def upgrade() -> None:
    serial, moment = sa.BigInteger().with_variant(sa.Integer(), "sqlite"), sa.DateTime(timezone=True)
    for name in ("trace", "request_id", "configuration"):
        op.add_column("runs", sa.Column(name, sa.Text()))
    op.create_table(
        "audit",
        *_columns(serial, "id", primary_key=True),
        *_columns(moment, "at"),
        *_columns(sa.Text(), "tenant", "actor", "user_id", "action", "trace_id"),
        *_columns(sa.Integer(), "status"),
        *_columns(sa.JSON(), "objects"),
        sa.Index("ix_audit_at", "tenant", "at"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "model_calls",
        *_columns(serial, "id", primary_key=True),
        *_columns(moment, "at"),
        *_columns(sa.Text(), "day", "tenant", "user_id", "model", "feature"),
        *_columns(sa.Text(), "request_id", index=True),
        *_columns(sa.Integer(), "input_tokens", "output_tokens"),
        *_columns(sa.Float(), "cost", "seconds"),
        *_columns(sa.Boolean(), "failed", "own_key"),
        sa.Index("ix_model_calls_day", "tenant", "day", "user_id"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "own_models",
        *_columns(sa.Text(), "tenant", "user_id", primary_key=True),
        *_columns(sa.Text(), "choice", "sealed_key"),
    )
    op.create_table(
        "configurations",
        *_columns(sa.Text(), "id", primary_key=True),
        *_columns(sa.JSON(), "content"),
        *_columns(moment, "created_at"),
    )
    op.create_table(
        "ratings",
        *_columns(sa.Text(), "run_id", primary_key=True),
        *_columns(sa.Text(), "tenant"),
        *_columns(sa.Integer(), "rating"),
        *_columns(moment, "at"),
    )
