"""Alembic revisions. They are never edited once released."""

import threading
from pathlib import Path

import sqlalchemy as sa
from alembic import command
from alembic.config import Config

# Alembic keeps the migration in progress in module globals.
_ALEMBIC = threading.Lock()


def upgrade(connection: sa.Connection, revision: str) -> None:
    """Migrate inside the caller's transaction, so that a kill leaves the old format whole."""
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    with _ALEMBIC:
        command.upgrade(config, revision)
