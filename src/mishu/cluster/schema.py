"""Procrastinate's tables, which hold nothing that cannot be made again from ours."""

from pathlib import Path

import sqlalchemy as sa
from procrastinate.schema import SchemaManager

from mishu.store import lock

_APPLIED = sa.text("SELECT obj_description(to_regclass('procrastinate_jobs'), 'pg_class')")
_EXISTS = sa.text("SELECT to_regclass('procrastinate_jobs') IS NOT NULL")


def install(connection: sa.Connection) -> None:
    """Procrastinate does not record its migrations, so the last one's name is kept as its table's comment."""
    lock(connection, "migrate")
    migrations = sorted(Path(SchemaManager.get_migrations_path()).glob("*.sql"))
    applied = connection.scalar(_APPLIED) or migrations[-1].stem
    scripts = [file.read_text(encoding="utf-8") for file in migrations if file.stem > applied]
    if not connection.scalar(_EXISTS):
        scripts = [SchemaManager.get_schema()]
    if scripts:
        for script in (*scripts, f"COMMENT ON TABLE procrastinate_jobs IS '{migrations[-1].stem}'"):
            connection.exec_driver_sql(script.replace("%", "%%"))
