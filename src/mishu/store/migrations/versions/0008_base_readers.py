"""The readers of restricted bases."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.create_table(
        "base_readers",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("readers", sa.JSON, nullable=False),
    )
