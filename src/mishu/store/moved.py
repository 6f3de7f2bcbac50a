"""Closing a SQLite file whose content has gone to PostgreSQL, so that there are never two stores.

The mark is in the file's own header, so it travels with every copy. Another lies beside it, which keeps an empty store
from being made in the file's place once that is deleted.
"""

from enum import IntEnum
from pathlib import Path
from typing import Any

from mishu.core import SettingsError


class Stage(IntEnum):
    """Between `MOVING` and `MOVED` PostgreSQL commits, so a kill there leaves it open which of the two has the data."""

    HERE = 0
    MOVING = 1
    MOVED = 2


def moved_mark(file: Path) -> Path:
    return file.with_name(f"{file.name}-moved")


def stage_of(connection: Any, file: Path) -> int:
    """Takes the driver's own connection, and marks a file that has only the mark beside it."""
    stage: int = connection.execute("PRAGMA user_version").fetchone()[0]
    if stage != Stage.MOVED and moved_mark(file).exists():
        set_stage(connection, stage := Stage.MOVED)
    return stage


def set_stage(connection: Any, stage: Stage) -> None:
    connection.execute(f"PRAGMA user_version = {stage:d}")


def refusal(file: Path, stage: int) -> SettingsError:
    setting = "set `database.url` (MISHU_DATABASE_URL) to PostgreSQL's address"
    if stage == Stage.MOVING:
        return SettingsError(
            f"The migration of {file} to PostgreSQL was interrupted at its very end. Run `mishu migrate --to URL` "
            f"again; if that finds the target filled, {setting}. To stay on SQLite, run `mishu migrate --back`."
        )
    return SettingsError(
        f"{file} was migrated to PostgreSQL and is out of date, so {setting}. "
        "To return to SQLite without what has changed since, run `mishu migrate --back`."
    )
