"""Postings take the place of PostgreSQL's GIN index, and memory leaves its search tables."""

import sqlalchemy as sa
from alembic import op

revision = "0016"
down_revision = "0015"


def upgrade() -> None:
    op.add_column("partitions", sa.Column("scanned", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.execute(
        "UPDATE partitions SET scanned = true "
        "WHERE collection LIKE 'said:%' OR collection LIKE 'asked:%' OR collection LIKE 'shared:%'"
    )
    if op.get_bind().dialect.name != "postgresql":
        return
    op.drop_index("ix_entry_terms_terms")
    op.drop_column("entry_terms", "terms")
    op.add_column("term_counts", sa.Column("recent", sa.LargeBinary(), nullable=False, server_default=""))
    op.create_table(
        "posting_pages",
        sa.Column("term", sa.Integer(), primary_key=True),
        *(sa.Column(name, sa.BigInteger(), primary_key=True) for name in ("partition_id", "last_id", "first_id")),
        sa.Column("postings", sa.LargeBinary(), nullable=False),
    )
    for table, column in (("term_counts", "recent"), ("posting_pages", "postings")):  # in one piece, and uncompressed
        op.execute(f"ALTER TABLE {table} SET (toast_tuple_target = 8160), ALTER {column} SET STORAGE EXTERNAL")
    op.execute("ALTER TABLE term_counts SET (fillfactor = 70)")  # so that a row can grow in its page
    for table in ("entry_terms", "entry_vectors", "term_counts"):
        op.execute(f"DELETE FROM {table} WHERE partition_id IN (SELECT id FROM partitions WHERE scanned)")
    op.add_column("entry_vectors", sa.Column("chinese", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.drop_index("ix_entry_vectors_partition_id")
    op.create_index("ix_entry_vectors_language", "entry_vectors", ["partition_id", "chinese"])
    # The entries that there are get their postings and their language in the background.
    op.execute(
        "INSERT INTO feeds (kind, place, embedder, name, filled, fill_to, ready) "
        "SELECT 'postings', '', '', 'mishu_postings', 0, max(entry_id), false FROM entry_terms "
        "HAVING max(entry_id) IS NOT NULL"
    )
