"""Indexes for two questions that every turn asks."""

from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.create_index("ix_documents_pinned", "documents", ["tenant", "pinned"])
    op.create_index("ix_messages_name", "messages", ["tenant", "user_id", "name"])
