"""One person's memory as arrays: who said each entry, when, and beside which others."""

import hashlib
from collections import OrderedDict
from collections.abc import Sequence
from datetime import UTC, date, datetime, time
from typing import Any

import numpy as np

from mishu.memory.beliefs import Fact, standing
from mishu.memory.marks import marks_on_messages
from mishu.search import Floats, Ints, Scan

_DAY = 86400.0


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

    def __init__(self, scan: Scan, fact_rows: Sequence[Any], speakers: Sequence[str]) -> None:
        columns = np.ascontiguousarray(scan.traits.T)
        self.owner, self.seq, self.session, self.at, self.speaker, self.task, self.workspace, self.medium = columns[:8]
        self.event_start, self.event_end, self.asks, self.importance, self.is_reply = columns[8:]
        self.speakers = speakers
        self.results: OrderedDict[object, Any] = OrderedDict()
        self._fact_rows = fact_rows
        self._turning_points = sorted(t for row in fact_rows for t in (row.at, row.until, row.expires_at) if t)
        self._standings: dict[int, Standing] = {}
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

    def standing(self, moment: datetime) -> "Standing":
        era = sum(point <= moment for point in self._turning_points)
        if era not in self._standings:
            self._standings[era] = Standing(era, [f for f in standing(self._fact_rows, moment) if f.at <= moment])
        return self._standings[era]

    def _neighbour(self, distance: int) -> Ints:
        found, order = np.full(len(self.owner), -1), self._order
        here, there = (order[:-distance], order[distance:]) if distance > 0 else (order[-distance:], order[:distance])
        together = self.session_index[here] == self.session_index[there]
        found[here[together]] = there[together]
        return found


class Standing:
    """The facts as they stood between two moments at which one began or ended."""

    def __init__(self, era: int, facts: Sequence[Fact]) -> None:
        self.era = era
        self.facts = {fact.id: fact for fact in facts}
        self.marks = marks_on_messages(facts)
        self.views: dict[object, Any] = {}
