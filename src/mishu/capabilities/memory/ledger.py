"""Changes to facts, inside a caller's transaction. Here code decides what repeats, replaces or contradicts what."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import cache
from typing import Any

import sqlalchemy as sa

from mishu.capabilities.memory.fact_index import FactIndex, drawn_from
from mishu.capabilities.memory.statements import Gist, Relation
from mishu.capabilities.memory.types import (
    Fact,
    FactSource,
    Proposal,
    owner_parameters,
    passages_of,
    read_facts,
    rows_by_id,
    said_collection,
    shared,
    standing,
)
from mishu.core import Principal, new_id, now
from mishu.runtime import lock_erasure
from mishu.search import Index, row_of
from mishu.store import by, lock
from mishu.store.tables import facts, sessions
from mishu.text import normalise

SLICE = 20
"""How many facts one transaction takes. More are taken in turns, so that other people's writes come between."""

_DAMPING = 0.7
_CORRECTED = 0.4
_SOURCES = 20
_RIVALS = 40
# A fact is also found by the words in which one asks for it.
_ASKED_AS = {"home": "home live 住在 住址", "employer": "employer work 公司 单位", "name": "name 名字 叫"}
_ADD = facts.insert()
_UPDATE = facts.update().where(by(facts, "id")).values(revision=facts.c.revision + 1)
_UNFILED = facts.select().where(facts.c.filed == sa.false(), by(facts, "tenant", "user_id"))
_SOME_UNFILED = _UNFILED.limit(5 * SLICE)
_VOID_SUMMARIES = sessions.update().where(
    by(sessions, "tenant", "user_id"),
    sessions.c.id.in_(sa.bindparam("ids", expanding=True)),
    sessions.c.summary.is_not(None),
)

Related = list[tuple[Fact, Relation]]


