"""What a person or a program can do with facts."""

from collections.abc import Callable, Sequence
from datetime import datetime, timedelta, tzinfo

import sqlalchemy as sa

from mishu.core import Conflict, Forbidden, NotFound, Principal, now, storable
from mishu.memory.beliefs import Fact, NewFact, Proposal, Status, read_rows, standing
from mishu.memory.gate import without_secrets
from mishu.memory.ledger import Ledger
from mishu.memory.values import aware, own, whose
from mishu.search import Index
from mishu.store import Database, by
from mishu.store.tables import facts

_TASK_LIFETIME = timedelta(days=90)
_UNASKED = sa.select(facts.c.id).where(
    by(facts, "tenant", "user_id"),
    facts.c.raised_at.is_(None),
    facts.c.until.is_(None),
    sa.cast(facts.c.conflicts, sa.Text) != "[]",
)
_MATTERS = 0.5


class Facts:
    def __init__(self, database: Database, index: Index, zone: tzinfo) -> None:
        self._database = database
        self._index = index
        self._zone = zone

    async def add(self, principal: Principal, new: NewFact) -> Fact:
        """Stating what already holds returns the fact that says so."""
        proposal = self._given(principal, new)
        return await self._change(principal, lambda ledger: ledger.add(proposal))

    async def all(
        self, principal: Principal, status: Status | None = None, as_of: datetime | None = None
    ) -> list[Fact]:
        """Their own and their groups', oldest first."""
        found = await self._database.read(lambda c: standing(read_rows(c, principal), as_of or now()))
        return [fact for fact in found if status in (None, fact.status)]

    async def restore(self, principal: Principal, imported: Sequence[NewFact]) -> None:
        """One that the person has already, from its message or from an earlier import, only takes over its end."""

        def restore(connection: sa.Connection) -> None:
            ledger = Ledger(connection, self._index, principal)
            known = {(fact.text, at): fact for fact in ledger.facts() for at in (fact.at, None)}
            for new in proposals:
                if not (same := known.get((new.text, new.at))):
                    ledger.add(new)
                elif new.expires_at and not same.until and not same.expires_at:
                    ledger.change(same, until=new.expires_at)

        proposals = [self._given(principal, new) for new in imported]
        await self._database.write(restore)

    async def newest(self, principal: Principal) -> list[str]:
        query = sa.select(facts.c.id).where(own(facts, principal)).order_by(facts.c.created_at.desc()).limit(1000)
        return await self._database.read(lambda connection: list(connection.scalars(query)))

    async def get(self, principal: Principal, id: str) -> Fact:
        return _named(await self.all(principal), id)

    async def correct(self, principal: Principal, id: str, text: str) -> Fact:
        """A new fact takes its place, and the old one stays as history."""

        def correct(ledger: Ledger) -> str:
            if (old := _named(ledger.facts(), id)).status in ("outdated", "deleted"):
                raise Conflict(f"The fact '{id}' is {old.status}. Correct the one that holds, or add a new one.")
            kept = old.model_dump(
                include={"key", "kind", "importance", "speaker", "session_id", "task", "workspace", "group"}
            )
            ledger.confirm(old)
            if (new_id := ledger.add(Proposal(text=text, **kept))) != id:
                ledger.replace(old, new_id, _named(ledger.facts(), new_id).at if old.key else now())
            return new_id

        return await self._change(principal, correct)

    async def confirm(self, principal: Principal, id: str) -> Fact:
        """Settles a conflict in its favour."""

        def confirm(ledger: Ledger) -> str:
            ledger.confirm(_named(ledger.facts(), id))
            return id

        return await self._change(principal, confirm)

    async def delete(self, principal: Principal, id: str) -> Fact:
        """It is no longer recalled, and its record stays. Erasing removes that too."""

        def delete(ledger: Ledger) -> str:
            if (fact := _named(ledger.facts(), id)).status != "deleted":
                ledger.change(fact, deleted_at=now())
            return id

        return await self._change(principal, delete)

    def conclusion(self, principal: Principal, run_id: str, task: str, answer: str) -> Callable[[sa.Connection], str]:
        """The change that keeps what a run concluded.

        It is no fact about the person, and stays out of their profile.
        """
        text = f"{without_secrets(task[:300])}\n→ {without_secrets(answer[:1200])}"
        new = Proposal(text=text, kind="task", origin="run", run_id=run_id, expires_at=now() + _TASK_LIFETIME)
        return lambda connection: Ledger(connection, self._index, principal).add(new)

    async def raise_conflict(self, principal: Principal) -> list[Fact]:
        """Two facts that the person should choose between, the older first. Each pair is put to them once."""
        ids = await self._database.glance(lambda connection: connection.scalars(_UNASKED, whose(principal)).all())
        known = {fact.id: fact for fact in await self.all(principal)} if ids else {}
        for fact in (known[id] for id in ids if id in known and known[id].conflicts_with):
            pair = sorted([fact, known[fact.conflicts_with[0]]], key=lambda one: one.at)
            if max(one.importance for one in pair) >= _MATTERS:
                mark = facts.update().where(facts.c.id.in_([one.id for one in pair])).values(raised_at=now())
                await self._database.write(lambda connection: connection.execute(mark).rowcount)  # noqa: B023
                return pair
        return []

    def _given(self, principal: Principal, new: NewFact) -> Proposal:
        if new.group and new.group not in principal.roles:
            raise Forbidden(f"Only someone with the role '{new.group}' can share a memory with that group.")
        times = {
            name: time and aware(time, self._zone) for name, time in (("at", new.at), ("expires_at", new.expires_at))
        }
        return Proposal.model_validate({**new.model_dump(include=set(NewFact.model_fields)), **times})

    async def _change(self, principal: Principal, change: Callable[[Ledger], str]) -> Fact:
        def apply(connection: sa.Connection) -> Fact:
            id = change(Ledger(connection, self._index, principal))
            row = connection.execute(facts.select().where(facts.c.id == id)).one()
            rivals = connection.execute(facts.select().where(facts.c.id.in_(row.conflicts))).all()
            return standing([row, *rivals], now())[0]

        fact = await self._database.write(apply)
        await self._index.embed_now([fact.id])
        return fact


def _named(known: list[Fact], id: str) -> Fact:
    if fact := next((fact for fact in known if fact.id == id), None):
        return fact
    raise NotFound(f"You have no fact '{storable(id)}'. GET /v1/memory/facts lists them.")
