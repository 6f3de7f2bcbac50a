"""Tidying one person's facts. It uses no model, removes nothing, and reports each change."""

from datetime import datetime, tzinfo
from itertools import combinations
from typing import Literal

import sqlalchemy as sa

from mishu.core import ERASED, Principal, Value, now
from mishu.memory.beliefs import Fact, read_rows
from mishu.memory.ledger import Ledger
from mishu.memory.likeness import Gist
from mishu.memory.values import own
from mishu.search import Index
from mishu.store import Database, insert_new
from mishu.store.tables import consolidations, facts

_HALF_LIFE_DAYS = 180
_FADED = 0.1
_NIGHT_HOURS = range(3, 6)
_MOST = 1000


class Change(Value):
    what: Literal["merged", "conflicted", "faded"]
    fact_ids: list[str]
    texts: list[str]


class Consolidation(Value):
    day: str
    changes: list[Change]


def weight(fact: Fact, time: datetime) -> float:
    """Events and conclusions matter less as they age. What a person is and prefers does not."""
    age = max(0, (time - fact.at).days) if fact.kind in ("event", "task") else 0
    return float(fact.importance * 0.5 ** (age / _HALF_LIFE_DAYS))


class Consolidator:
    def __init__(self, database: Database, index: Index, zone: tzinfo) -> None:
        self._database = database
        self._index = index
        self._zone = zone

    async def run(self, principal: Principal) -> Consolidation:
        day = now().astimezone(self._zone).date().isoformat()
        await self._database.write(
            lambda connection: self._tidy(connection, principal.model_copy(update={"roles": ()}), day)
        )
        return next(report for report in await self.reports(principal) if report.day == day)

    async def next_due(self, time: datetime) -> bool:
        """At night, one person who has not had their turn today."""
        if (local := time.astimezone(self._zone)).hour not in _NIGHT_HOURS:
            return False
        c, day = consolidations.c, local.date().isoformat()
        done = sa.exists().where(c.tenant == facts.c.tenant, c.user_id == facts.c.user_id, c.day == day)
        query = sa.select(facts.c.tenant, facts.c.user_id).where(~done).limit(1)
        if row := await self._database.read(lambda connection: connection.execute(query).first()):
            await self._database.write(lambda connection: self._tidy(connection, Principal(**row._mapping), day))
        return bool(row)

    async def reports(self, principal: Principal) -> list[Consolidation]:
        """The latest first."""

        def read(connection: sa.Connection) -> list[Consolidation]:
            texts = {row.id: row.text for row in read_rows(connection, principal)}
            query = consolidations.select().where(own(consolidations, principal)).order_by(consolidations.c.day.desc())
            return [
                Consolidation(
                    day=row.day,
                    changes=[
                        Change(what=what, fact_ids=ids, texts=[texts.get(id, ERASED) for id in ids])
                        for what, *ids in row.changes
                    ],
                )
                for row in connection.execute(query.limit(60))
            ]

        return await self._database.read(read)

    def _tidy(self, connection: sa.Connection, principal: Principal, day: str) -> None:
        ledger, time = Ledger(connection, self._index, principal), now()
        active = [fact for fact in ledger.facts() if fact.status == "active" and fact.at <= time and not fact.key]
        changes = [
            ["faded", fact.id] for fact in active if fact.kind in ("event", "task") and weight(fact, time) < _FADED
        ]
        ended = {id for _, id in changes}
        for fact in (fact for fact in active if fact.id in ended):
            ledger.change(fact, expires_at=time)
        lasting = [(fact, Gist.of(fact.text)) for fact in active[-_MOST:] if fact.kind in ("fact", "preference")]
        for (older, one), (newer, other) in combinations(lasting, 2):
            how = (
                one.relation(other) if older.scope == newer.scope and not {older.id, newer.id} & ended else "unrelated"
            )
            if how in ("identical", "near"):
                kept, gone = (older, newer) if len(older.text) > len(newer.text) else (newer, older)
                ledger.change(gone, expires_at=time)
                ended.add(gone.id)
                changes.append(["merged", kept.id, gone.id])
            elif how == "opposed":
                ledger.oppose(older, newer.id)
                changes.append(["conflicted", older.id, newer.id])
        key = {"tenant": principal.tenant, "user_id": principal.user_id, "day": day}
        connection.execute(insert_new(connection, consolidations), {**key, "changes": []})
        today = own(consolidations, principal) & (consolidations.c.day == day)
        earlier = connection.execute(sa.select(consolidations.c.changes).where(today)).scalar_one()
        connection.execute(consolidations.update().where(today).values(changes=earlier + changes))
