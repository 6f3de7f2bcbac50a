"""Finding the few facts that bear on a statement, at a cost that does not grow with the number of facts.

Each fact is filed under hashes: of its text, its key, its claims, some of its words, and its messages.
"""

import hashlib
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from functools import cache
from typing import Any

import sqlalchemy as sa

from mishu.capabilities.memory.statements import Gist
from mishu.capabilities.memory.types import Fact, Proposal, own
from mishu.core import Principal
from mishu.store import batches, by
from mishu.store.tables import fact_hashes, facts
from mishu.text import terms

_LATEST = 8  # facts under one hash
_WORDS = 8
_CLOSEST = 4
_C = fact_hashes.c
_NEWEST_FIRST = (_C.at.desc(), _C.created_at.desc())
_REMOVE = fact_hashes.delete().where(by(fact_hashes, "fact_id"))
_ADD = fact_hashes.insert()
_UNDER = sa.select(_C.fact_id).where(by(fact_hashes, "hash"))
_BEFORE = _UNDER.where(_C.at <= sa.bindparam("at")).order_by(*_NEWEST_FIRST).limit(_LATEST)
_AFTER = _UNDER.where(_C.at > sa.bindparam("at")).order_by(_C.at, _C.created_at).limit(1)


class FactIndex:
    """The facts of one scope: one person's or one group's, with the same speaker and limits."""

    def __init__(self, connection: sa.Connection, tenant: str, user_id: str, scope: Sequence[str | None]) -> None:
        self._connection = connection
        self._place = repr((tenant, None if scope[-1] else user_id, *scope))

    def add(self, id: str, fact: Fact | Proposal, gist: Gist, created_at: datetime) -> None:
        assert fact.at
        hashes = {
            *self._of_text(fact, gist),
            *self._of_claims(gist, True),
            *self._of_words(gist.words),
            *[self._hash("key", fact.key)] * bool(fact.key),
            *(_of_message(source.seq) for source in fact.sources),
        }
        row = {"fact_id": id, "at": _microseconds(fact.at), "created_at": _microseconds(created_at)}
        self._connection.execute(_ADD, [{**row, "hash": one} for one in hashes])

    def remove(self, id: str) -> None:
        self._connection.execute(_REMOVE, {"_fact_id": id})

    def opposites(self, gist: Gist) -> list[str]:
        return [id for _, id in self._latest(self._of_claims(gist, False))]

    def related(self, fact: Fact | Proposal, gist: Gist, naming: str | None = None) -> list[str]:
        """Those that say the same or the opposite, those `naming` a word, and those that share the most words."""
        words, subject = self._of_words(gist.words), self._of_text(fact, gist)[1]
        exact = [*self._of_text(fact, gist), *self._of_claims(gist, True), *self._of_claims(gist, False)]
        found = self._latest([*exact, *words, *self._of_words(terms(naming or ""))])
        sizes, shared = Counter(under for under, _ in found), dict[str, float]()
        for under, id in found:
            if under in words or under == subject:
                shared[id] = shared.get(id, 0) + 1 + 1 / sizes[under]
        closest = sorted(shared, key=lambda id: -shared[id])[:_CLOSEST]
        named = self._of_words(terms(naming or ""))
        return [id for under, id in found if under in named or (under not in words and under != subject)] + closest

    def before(self, key: str, at: datetime) -> list[str]:
        """The last few with this key, the latest first."""
        return list(self._connection.scalars(_BEFORE, {"_hash": self._hash("key", key), "at": _microseconds(at)}))

    def after(self, key: str, at: datetime) -> str | None:
        found = self._connection.scalars(_AFTER, {"_hash": self._hash("key", key), "at": _microseconds(at)})
        return next(iter(found), None)

    def _latest(self, hashes: Sequence[int]) -> list[Any]:
        found: list[Any] = []
        for some in batches(dict.fromkeys(hashes), 16):
            found += self._connection.execute(_lookup(len(some)), {f"h{n}": one for n, one in enumerate(some)}).all()
        return found

    def _of_text(self, fact: Fact | Proposal, gist: Gist) -> list[int]:
        """As it stands, and without its numbers."""
        return [self._hash("text", fact.key, gist.exact), self._hash("words", *sorted(gist.words))]

    def _of_claims(self, gist: Gist, agreeing: bool) -> list[int]:
        return [self._hash("claim", claim.holds == agreeing, *claim.words) for claim in gist.claims]

    def _of_words(self, words: Iterable[str]) -> list[int]:
        """The lowest hashes, so that long texts which are alike choose the same words."""
        return sorted({self._hash("word", word) for word in words if len(word) > 1})[:_WORDS]

    def _hash(self, *parts: object) -> int:
        return _hash(f"{self._place}{parts}")


def drawn_from(principal: Principal, seqs: Collection[int]) -> sa.Select[Any]:
    """Selects the facts that came from these messages, and the person's facts that have yet to be filed."""
    filed = sa.select(_C.fact_id).where(_C.hash.in_([_of_message(seq) for seq in seqs]))
    unfiled = sa.select(facts.c.id).where(facts.c.filed == sa.false(), own(facts, principal))
    return facts.select().where(facts.c.id.in_(sa.union_all(filed, unfiled)))


@cache
def _lookup(count: int) -> sa.CompoundSelect[Any]:
    latest = sa.select(_C.hash, _C.fact_id).order_by(*_NEWEST_FIRST).limit(sa.literal_column(str(_LATEST)))
    return sa.union_all(*(latest.where(_C.hash == sa.bindparam(f"h{n}")).subquery().select() for n in range(count)))


def _of_message(seq: int) -> int:
    return _hash(f"message {seq}")


def _hash(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), signed=True)


def _microseconds(time: datetime) -> int:
    return int(time.replace(microsecond=0).timestamp()) * 10**6 + time.microsecond