class Ledger:
    def __init__(self, connection: sa.Connection, index: Index, principal: Principal) -> None:
        lock_erasure(connection, principal)
        self._connection = connection
        self._index = index
        self._principal = principal
        self._gist = cache(Gist.of)
        self._touched: set[str | None] = set()
        self._unsearchable: dict[str, Proposal | Fact] = {}

    def get(self, ids: Iterable[str]) -> list[Fact]:
        return read_facts(self._connection, self._principal, ids)

    def add(self, new: Proposal) -> str:
        """The id of the fact that now says so, which may be an earlier one."""
        return self.add_all([new])[0]

    def add_all(self, proposals: Sequence[Proposal]) -> list[str]:
        if proposals and self.file_some():
            keyed = _UNFILED.where(facts.c.key.in_({new.key for new in proposals if new.key}))
            self._file(self._connection.execute(keyed, owner_parameters(self._principal)).all())
        ids = [id for new in proposals if (id := self._add(new))]
        self._make_searchable()
        return ids

    def file_some(self) -> bool:
        """Takes facts that an earlier release stored into the `FactIndex`. Whether there were any."""
        self._file(rows := self._connection.execute(_SOME_UNFILED, owner_parameters(self._principal)).all())
        return bool(rows)

    def related(self, fact: Fact) -> Related:
        """The other facts that hold in its scope and have something in common with it."""
        ids = self._index_of(fact).related(fact, self._gist(fact.text))
        return self._relations(fact, self._read(set(ids) - {fact.id}, now()))

    def replace(self, old: Fact, new_id: str, at: datetime) -> None:
        self.change(old, until=at)
        self._update(new_id, replaces=old.id)

    def oppose(self, fact: Fact, rival_ids: Sequence[str]) -> None:
        for row in rows_by_id(self._connection, [fact.id, *rival_ids]):
            rivals = dict.fromkeys([*row.conflicts, *(rival_ids if row.id == fact.id else [fact.id])])
            self._update(row.id, conflicts=list(rivals)[-_RIVALS:], raised_at=None)
            self._void_summaries(source["session_id"] for source in row.sources)
        self._touch(fact.group)

    def confirm(self, fact: Fact) -> None:
        """The person says that this one holds, so its rivals end."""
        self._prevail(fact.id, fact.text, self.get(fact.conflicts_with), now())

    def change(self, fact: Fact, **values: Any) -> None:
        self._update(fact.id, **values)
        self._touch(fact.group)
        if values.keys() & {"text", "sources"}:
            [row] = rows_by_id(self._connection, [fact.id])
            [changed] = standing([row], now())
            if row.filed:
                (index := self._index_of(changed)).remove(fact.id)
                index.add(fact.id, changed, self._gist(changed.text), row.created_at)
            if "text" in values:
                self._index.remove(self._connection, [fact.id])
                self._unsearchable[fact.id] = changed
                self._make_searchable()
        if values.keys() & {"until", "deleted_at"}:
            self._void_summaries(source.session_id for source in fact.sources)

    def _add(self, new: Proposal) -> str | None:
        if new.group:
            lock(self._connection, "group", self._principal.tenant, new.group)
        at, gist, index = new.at or now(), self._gist(new.text), self._index_of(new)
        time = max(at, now())
        if new.only_if_opposed and not self._rivals(new, self._relations(new, self._read(index.opposites(gist), time))):
            return None
        peers = self._read(index.related(new, gist, new.retracts), time)
        earlier = self._read(index.before(new.key, at)[: None if new.origin == "given" else 1], at) if new.key else []
        previous = [fact for fact in earlier[:1] if _holds(fact)]
        related = self._relations(new, peers)
        if new.origin == "given":
            # A keyed fact with a time of its own is kept: one that arrives later may fall between the two.
            at_once = [fact for fact in earlier if fact.at == at and fact.status != "deleted"]
            same = (at_once if new.at else previous) if new.key else [f for f in peers if _holds(f) and not f.key]
            if id := next((fact.id for fact in same if fact.text == new.text), None):
                return id
        elif twin := self._twin(new, peers, self._relations(new, previous) if new.key else related):
            self._repeat(twin, new, related)
            return twin.id

        rivals = self._rivals(new, related)
        if new.origin != "given" and not rivals and not new.key and any(how == "alike" for _, how in related):
            new = new.model_copy(update={"importance": new.importance * _DAMPING})
        id = self._insert(new, at, earlier[:1])
        self._settle(id, new, at, rivals)
        for fact in previous if new.origin != "given" else ():
            # History may arrive out of order: what was said again after this still holds after it.
            if later := [source for source in fact.sources if source.said_at > at]:
                self.change(fact, sources=_dumped([source for source in fact.sources if source not in later]))
                again, since = new.model_copy(update={"text": later[0].quote, "sources": later}), later[0].said_at
                self._insert(again, since, self._read(index.before(fact.key or "", since)[:1], since))
        return id

    def _twin(self, new: Proposal, peers: list[Fact], related: Related) -> Fact | None:
        if new.origin == "model":
            rows = self._connection.execute(drawn_from(self._principal, [source.seq for source in new.sources])).all()
            quotes = [source.quote for source in new.sources]
            rows = [r for r in rows if any(q in s["quote"] or s["quote"] in q for s in r.sources for q in quotes)]
            peers = [fact for fact in standing(rows, now()) if fact.scope == new.scope]
        twins = [
            fact for fact in peers if _same_words(fact, new) and not self._gist(new.text).opposes(self._gist(fact.text))
        ]
        return next(iter(twins + [fact for fact, how in related if how in ("identical", "near")]), None)

    def _relations(self, new: Proposal | Fact, peers: Sequence[Fact]) -> Related:
        held = [fact for fact in peers if _holds(fact) and fact.kind != "task" and fact.event_date == new.event_date]
        return [(fact, self._gist(new.text).relation(self._gist(fact.text))) for fact in held]

    def _rivals(self, new: Proposal | Fact, related: Related) -> list[Fact]:
        """What cannot hold beside it. Between facts with one key, their order in time decides instead."""
        gist, is_said = self._gist(new.text), isinstance(new, Proposal) and new.origin != "given"
        # A program's keys may name different subjects, as its numbers may name different things.
        found = [
            fact
            for fact, how in related
            if (how == "opposed" or (how == "renumbered" and is_said and not new.key and new.kind != "event"))
            and not (_is_occasion(new) or _is_occasion(fact))
            and not (new.key and fact.key and (new.key == fact.key or not gist.is_about_oneself))
        ]
        if not isinstance(new, Proposal) or new.only_if_opposed:
            return found
        if new.corrects and not new.key and not found and related:
            nearest = max((fact for fact, _ in related), key=lambda fact: gist.overlap(self._gist(fact.text)))
            found = [nearest] * _puts_right(gist, self._gist(nearest.text))
        if new.retracts:
            found += [fact for fact, _ in related if new.retracts in normalise(fact.text) and fact not in found]
        return found

    def _settle(self, id: str, new: Proposal, at: datetime, rivals: Sequence[Fact]) -> None:
        """A correction ends what it denies, unless that says more besides. The rest is for the person to settle."""
        gist = self._gist(new.text)

        def outdates(later: Gist, earlier: Gist) -> bool:
            denied = later.denies(earlier)
            return all(denied) or not any(denied)

        corrects = new.corrects or (gist.reports_change and not new.expires_at)
        ended = [one for one in rivals if corrects and one.at <= at and outdates(gist, self._gist(one.text))]
        self._prevail(id, new.text, ended, at)
        if rest := [one for one in rivals if one not in ended]:
            [fact] = self._read([id], now())
            for one in rest:
                theirs = self._gist(one.text)
                if one.at > at and theirs.reports_change and outdates(theirs, gist) and not fact.until:
                    self.replace(fact, one.id, one.at)
                    return
            self.oppose(fact, [one.id for one in rest])

    def _prevail(self, id: str, text: str, losers: Sequence[Fact], at: datetime) -> None:
        """Of many facts that contradict each other, each names only some, so the others are reached through them."""
        seen = {id}
        while losers:
            seen |= {fact.id for fact in losers}
            further = {rival for fact in self.get(one.id for one in losers) for rival in fact.conflicts_with} - seen
            for fact in losers:
                self.replace(fact, id, at)
            losers = [
                fact
                for fact in self._read(further, now())
                if fact.at <= at and self._gist(text).relation(self._gist(fact.text)) in ("opposed", "renumbered")
            ]

    def _repeat(self, fact: Fact, new: Proposal, related: Related) -> None:
        """Saying it again adds a source, changes no confidence, and ends what was said against it before."""
        fresh = [source for source in new.sources if source.seq not in {known.seq for known in fact.sources}]
        values: dict[str, Any] = {"sources": _dumped([*fact.sources, *fresh][-_SOURCES:])} if fresh else {}
        if fresh and len(new.text) > len(fact.text) + 1 and fact.origin != "given":
            values["text"] = new.text
        if new.entities and not fact.entities:
            values["entities"] = new.entities
        if values:
            self.change(fact, **values)
        if fresh:
            known = [rival for one in self.get([fact.id]) for rival in self.get(one.conflicts_with)]
            self._prevail(fact.id, fact.text, [one for one in known if one.at <= fresh[0].said_at], now())
            others = [one for one in self._rivals(new, related) if one.id not in {fact.id, *(k.id for k in known)}]
            self._settle(fact.id, new, fresh[0].said_at, others)

    def _insert(self, new: Proposal, at: datetime, previous: Sequence[Fact]) -> str:
        id, principal, created_at = new_id("fact"), self._principal, now()
        self._connection.execute(
            _ADD,
            {
                **new.model_dump(exclude={"group", "corrects", "retracts", "only_if_opposed"}),
                "id": id,
                "tenant": principal.tenant,
                "user_id": principal.user_id,
                "shared_with": new.group,
                "at": at,
                "event_date": new.event_date and new.event_date.isoformat(),
                "sources": _dumped(new.sources),
                "conflicts": [],
                "created_at": created_at,
                "filed": True,
            },
        )
        self._unsearchable[id] = dated = new.model_copy(update={"at": at})
        self._index_of(new).add(id, dated, self._gist(new.text), created_at)
        if new.key:
            self._chain(id, at, previous, self._index_of(new).after(new.key, at))
        return id

    def _chain(self, id: str, at: datetime, previous: Sequence[Fact], next_id: str | None) -> None:
        """End each fact where the next begins. An end never moves later: erasing a correction revives nothing."""
        for fact in previous:
            if fact.until is None or at < fact.until:
                self.replace(fact, id, at)
        if next_id:
            fact, following = self._read([id, next_id], at)
            self.replace(fact, following.id, following.at)

    def _file(self, rows: Sequence[Any]) -> None:
        for row, fact in zip(rows, standing(rows, now()), strict=True):
            index, gist = self._index_of(fact), self._gist(fact.text)
            opposites = self._read(index.opposites(gist), now()) if _holds(fact) else []
            if rivals := [
                f.id for f in self._rivals(fact, self._relations(fact, opposites)) if f.id not in row.conflicts
            ]:
                self.oppose(fact, rivals)
            index.add(fact.id, fact, gist, row.created_at)
            self._update(fact.id, filed=True)

    def _make_searchable(self) -> None:
        rows = {group: list[Any]() for group in (fact.group for fact in self._unsearchable.values())}
        for id, fact in self._unsearchable.items():
            asked_as = _ASKED_AS.get(fact.key or "", fact.key or "").replace("_", " ")
            heading = " ".join([asked_as, *fact.entities]).strip()
            details = fact.model_dump(mode="json", include={"at", "event_date", "importance", "task", "workspace"})
            passages = passages_of(fact.text, heading, id, id=id, kind="fact", name=fact.speaker, **details)
            rows[fact.group] += map(row_of, passages)
        for group, some in rows.items():
            self._index.add(self._connection, self._principal.tenant, self._home(group), some, scanned=True)
        self._unsearchable.clear()

    def _read(self, ids: Iterable[str], time: datetime) -> list[Fact]:
        """Their rivals are not read, so this does not tell `conflicted` from `active`."""
        return standing(rows_by_id(self._connection, ids), time)

    def _update(self, id: str, **values: Any) -> None:
        self._connection.execute(_UPDATE, {"_id": id, **values})

    def _void_summaries(self, session_ids: Iterable[str]) -> None:
        """A summary that repeats a fact which no longer stands is written again."""
        if ids := set(session_ids):
            stale = owner_parameters(self._principal, ids=list(ids), summary=None, summarised=None, due_at=now())
            self._connection.execute(_VOID_SUMMARIES, stale)

    def _index_of(self, fact: Proposal | Fact) -> FactIndex:
        return FactIndex(self._connection, self._principal.tenant, self._principal.user_id, fact.scope)

    def _touch(self, group: str | None) -> None:
        if group not in self._touched:
            self._touched.add(group)
            self._index.touch(self._connection, self._principal.tenant, self._home(group))

    def _home(self, group: str | None) -> str:
        return shared(group) if group else said_collection(self._principal)


