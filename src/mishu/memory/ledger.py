"""Changes to facts, inside a caller's transaction. Here code decides what repeats, replaces or contradicts what."""

from collections.abc import Sequence
from datetime import datetime
from itertools import pairwise
from typing import Any

import sqlalchemy as sa

from mishu.core import Principal, new_id, now
from mishu.memory.beliefs import Fact, Proposal, Source, read_rows, standing
from mishu.memory.likeness import Gist
from mishu.memory.values import own, passages_of, said, shared
from mishu.runtime import lock_erasure
from mishu.search import Index, row_of
from mishu.store import lock
from mishu.store.tables import facts, sessions
from mishu.text import normalise

_DAMPING = 0.7
_CORRECTED = 0.4
_SOURCES = 20
# A fact is also found by the words in which one asks for it.
_ASKED_AS = {"home": "home live 住在 住址", "employer": "employer work 公司 单位", "name": "name 名字 叫"}


class Ledger:
    def __init__(self, connection: sa.Connection, index: Index, principal: Principal) -> None:
        lock_erasure(connection, principal)
        self._connection = connection
        self._index = index
        self._principal = principal

    def facts(self, time: datetime | None = None) -> list[Fact]:
        return standing(read_rows(self._connection, self._principal), time or now())

    def add(self, new: Proposal) -> str:
        """The id of the fact that now says so, which may be an earlier one."""
        if new.group:
            lock(self._connection, "group", self._principal.tenant, new.group)
        at, gist = new.at or now(), Gist.of(new.text)
        scope = (new.speaker, new.session_id, new.task, new.workspace, new.group)
        rows = self._connection.execute(facts.select().where(self._in(scope), *self._like(new))).all()
        peers = standing(rows, max(at, now()) if not new.key else at)
        held = [fact for fact in peers if fact.status in ("active", "conflicted") and (not new.key or fact.at <= at)]
        if new.origin == "given":
            # A keyed fact with a time of its own is kept: one that arrives later may fall between the two.
            same = (
                [fact for fact in peers if fact.at == at and fact.status != "deleted"] if new.at and new.key else held
            )
            return next((fact.id for fact in same if fact.text == new.text), None) or self._insert(new, at, scope)

        relations = [(fact, gist.relation(Gist.of(fact.text))) for fact in held if fact.kind != "task"]
        relations = [(fact, how) for fact, how in relations if fact.event_date == new.event_date]
        twins = [fact for fact in peers if _same_words(fact, new)]
        twins += [fact for fact, how in relations if how in ("identical", "near") and new.key in (None, fact.key)]
        if twins:
            self._repeat(twins[0], new)
            return twins[0].id
        opposed = [fact for fact, how in relations if how == "opposed" and new.kind != "event" and not new.key]
        if new.corrects and not new.key and not opposed:
            nearest = max(
                ((gist.overlap(Gist.of(fact.text)), n) for n, (fact, _) in enumerate(relations)), default=(0, 0)
            )
            opposed = (
                [relations[nearest[1]][0]]
                if nearest[0] >= _CORRECTED and _denies(new, relations[nearest[1]][0])
                else []
            )
        if new.retracts:
            opposed += [fact for fact, _ in relations if new.retracts in normalise(fact.text) and fact not in opposed]
        if not opposed and not new.key and any(how == "alike" for _, how in relations):
            new = new.model_copy(update={"importance": new.importance * _DAMPING})
        id = self._insert(new, at, scope)
        for fact in opposed:
            if new.corrects and fact.at <= at:
                self.replace(fact, id, at)
            else:
                self.oppose(fact, id)
        for fact in (fact for fact in held if new.key and fact.key == new.key):
            # History may arrive out of order: what was said again after this still holds after it.
            if later := [source for source in fact.sources if source.said_at > at]:
                self.change(fact, sources=_dumped([source for source in fact.sources if source not in later]))
                self._insert(new.model_copy(update={"text": later[0].quote, "sources": later}), later[0].said_at, scope)
        return id

    def replace(self, old: Fact, new_id: str, at: datetime) -> None:
        self.change(old, until=at)
        self._connection.execute(facts.update().where(facts.c.id == new_id).values(replaces=old.id))

    def oppose(self, fact: Fact, rival_id: str) -> None:
        for one, other in ((fact.id, rival_id), (rival_id, fact.id)):
            known = self._connection.execute(sa.select(facts.c.conflicts).where(facts.c.id == one)).scalar_one()
            self._connection.execute(facts.update().where(facts.c.id == one).values(conflicts=sorted({*known, other})))
        self.change(fact, raised_at=None)

    def confirm(self, fact: Fact) -> None:
        """The person says that this one holds, so its rivals end."""
        for rival in self.facts():
            if rival.id in fact.conflicts_with:
                self.replace(rival, fact.id, now())

    def change(self, fact: Fact, **values: Any) -> None:
        self._connection.execute(facts.update().where(facts.c.id == fact.id).values(values))
        self._touch(fact.group)
        if "text" in values:
            self._index.remove(self._connection, [fact.id])
            self._make_findable(fact.id, fact.model_copy(update=values))
        if values.keys() & {"until", "deleted_at", "raised_at"} and fact.sources:
            # A summary that repeats it is written again.
            theirs = sessions.c.id.in_({source.session_id for source in fact.sources})
            stale = sessions.update().where(own(sessions, self._principal), theirs, sessions.c.summary.is_not(None))
            self._connection.execute(stale.values(summary=None, summarised=None, due_at=now()))

    def _repeat(self, fact: Fact, new: Proposal) -> None:
        """Saying it again adds a source and changes no confidence."""
        fresh = [source for source in new.sources if source.seq not in {known.seq for known in fact.sources}]
        values: dict[str, Any] = {"sources": _dumped([*fact.sources, *fresh][-_SOURCES:])} if fresh else {}
        if fresh and len(new.text) > len(fact.text) + 1 and fact.origin != "given":
            values["text"] = new.text
        if new.entities and not fact.entities:
            values["entities"] = new.entities
        if values:
            self.change(fact, **values)
        if fresh and fact.conflicts_with:
            self.confirm(fact)

    def _insert(self, new: Proposal, at: datetime, scope: Sequence[str | None]) -> str:
        id, principal = new_id("fact"), self._principal
        self._connection.execute(
            facts.insert(),
            {
                **new.model_dump(exclude={"group", "corrects", "retracts"}),
                "id": id,
                "tenant": principal.tenant,
                "user_id": principal.user_id,
                "shared_with": new.group,
                "at": at,
                "event_date": new.event_date and new.event_date.isoformat(),
                "sources": _dumped(new.sources),
                "conflicts": [],
                "created_at": now(),
            },
        )
        self._make_findable(id, new.model_copy(update={"at": at}))
        if new.key:
            self._chain(new.key, scope)
        return id

    def _chain(self, key: str, scope: Sequence[str | None]) -> None:
        """End each fact where the next begins. An end never moves later: erasing a correction revives nothing."""
        query = facts.select().where(self._in(scope), facts.c.key == key).order_by(facts.c.at, facts.c.created_at)
        for fact, following in pairwise(standing(self._connection.execute(query).all(), now())):
            if fact.until is None or following.at < fact.until:
                self.replace(fact, following.id, following.at)

    def _make_findable(self, id: str, fact: Proposal | Fact) -> None:
        heading = " ".join([_ASKED_AS.get(fact.key or "", fact.key or "").replace("_", " "), *fact.entities]).strip()
        details = fact.model_dump(mode="json", include={"at", "event_date", "importance", "task", "workspace"})
        passages = passages_of(fact.text, heading, id, id=id, kind="fact", name=fact.speaker, **details)
        self._index.add(self._connection, self._principal.tenant, self._home(fact.group), list(map(row_of, passages)))

    def _in(self, scope: Sequence[str | None]) -> sa.ColumnElement[bool]:
        columns = (facts.c.speaker, facts.c.session_id, facts.c.task, facts.c.workspace, facts.c.shared_with)
        whose = facts.c.tenant == self._principal.tenant if scope[-1] else own(facts, self._principal)
        return sa.and_(whose, *(column == value for column, value in zip(columns, scope, strict=True)))

    def _like(self, new: Proposal) -> list[sa.ColumnElement[bool]]:
        return [facts.c.key == new.key, facts.c.text == new.text] if new.origin == "given" else []

    def _touch(self, group: str | None) -> None:
        self._index.touch(self._connection, self._principal.tenant, self._home(group))

    def _home(self, group: str | None) -> str:
        return shared(group) if group else said(self._principal)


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


def _denies(new: Proposal, old: Fact) -> bool:
    one, other = Gist.of(new.text), Gist.of(old.text)
    smaller, larger = sorted((one.words, other.words), key=len)
    return smaller <= larger and (one.negative != other.negative or one.numbers != other.numbers)


def _dumped(sources: Sequence[Source]) -> list[dict[str, Any]]:
    return [source.model_dump(mode="json") for source in sources]
