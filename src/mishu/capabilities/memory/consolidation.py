"""Tidying one person's facts. It uses no model, removes nothing, and reports each change."""

from datetime import datetime, tzinfo
from functools import partial
from typing import Literal

import sqlalchemy as sa

from mishu.capabilities.memory.ledger import SLICE, Ledger
from mishu.capabilities.memory.types import Fact, own, rows_by_id
from mishu.core import ERASED, Principal, Value, now
from mishu.search import Index
from mishu.store import Database, batches, insert_new
from mishu.store.tables import consolidations, facts

_HALF_LIFE_DAYS = 180
_FADED = 0.1
_LASTING = ("fact", "preference")
_NIGHT_HOURS = range(3, 6)


class FactChange(Value):
    what: Literal["merged", "conflicted", "faded"]
    fact_ids: list[str]
    texts: list[str]


class Consolidation(Value):
    day: str
    changes: list[FactChange]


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
        await self._tidy(principal.model_copy(update={"roles": ()}), day)
        return next(report for report in await self.reports(principal) if report.day == day)

    async def next_due(self, time: datetime) -> bool:
        """At night, one person who has not had their turn today."""
        if (local := time.astimezone(self._zone)).hour not in _NIGHT_HOURS:
            return False
        c, day = consolidations.c, local.date().isoformat()
        done = sa.exists().where(c.tenant == facts.c.tenant, c.user_id == facts.c.user_id, c.day == day)
        query = sa.select(facts.c.tenant, facts.c.user_id).where(~done).limit(1)
        if row := await self._database.read(lambda connection: connection.execute(query).first()):
            await self._tidy(Principal(**row._mapping), day)
        return bool(row)

    async def reports(self, principal: Principal) -> list[Consolidation]:
        """The latest first."""

        def read(connection: sa.Connection) -> list[Consolidation]:
            query = consolidations.select().where(own(consolidations, principal)).order_by(consolidations.c.day.desc())
            rows = connection.execute(query.limit(60)).all()
            named = rows_by_id(connection, (id for row in rows for _, *ids in row.changes for id in ids))
            texts = {fact.id: fact.text for fact in named}
            return [
                Consolidation(
                    day=row.day,
                    changes=[
                        FactChange(what=what, fact_ids=ids, texts=[texts.get(id, ERASED) for id in ids])
                        for what, *ids in row.changes
                    ],
                )
                for row in rows
            ]

        return await self._database.read(read)

    async def _tidy(self, principal: Principal, day: str) -> None:
        """A few facts to a transaction. What was changed is reported even if the rest is cut short."""
        unkeyed = sa.select(facts.c.id).where(own(facts, principal), facts.c.key.is_(None), facts.c.until.is_(None))
        earlier = sa.select(consolidations.c.changes).where(own(consolidations, principal))

        def read(connection: sa.Connection) -> tuple[list[str], set[tuple[str, ...]]]:
            reported = {tuple(change) for changes in connection.scalars(earlier) for change in changes}
            return list(connection.scalars(unkeyed.order_by(facts.c.at, facts.c.created_at))), reported

        ids, reported = await self._database.read(read)
        changes: list[tuple[str, ...]] = []
        try:
            for some in batches(ids, SLICE):
                changes += await self._database.write(partial(self._tidy_some, principal=principal, ids=some))
        finally:
            new = [list(change) for change in dict.fromkeys(changes) if change not in reported]
            await self._database.write(partial(_report, principal=principal, day=day, changes=new))

    def _tidy_some(self, connection: sa.Connection, principal: Principal, ids: list[str]) -> list[tuple[str, ...]]:
        ledger, time, changes = Ledger(connection, self._index, principal), now(), list[tuple[str, ...]]()
        ledger.file_some()
        for fact in (fact for id in ids for fact in ledger.get([id]) if fact.at <= time):
            if fact.status == "conflicted":
                changes += [("conflicted", *_pair(fact, rival)) for rival in ledger.get(fact.conflicts_with[:1])]
            elif fact.status == "active" and fact.kind in _LASTING:
                changes += _compare(ledger, fact, time)
            elif fact.status == "active" and weight(fact, time) < _FADED:
                ledger.change(fact, expires_at=time)
                changes.append(("faded", fact.id))
        return changes


def _compare(ledger: Ledger, fact: Fact, time: datetime) -> list[tuple[str, ...]]:
    for other, how in ledger.related(fact):
        if other.key or other.kind not in _LASTING or other.at > time:
            continue
        if how in ("identical", "near"):
            gone, kept = sorted((fact, other), key=lambda one: (len(one.text), one.at))
            ledger.change(gone, expires_at=time)
            return [("merged", kept.id, gone.id)]
        if how in ("opposed", "renumbered"):
            ledger.oppose(fact, [other.id])
            return [("conflicted", *_pair(fact, other))]
    return []


def _pair(*both: Fact) -> list[str]:
    return [fact.id for fact in sorted(both, key=lambda fact: (fact.at, fact.id))]


def _report(connection: sa.Connection, principal: Principal, day: str, changes: list[list[str]]) -> None:
    key = {"tenant": principal.tenant, "user_id": principal.user_id, "day": day}
    connection.execute(insert_new(connection, consolidations), {**key, "changes": []})
    today = own(consolidations, principal) & (consolidations.c.day == day)
    earlier = connection.execute(sa.select(consolidations.c.changes).where(today).with_for_update()).scalar_one()
    connection.execute(consolidations.update().where(today).values(changes=earlier + changes))