def _holds(fact: Fact) -> bool:
    return fact.status in ("active", "conflicted")


def _is_occasion(fact: Proposal | Fact) -> bool:
    """What happened once may not happen the next time. A model's word is not enough to make a statement an event."""
    return fact.kind == "task" or (fact.kind == "event" and (fact.origin != "model" or bool(fact.event_date)))


def _same_words(fact: Fact, new: Proposal) -> bool:
    """Rules and the model may both find one statement. It stays one fact, even if that has since been deleted."""
    return (
        any(
            old.seq == source.seq and (old.quote in source.quote or source.quote in old.quote)
            for old in fact.sources
            for source in new.sources
        )
        and (fact.origin != new.origin or fact.text == new.text)
        and new.key in (None, fact.key)
    )


def _puts_right(new: Gist, old: Gist) -> bool:
    """A correction may be briefer than what it corrects. To deny a narrower thing corrects nothing."""
    if new.overlap(old) < _CORRECTED:
        return False
    if new.negative != old.negative:
        return new.words <= old.words and new.numbers <= old.numbers
    return (new.words <= old.words or old.words <= new.words) and new.numbers != old.numbers and new.has_one_value


def _dumped(sources: Sequence[FactSource]) -> list[dict[str, Any]]:
    return [source.model_dump(mode="json") for source in sources]
