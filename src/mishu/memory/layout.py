"""One person's memory as arrays: who said each entry, when, and beside which others."""

import hashlib
from bisect import bisect_right
from collections import OrderedDict
from collections.abc import Sequence
from datetime import UTC, date, datetime, time
from typing import Any

import numpy as np
import sqlalchemy as sa

from mishu.core import Principal
from mishu.memory.beliefs import Fact, readable, rows_by_id, standing
from mishu.memory.marks import marks_on_messages
from mishu.search import Floats, Ints, Scan
from mishu.store.tables import facts as table

_DAY = 86400.0
_ERAS = 8


def code(name: str | None) -> float:
    """A name as a number that a float holds exactly. 0 for none."""
    return float(int.from_bytes(hashlib.blake2b(name.encode(), digest_size=6).digest())) if name else 0.0


def traits(owner: str, details: dict[str, Any]) -> Sequence[float]:
    """In the order in which `Layout` unpacks them."""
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


class Layout:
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

    def __init__(self, rows: dict[str, Any], known: dict[str, Fact]) -> None:
        self._rows = rows
        self._known = known
        self._turning_points = sorted(t for row in rows.values() for t in (row.at, row.until, row.expires_at) if t)
        self._standings: dict[int, Standing] = {}

    def __len__(self) -> int:
        return len(self._rows)

    def reread(self, connection: sa.Connection, principal: Principal) -> "FactRows":
        visible = table.c.shared_with.is_(None) | table.c.shared_with.in_(principal.roles)
        stored = connection.execute(sa.select(table.c.id, table.c.revision).where(readable(principal), visible)).all()
        kept = {id: row for id, revision in stored if (row := self._rows.get(id)) and row.revision == revision}
        if len(kept) == len(stored) == len(self._rows):
            return self
        changed = rows_by_id(connection, (id for id, _ in stored if id not in kept))
        rows = sorted([*kept.values(), *changed], key=lambda row: (row.at, row.created_at))
        return FactRows({row.id: row for row in rows}, {id: fact for id, fact in self._known.items() if id in kept})

    def kept(self, moment: datetime) -> "Standing | None":
        return self._standings.get(bisect_right(self._turning_points, moment))

    def standing(self, moment: datetime) -> "Standing":
        if not (found := self.kept(moment)):
            era, facts = (
                bisect_right(self._turning_points, moment),
                standing(list(self._rows.values()), moment, self._known),
            )
            self._known = {fact.id: fact for fact in facts}
            if len(self._standings) >= _ERAS:
                self._standings = {}
            found = self._standings[era] = Standing(era, [fact for fact in facts if fact.at <= moment])
        return found


class Standing:
    """The facts as they stood between two moments at which one began or ended."""

    def __init__(self, era: int, facts: Sequence[Fact]) -> None:
        self.era = era
        self.facts = {fact.id: fact for fact in facts}
        self.marks = marks_on_messages(facts)
