"""Drawing facts by rules. A few are stored with their messages, and the rest in turns, from a queue."""

import asyncio
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial

import sqlalchemy as sa

from mishu.core import Principal
from mishu.memory import gate, rules
from mishu.memory.beliefs import Proposal
from mishu.memory.ledger import SLICE, Ledger
from mishu.memory.values import StoredMessage, whose
from mishu.search import Index
from mishu.store import Database, by
from mishu.store.tables import facts, messages, rule_queue

_OLDEST = sa.select(rule_queue.c.seq).where(by(rule_queue, "tenant", "user_id")).order_by(rule_queue.c.seq).limit(SLICE)
_NEXT = (
    sa.select(messages, rule_queue.c.done).join(rule_queue).where(messages.c.seq.in_(_OLDEST)).order_by(messages.c.seq)
)
_PROGRESS = sa.select(rule_queue.c.seq, rule_queue.c.done).where(
    rule_queue.c.seq.in_(sa.bindparam("seqs", expanding=True))
)
_WAITING = sa.select(rule_queue.c.tenant, rule_queue.c.user_id).distinct().limit(100)
_UNFILED = sa.select(facts.c.tenant, facts.c.user_id).where(facts.c.filed == sa.false()).limit(1)


@dataclass(frozen=True)
class _Part:
    """Some of one message's facts, after the `done` that have been stored."""

    seq: int
    done: int
    proposals: Sequence[Proposal]
    is_last: bool


class RuleQueue:
    """A message is queued in the transaction that stores it and leaves the queue when it is erased.

    So a kill loses none of its facts, and none outlives an erasure. Any number of processes may work on the queue.
    """

    def __init__(self, database: Database, index: Index) -> None:
        self._database = database
        self._index = index
        self._finishing: Counter[tuple[str, str]] = Counter()

    def add(
        self,
        connection: sa.Connection,
        ledger: Ledger,
        principal: Principal,
        said: Sequence[tuple[StoredMessage, list[str]]],
    ) -> None:
        """Takes new messages with their statements. Many are work enough for one transaction, so all are queued."""
        now, later = list[Proposal](), []
        for message, statements in said:
            room = SLICE - len(now) if len(said) <= SLICE else 0
            found = rules.proposals(message, statements) if room else []
            now += found[:room]
            if not room or len(found) > room:
                later.append(
                    {"seq": message.seq, "tenant": principal.tenant, "user_id": principal.user_id, "done": room}
                )
        ledger.add_all(now)
        if later:
            connection.execute(rule_queue.insert(), later)

    async def finish(self, principal: Principal) -> None:
        """Returns when none of this person's messages waits."""
        who = (principal.tenant, principal.user_id)
        self._finishing += Counter([who])
        try:
            while await self._some(principal):
                pass
        finally:
            self._finishing -= Counter([who])

    async def next_due(self) -> bool:
        """Some of what no request is waiting for: left by a kill, a long chat message or an upgrade."""
        waiting, unfiled = await self._database.read(lambda c: (c.execute(_WAITING).all(), c.execute(_UNFILED).all()))
        left = [Principal(**row._mapping) for row in waiting if tuple(row) not in self._finishing]
        for principal in left:
            await self._some(principal)
            self._index.embed_soon()
        for row in unfiled:
            await self._database.write(partial(self._file, principal=Principal(**row._mapping)))
        return bool(left or unfiled)

    async def _some(self, principal: Principal) -> bool:
        rows = await self._database.read(lambda connection: connection.execute(_NEXT, whose(principal)).all())
        waiting = [(StoredMessage.of(row), row.done) for row in rows]
        for parts in await asyncio.to_thread(_slices, waiting) if waiting else ():
            if not await self._database.write(partial(self._store, principal=principal, parts=parts)):
                break
        return bool(rows)

    def _store(self, connection: sa.Connection, principal: Principal, parts: Sequence[_Part]) -> bool:
        """False if an erasure or another worker came between."""
        ledger, progress = Ledger(connection, self._index, principal), {part.seq: part.done for part in parts}
        if {row.seq: row.done for row in connection.execute(_PROGRESS, {"seqs": list(progress)})} != progress:
            return False
        ledger.add_all([proposal for part in parts for proposal in part.proposals])
        connection.execute(rule_queue.delete().where(rule_queue.c.seq.in_([one.seq for one in parts if one.is_last])))
        if not (part := parts[-1]).is_last:
            done = part.done + len(part.proposals)
            connection.execute(rule_queue.update().where(rule_queue.c.seq == part.seq).values(done=done))
        return True

    def _file(self, connection: sa.Connection, principal: Principal) -> None:
        Ledger(connection, self._index, principal).file_some()


def _slices(waiting: Iterable[tuple[StoredMessage, int]]) -> list[list[_Part]]:
    slices, room = list[list[_Part]](), 0
    for message, done in waiting:
        found, is_last = rules.proposals(message, gate.statements(message)), False
        while not is_last:
            if not room:
                slices.append([])
                room = SLICE
            taken, is_last = found[done : done + room], done + room >= len(found)
            slices[-1].append(_Part(message.seq, done, taken, is_last))
            done, room = done + len(taken), room - len(taken)
        if len(slices) > SLICE // 4:
            break
    return slices
