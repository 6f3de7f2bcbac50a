"""Which entries a search may return. This comes before any ranking."""

import hashlib
from bisect import bisect_right
from collections import OrderedDict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, tzinfo
from typing import Any, TypeVar

import numpy as np
import sqlalchemy as sa

from mishu.capabilities.memory.fact_index import drawn_from
from mishu.capabilities.memory.types import (
    Fact,
    FactStatus,
    MemoryFilter,
    Situation,
    owner_parameters,
    readable,
    rows_by_id,
    standing,
    with_rivals,
    with_zone,
)
from mishu.core import Principal
from mishu.search import Floats, Ints, Scan, term_numbers
from mishu.store import by
from mishu.store.tables import facts as table
from mishu.text import terms

T = TypeVar("T")

_DAY = 86400.0
_ERAS = 8
_VIEWS = 16
_LIMITS = ("session_id", "task", "workspace")
_REVISIONS = sa.select(sa.func.count(), sa.func.sum(table.c.revision))
_OWN_REVISIONS = _REVISIONS.where(by(table, "tenant", "user_id"))
_SHARED_REVISIONS = _REVISIONS.where(
    by(table, "tenant"), table.c.shared_with.in_(sa.bindparam("roles", expanding=True))
)


def code(name: str | None) -> float:
    """A name as a number that a float holds exactly. 0 for none."""
    return float(int.from_bytes(hashlib.blake2b(name.encode(), digest_size=6).digest())) if name else 0.0


def traits(owner: str, details: dict[str, Any]) -> Sequence[float]:
    """In the order in which `MemoryArrays` unpacks them."""
    is_fact, at = details["kind"] == "fact", details.get("at")
    first, last = details.get("times") or (np.nan, np.nan)
    if day := details.get("event_date") if is_fact else None:
        first = datetime.combine(date.fromisoformat(day), time(), UTC).timestamp()
        last = first + _DAY
    return (
        code(owner),
        0 if is_fact else int(owner.rpartition(":")[2]),
        code(f"session {details['session_id']}" if "session_id" in details else owner),
        datetime.fromisoformat(at).timestamp() if at else 0,
        *(code(details.get(name)) for name in ("name", "task", "workspace", "medium")),
        first,
        last,
        details.get("asks", 0),
        details.get("importance", 0.5),
        details.get("role") == "assistant",
    )


class MemoryArrays:
    """Holds until the next write. `results` is the cache of searches, which is why a write empties it."""

    def __init__(self, scan: Scan, facts: "FactRows", speakers: Sequence[str]) -> None:
        columns = np.ascontiguousarray(scan.traits.T)
        self.owner, self.seq, self.session, self.at, self.speaker, self.task, self.workspace, self.medium = columns[:8]
        self.event_start, self.event_end, self.asks, self.importance, self.is_reply = columns[8:]
        self.speakers = speakers
        self.results: OrderedDict[object, Any] = OrderedDict()
        self.views: dict[object, Any] = {}
        self.facts = facts
        self.session_index: Ints = np.unique(self.session, return_inverse=True)[1]
        live = np.flatnonzero(scan.alive)
        self._order = live[np.lexsort((scan.ids[live], self.seq[live], self.session_index[live]))]
        self._neighbours = {distance: self._neighbour(distance) for distance in (-2, -1, 1, 2)}
        sizes = np.log1p(scan.lengths)
        self.substance = (sizes - sizes[live].mean()) / max(0.6, sizes[live].std()) if len(live) else sizes

    def beside(self, values: Floats, distance: int) -> Floats:
        """Each entry gets the value of the one so many places after it in its session, or 0."""
        padded = np.concatenate([values, np.zeros((*values.shape[:-1], 1), values.dtype)], axis=-1)
        shifted: Floats = padded[..., self._neighbours[distance]]
        return shifted

    def _neighbour(self, distance: int) -> Ints:
        found, order = np.full(len(self.owner), -1), self._order
        here, there = (order[:-distance], order[distance:]) if distance > 0 else (order[-distance:], order[:distance])
        together = self.session_index[here] == self.session_index[there]
        found[here[together]] = there[together]
        return found


