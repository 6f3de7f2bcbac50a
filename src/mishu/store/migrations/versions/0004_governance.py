"""Documents' readers, metadata and publishing; the graph; values read from a person's own files."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def _of_document() -> sa.Column[str]:
    return sa.Column(
        "document_id", sa.Text(), sa.ForeignKey("documents.id", ondelete="CASCADE"), nullable=False, index=True
    )


def _texts(*names: str) -> list[sa.Column[str]]:
    return [sa.Column(name, sa.Text(), nullable=False) for name in names]


def upgrade() -> None:
    op.add_column("documents", sa.Column("users", sa.JSON(), nullable=False, server_default="[]"))
    op.add_column("documents", sa.Column("metadata", sa.JSON(), nullable=False, server_default="{}"))
    op.add_column("documents", sa.Column("enabled", sa.Boolean(), nullable=False, server_default=sa.true()))
    op.add_column("documents", sa.Column("pinned", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("documents", sa.Column("graph_from", sa.Integer()))
    op.create_index("ix_documents_graph_from", "documents", ["graph_from"])
    op.add_column("document_versions", sa.Column("state", sa.Text(), nullable=False, server_default="published"))
    op.add_column("document_versions", sa.Column("attempts", sa.Integer(), nullable=False, server_default="0"))
    for name, kind in (("access", sa.JSON()), ("passages", sa.JSON()), ("worker", sa.Text()), ("problem", sa.Text())):
        op.add_column("document_versions", sa.Column(name, kind))
    op.create_index("ix_document_versions_state", "document_versions", ["state"])
    op.create_table(
        "document_tags",
        _of_document(),
        *_texts("tenant", "kb", "key", "value"),
        sa.Index("ix_document_tags_key", "tenant", "kb", "key", "value"),
    )
    op.create_table(
        "edges",
        _of_document(),
        sa.Column("position", sa.Integer(), nullable=False),
        *_texts("subject", "relation", "object", "subject_key", "object_key", "quote"),
        sa.Index("ix_edges_subject_key", "subject_key"),
        sa.Index("ix_edges_object_key", "object_key"),
    )
    op.create_table("readings", _of_document(), sa.Column("reading", sa.JSON(), nullable=False))
