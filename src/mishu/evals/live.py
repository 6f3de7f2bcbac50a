"""Rates from real use. Only counts leave the database."""

from datetime import timedelta

import sqlalchemy as sa

from mishu.core import now
from mishu.evals.results import LiveUsage, Ratio
from mishu.store import Database
from mishu.store.tables import messages, ratings


async def live_usage(database: Database, tenant: str, days: int) -> LiveUsage:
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

    def read(connection: sa.Connection) -> LiveUsage:
        (sessions, continued), (rated, liked) = connection.execute(talk).one(), connection.execute(thumbs).one()
        return LiveUsage(
            days=days, follow_up=Ratio(count=continued, of=sessions), satisfaction=Ratio(count=liked, of=rated)
        )

    return await database.read(read)
