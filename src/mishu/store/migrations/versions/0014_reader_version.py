"""Which release's readers read each version of a document."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    op.add_column("document_versions", sa.Column("reader", sa.Integer(), nullable=False, server_default="0"))
    op.create_index("ix_document_versions_reader", "document_versions", ["reader"])
