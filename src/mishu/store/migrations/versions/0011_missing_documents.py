"""Documents whose files have gone, and where a base's recorded restrictions came from."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.add_column("documents", sa.Column("missing_since", sa.DateTime(timezone=True)))
    op.add_column("documents", sa.Column("hold", sa.Text()))
    op.add_column("base_readers", sa.Column("stated_at", sa.DateTime(timezone=True)))
    op.add_column("base_readers", sa.Column("inherited_from", sa.Text()))
