"""Contents that are compressed and refer to texts stored elsewhere, and an index that shows when facts have changed."""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    op.add_column("contents", sa.Column("packed", sa.LargeBinary))
    op.add_column("contents", sa.Column("base", sa.Integer))
    op.create_index("ix_facts_revision", "facts", ["tenant", "user_id", "revision"])
    op.create_table(
        "shared_texts", sa.Column("name", sa.Text, primary_key=True), sa.Column("text", sa.Text, nullable=False)
    )
