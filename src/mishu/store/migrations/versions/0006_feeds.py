"""Vectors of several embedders side by side, the change log that feeds search engines, and partitions as terms."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def _required(kind: Any, names: str, **options: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False, **options) for name in names.split()]


def upgrade() -> None:
    serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
    op.create_table(
        "spare_vectors",
        sa.Column("entry_id", sa.BigInteger(), sa.ForeignKey("entries.id", ondelete="CASCADE"), primary_key=True),
        *_required(sa.Text(), "embedder", primary_key=True),
        *_required(sa.LargeBinary(), "vector"),
        sa.Column("windows", sa.LargeBinary()),
    )
    op.create_table(
        "feeds",
        *_required(serial, "id", primary_key=True),
        *_required(sa.Text(), "kind place embedder name"),
        *_required(sa.BigInteger(), "filled fill_to"),
        *_required(sa.Boolean(), "ready"),
        sa.Column("worker", sa.Text()),
        sa.Column("lease_until", sa.DateTime(timezone=True)),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "backlog",
        *_required(serial, "id", primary_key=True),
        *_required(sa.BigInteger(), "feed_id partition_id entry_id"),
        sa.Index("ix_backlog_feed", "feed_id", "id"),
        sa.Index("ix_backlog_partition", "feed_id", "partition_id", "id"),
        sqlite_autoincrement=True,
    )
    op.create_table("feed_users", *_required(sa.Text(), "worker kind place embedder", primary_key=True))
    if op.get_bind().dialect.name == "postgresql":
        for table in ("entry_terms", "entry_vectors"):  # a search reads many rows, so they are kept in one piece
            op.execute(f"ALTER TABLE {table} SET (toast_tuple_target = 8160)")
        op.execute("UPDATE entry_terms SET terms = terms || CAST(-partition_id AS integer)")
        op.drop_constraint("entry_vectors_pkey", "entry_vectors")
        op.create_primary_key("entry_vectors_pkey", "entry_vectors", ["entry_id", "embedder"])
