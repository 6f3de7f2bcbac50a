"""What the runtime needs from a cluster's queue."""

from collections.abc import Mapping
from typing import Protocol

import sqlalchemy as sa


class Dispatcher(Protocol):
    """An offer is only a call to look at a run. The run's own row decides who works, so one may be lost or doubled."""

    async def admit(self, flow: str) -> None:
        """Raises if a new run of this flow would not be served."""

    def absence(self, flow: str) -> str | None:
        """Why no worker will take a run of this flow, if none will."""

    def offer(self, connection: sa.Connection, flows: Mapping[str, str], begun: bool) -> None:
        """Takes each run's flow by the run's id. Those that were `begun` go before new ones."""
