"""An index of facts, and the queue of messages that rules have yet to read. Memory files the older facts itself."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.add_column("facts", sa.Column("revision", sa.Integer, nullable=False, server_default="0"))
    op.add_column("facts", sa.Column("filed", sa.Boolean, nullable=False, server_default=sa.false()))
    op.create_index("ix_facts_filed", "facts", ["filed", "tenant", "user_id"])
    op.create_table(
        "fact_hashes",
        sa.Column("fact_id", sa.Text, sa.ForeignKey("facts.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("hash", sa.BigInteger, primary_key=True),
        sa.Column("at", sa.BigInteger, nullable=False),
        sa.Column("created_at", sa.BigInteger, nullable=False),
    )
    op.create_index("ix_fact_hashes_hash", "fact_hashes", ["hash", "at", "created_at"])
    op.create_table(
        "rule_queue",
        sa.Column("seq", sa.BigInteger, sa.ForeignKey("messages.seq", ondelete="CASCADE"), primary_key=True),
        sa.Column("tenant", sa.Text, nullable=False),
        sa.Column("user_id", sa.Text, nullable=False),
        sa.Column("done", sa.Integer, nullable=False),
    )
    op.create_index("ix_rule_queue_user", "rule_queue", ["tenant", "user_id", "seq"])
