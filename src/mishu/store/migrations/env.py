"""Alembic runs this file for each upgrade."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], version_table="mishu_version")
context.run_migrations()
