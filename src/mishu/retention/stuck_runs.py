"""Noticing runs that are running and have gone silent."""

import logging
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

import sqlalchemy as sa

from mishu.core import now
from mishu.store import Database
from mishu.store.tables import runs
from mishu.telemetry import Observer

logger = logging.getLogger(__name__)


def stuck_runs(connection: sa.Connection, minutes: float) -> Sequence[Any]:
    """The longest silent first. Only an event changes `updated_at`; renewing a lease does not."""
    silent = (runs.c.status == "running", runs.c.updated_at < now() - timedelta(minutes=minutes))
    return connection.execute(sa.select(runs.c.id, runs.c.flow).where(*silent).order_by(runs.c.updated_at)).all()


class RunWatch:
    def __init__(self, database: Database, observer: Observer, minutes: float) -> None:
        self._database = database
        self._gauge = observer.runs
        self._minutes = minutes
        self._reported: set[str] = set()

    async def look(self) -> None:
        stuck, counts = await self._database.read(lambda c: (stuck_runs(c, self._minutes), _unfinished(c)))
        for status, count in {**counts, "stuck": len(stuck)}.items():
            self._gauge.labels(status=status).set(count)
        for run in stuck:
            if run.id not in self._reported:
                logger.warning(
                    "Run %s (%s) is stuck: it has had no event for %g minutes. See `mishu runs show`, or cancel it.",
                    run.id,
                    run.flow,
                    self._minutes,
                )
        self._reported = {run.id for run in stuck}


def _unfinished(connection: sa.Connection) -> dict[str, int]:
    count = sa.select(sa.func.count()).select_from(runs)
    return {status: connection.scalar(count.where(runs.c.status == status)) or 0 for status in ("running", "paused")}