class FactRows:
    """A person's facts as stored at one moment. Reading them again costs little more than what has changed."""

    def __init__(self, rows: dict[str, Any], known: dict[str, Fact], stamp: object = None) -> None:
        self._stamp = stamp
        self._rows = rows
        self._known = known
        self._turning_points = sorted(t for row in rows.values() for t in (row.at, row.until, row.expires_at) if t)
        self._standings: dict[int, FactSnapshot] = {}

    def __len__(self) -> int:
        return len(self._rows)

    def reread(self, connection: sa.Connection, principal: Principal, scan: Scan) -> "FactRows":
        # A new fact has a new entry. With none, an erasure lowers a count, and any other change raises a revision.
        wanted = owner_parameters(principal, roles=principal.roles)
        queries = (_OWN_REVISIONS, _SHARED_REVISIONS) if principal.roles else (_OWN_REVISIONS,)
        entries = scan.ids[scan.alive & (scan.traits[:, 1] == 0)].tobytes()
        stamp = (principal.roles, entries, [connection.execute(query, wanted).one() for query in queries])
        if stamp == self._stamp:
            return self
        visible = table.c.shared_with.is_(None) | table.c.shared_with.in_(principal.roles)
        stored = connection.execute(sa.select(table.c.id, table.c.revision).where(readable(principal), visible)).all()
        kept = {id: row for id, revision in stored if (row := self._rows.get(id)) and row.revision == revision}
        changed = rows_by_id(connection, (id for id, _ in stored if id not in kept))
        rows = sorted([*kept.values(), *changed], key=lambda row: (row.at, row.created_at))
        known = {id: fact for id, fact in self._known.items() if id in kept}
        return FactRows({row.id: row for row in rows}, known, stamp)

    def kept(self, moment: datetime) -> "FactSnapshot | None":
        return self._standings.get(bisect_right(self._turning_points, moment))

    def standing(self, moment: datetime) -> "FactSnapshot":
        if not (found := self.kept(moment)):
            era, facts = (
                bisect_right(self._turning_points, moment),
                standing(list(self._rows.values()), moment, self._known),
            )
            self._known = {fact.id: fact for fact in facts}
            if len(self._standings) >= _ERAS:
                self._standings = {}
            found = self._standings[era] = FactSnapshot(era, [fact for fact in facts if fact.at <= moment])
        return found


class FactSnapshot:
    """The facts as they stood between two moments at which one began or ended."""

    def __init__(self, era: int, facts: Sequence[Fact]) -> None:
        self.era = era
        self.facts = {fact.id: fact for fact in facts}
        self.marks = marks_on_messages(facts)
        self.has_conflicts = any(fact.conflicts_with for fact in facts)
        self._limits = {name: {getattr(fact, name) for fact in facts} for name in _LIMITS}
        self._derived: dict[Hashable, Any] = {}

    def derived(self, work: Callable[..., T], situation: Situation | None, *more: Hashable) -> T:
        """`work(self, situation, *more)`, worked out once for all the situations that no fact tells apart."""
        if situation:
            unused = [name for name in _LIMITS if getattr(situation, name) not in self._limits[name]]
            situation = situation.model_copy(update=dict.fromkeys(unused))
        found: T | None = self._derived.get(key := (work, situation, more))
        if found is None:
            if len(self._derived) >= _VIEWS:
                self._derived = {}
            found = self._derived[key] = work(self, situation, *more)
        return found


@dataclass(frozen=True)
class MemoryView:
    """One statement is one result: each of `folded` lends its score to the entry in `into`, and is not shown itself."""

    allowed: np.ndarray
    folded: Ints
    into: Ints


def holds_in(fact: Fact, situation: Situation) -> bool:
    limits = ((fact.session_id, situation.session_id), (fact.task, situation.task))
    in_task = situation.looks_back or all(limit in (None, here) for limit, here in limits)
    return in_task and fact.workspace in (None, situation.workspace)


@dataclass(frozen=True, eq=False)
class _Verdicts:
    """What the facts say of the entries. A message goes by its number, and a fact by its code, negated in `pairs`."""

    shown: Floats
    hidden: Floats
    void: Floats
    pairs: Floats


def _verdicts(standing: FactSnapshot, situation: Situation | None, least: float) -> _Verdicts:
    shown = [fact for fact in standing.facts.values() if fact.status in ("active", "conflicted")]
    hidden = {seq for seq, mark in standing.marks.items() if mark.whole and mark.status != "conflicted"}
    if situation:
        elsewhere = [fact for fact in standing.facts.values() if not holds_in(fact, situation)]
        hidden |= {source.seq for fact in elsewhere for source in fact.sources if source.whole}
        shown = [f for f in shown if f.status == "active" and f.confidence >= least and holds_in(f, situation)]
    codes, pairs = [code(fact.id) for fact in shown], list[tuple[float, float]]()
    for own, fact in zip(codes, shown, strict=True):
        if fact.origin == "rule" and len(fact.sources) == 1 and fact.sources[0].seq not in standing.marks:
            pairs.append((-own, fact.sources[0].seq))  # the message says the same, and more
        else:
            pairs += [(source.seq, -own) for source in fact.sources if source.whole]
    void = hidden.union(standing.marks if situation else ())
    return _Verdicts(np.sort(codes), np.sort([*hidden]), np.sort([*void]), np.array(pairs, float).reshape(-1, 2))


