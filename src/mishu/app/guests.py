"""Guests: whoever is behind a service key's request that names nobody. Each lasts for that one request."""

from datetime import datetime, timedelta
from typing import TYPE_CHECKING

import sqlalchemy as sa

from mishu.core import Principal
from mishu.memory import Erasure
from mishu.store.tables import sessions

if TYPE_CHECKING:
    from mishu.app.wiring import Services

_LONGEST_REQUEST = timedelta(hours=1)


async def erase_guest(services: "Services", guest: Principal) -> None:
    await services.memory.erase(guest, Erasure(all=True))


async def erase_abandoned_guests(services: "Services", at: datetime) -> None:
    """Those whose server stopped in the middle of their request."""
    idle = sessions.c.user_id.startswith("guest:"), sessions.c.updated_at < at - _LONGEST_REQUEST
    query = sa.select(sessions.c.tenant, sessions.c.user_id).where(*idle).distinct()
    for row in await services.database.read(lambda connection: connection.execute(query).all()):
        if (principal := Principal(**row._mapping)).is_guest:
            await erase_guest(services, principal)
