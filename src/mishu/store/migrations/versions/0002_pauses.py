"""Pauses, child runs, deadlines and cancellation."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("runs", sa.Column("parent_id", sa.Text()))
    op.add_column("runs", sa.Column("deadline", sa.DateTime(timezone=True)))
    op.add_column("runs", sa.Column("stopping", sa.Text()))
    op.create_index("ix_runs_parent_id", "runs", ["parent_id"])
    op.create_index("ix_runs_deadline", "runs", ["deadline"])
    op.create_table(
        "pauses",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("run_id", sa.Text(), sa.ForeignKey("runs.id", ondelete="CASCADE"), nullable=False),
        sa.Column("seq", sa.Integer(), nullable=False),
        sa.Column("tenant", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("role", sa.Text()),
        sa.Column("status", sa.Text(), nullable=False),
    )
    op.create_index("ix_pauses_run_id", "pauses", ["run_id"])
    op.create_index("ix_pauses_role", "pauses", ["tenant", "status", "role"])