def view_of(
    scan: Scan, layout: MemoryArrays, standing: FactSnapshot, situation: Situation | None, least: float, fold: bool
) -> MemoryView:
    verdicts = standing.derived(_verdicts, situation, least)
    workspace = code(situation.workspace) if situation else None
    if not (view := layout.views.get(key := (verdicts, workspace, fold))):
        if len(layout.views) > _VIEWS:
            layout.views.clear()
        view = layout.views[key] = _view(scan, layout, verdicts, workspace, fold)
    assert isinstance(view, MemoryView)
    return view


def _view(scan: Scan, layout: MemoryArrays, verdicts: _Verdicts, workspace: float | None, fold: bool) -> MemoryView:
    is_fact = layout.seq == 0
    allowed = np.where(is_fact, _places(verdicts.shown, layout.owner) >= 0, _places(verdicts.hidden, layout.seq) < 0)
    # An assistant's reply tends to repeat what it answers.
    void = (_places(verdicts.void, layout.seq) >= 0).astype(float)
    allowed &= scan.alive & (layout.beside(void, -1) * layout.is_reply == 0)
    if workspace is not None:
        allowed &= (layout.workspace == 0) | (layout.workspace == workspace)
    if not fold or not len(verdicts.pairs):
        return MemoryView(allowed, np.zeros(0, np.int64), np.zeros(0, np.int64))

    rows, names = np.flatnonzero(allowed), np.where(is_fact, -layout.owner, layout.seq)
    rows = rows[np.argsort(names[rows], kind="stable")]
    places = _places(names[rows], verdicts.pairs)
    folded, into = rows[places[(places >= 0).all(axis=1)]].T
    is_target = np.zeros(len(allowed), bool)
    is_target[into] = True
    return MemoryView(allowed, folded[~is_target[folded]], into[~is_target[folded]])


def _places(ordered: Floats, values: Floats) -> Ints:
    """The last place of each value in a sorted array, or -1."""
    if not len(ordered):
        return np.full(values.shape, -1)
    places = ordered.searchsorted(values, "right") - 1
    return np.where(ordered[places] == values, places, -1)


def matching(
    scan: Scan, layout: MemoryArrays, standing: FactSnapshot, wanted: MemoryFilter, as_of: datetime | None, zone: tzinfo
) -> np.ndarray:
    def among(facts: list[Fact]) -> np.ndarray:
        return np.isin(layout.owner, [code(fact.id) for fact in facts])

    mask, facts = np.ones(len(scan.ids), bool), standing.facts.values()
    if as_of:
        mask &= layout.at <= as_of.timestamp()
    if wanted.since:
        mask &= layout.at >= with_zone(wanted.since, zone).timestamp()
    if wanted.until:
        mask &= layout.at < with_zone(wanted.until, zone).timestamp()
    if wanted.kind:
        mask &= (layout.seq == 0) == (wanted.kind == "fact")
    if session := wanted.session_id:
        theirs = [f for f in facts if session in (f.session_id, *(source.session_id for source in f.sources))]
        mask &= (layout.session == code(f"session {session}")) | among(theirs)
    if wanted.task:
        mask &= layout.task == code(wanted.task)
    if wanted.workspace:
        mask &= layout.workspace == code(wanted.workspace)
    if wanted.group:
        mask &= among([fact for fact in facts if fact.group == wanted.group])
    if wanted.entity:
        present, _ = scan.keywords(term_numbers(terms(wanted.entity)))
        mask &= (layout.speaker == code(wanted.entity)) | ((present > 0).all(axis=0) & bool(len(present)))
    return mask


_WORST_FIRST: tuple[FactStatus, ...] = ("deleted", "outdated", "conflicted")
_IN_DOUBT = table.c.deleted_at.is_not(None) | table.c.until.is_not(None) | (sa.cast(table.c.conflicts, sa.Text) != "[]")


@dataclass(frozen=True)
class Mark:
    """`whole` says that the message holds little besides the statement which no longer stands."""

    status: FactStatus
    whole: bool


def marks_on_messages(facts: Sequence[Fact]) -> dict[int, Mark]:
    """By the message's number. One that was only meant for a task, and has run out, was not wrong and has none."""
    marks: dict[int, Mark] = {}
    for status in reversed(_WORST_FIRST):
        for fact in facts:
            if fact.status == status and (status != "outdated" or fact.until):
                marks |= {source.seq: Mark(status, source.whole) for source in fact.sources}
    return marks


def read_marks(connection: sa.Connection, principal: Principal, seqs: Sequence[int]) -> dict[int, Mark]:
    """Of these messages only, without reading the person's other facts."""
    rows = connection.execute(drawn_from(principal, seqs).where(_IN_DOUBT)).all()
    marks = marks_on_messages(with_rivals(connection, rows))
    return {seq: marks[seq] for seq in seqs if seq in marks}
