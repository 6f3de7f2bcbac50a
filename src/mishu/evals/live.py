"""Rates from real use. Only counts leave the database."""

from datetime import timedelta

import sqlalchemy as sa

from mishu.core import now
from mishu.evals.results import LiveUse, Share
from mishu.store import Database
from mishu.store.tables import messages, ratings


async def live_use(database: Database, tenant: str, days: int) -> LiveUse:
    since, said = now() - timedelta(days=days), messages.c
    # A message with no run was stored by a program, and not sent to Mishu.
    turns = (
        sa.select(sa.func.count().label("turns"))
        .where(said.tenant == tenant, said.role == "user", said.run_id.is_not(None), said.at >= since)
        .group_by(said.user_id, said.session_id)
        .subquery()
    )
    talk = sa.select(sa.func.count(), sa.func.count().filter(turns.c.turns > 1)).select_from(turns)
    thumbs = sa.select(sa.func.count(), sa.func.count().filter(ratings.c.rating > 0)).where(
        ratings.c.tenant == tenant, ratings.c.at >= since
    )

    def read(connection: sa.Connection) -> LiveUse:
        (sessions, continued), (rated, liked) = connection.execute(talk).one(), connection.execute(thumbs).one()
        return LiveUse(
            days=days, follow_up=Share(count=continued, of=sessions), satisfaction=Share(count=liked, of=rated)
        )

    return await database.read(read)
