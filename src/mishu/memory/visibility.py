"""Which entries a search may return. This comes before any ranking."""

from dataclasses import dataclass
from datetime import datetime, tzinfo

import numpy as np

from mishu.memory.beliefs import Fact
from mishu.memory.layout import Layout, Standing, code
from mishu.memory.queries import MemoryFilter, Situation
from mishu.memory.values import aware
from mishu.search import Ints, Scan, term_numbers
from mishu.text import terms

_VIEWS = 16


@dataclass(frozen=True)
class View:
    """One statement is one result: each of `folded` lends its score to the entry in `into`, and is not shown itself."""

    allowed: np.ndarray
    folded: Ints
    into: Ints


def holds_in(fact: Fact, situation: Situation) -> bool:
    limits = ((fact.session_id, situation.session_id), (fact.task, situation.task))
    in_task = situation.looks_back or all(limit in (None, here) for limit, here in limits)
    return in_task and fact.workspace in (None, situation.workspace)


def view_of(
    scan: Scan, layout: Layout, standing: Standing, situation: Situation | None, least: float, fold: bool
) -> View:
    if not (view := layout.views.get(key := (standing.era, situation, fold))):
        if len(layout.views) > _VIEWS:
            layout.views.clear()
        view = layout.views[key] = _view(scan, layout, standing, situation, least, fold)
    assert isinstance(view, View)
    return view


def _view(
    scan: Scan, layout: Layout, standing: Standing, situation: Situation | None, least: float, fold: bool
) -> View:
    shown = [fact for fact in standing.facts.values() if fact.status in ("active", "conflicted")]
    hidden = {seq for seq, mark in standing.marks.items() if mark.whole and mark.status != "conflicted"}
    if situation:
        elsewhere = [fact for fact in standing.facts.values() if not holds_in(fact, situation)]
        hidden |= {source.seq for fact in elsewhere for source in fact.sources if source.whole}
        shown = [f for f in shown if f.status == "active" and f.confidence >= least and holds_in(f, situation)]
    is_fact = layout.seq == 0
    allowed = np.where(is_fact, np.isin(layout.owner, [code(f.id) for f in shown]), ~np.isin(layout.seq, list(hidden)))
    # An assistant's reply tends to repeat what it answers.
    void = np.isin(layout.seq, [*hidden, *(standing.marks if situation else ())]).astype(float)
    allowed &= scan.alive & (layout.beside(void, -1) * layout.is_reply == 0)
    if situation:
        allowed &= np.isin(layout.workspace, [0, code(situation.workspace)])

    pairs: list[tuple[int, int]] = []
    if sourced := [fact for fact in shown if fact.sources and fold]:
        rows = np.flatnonzero(allowed & (is_fact | np.isin(layout.seq, [s.seq for f in sourced for s in f.sources])))
        place = dict(zip(np.where(is_fact, -layout.owner, layout.seq)[rows].tolist(), rows.tolist(), strict=True))
        for fact in sourced:
            here, told = place.get(-code(fact.id)), [(place[s.seq], s) for s in fact.sources if s.seq in place]
            if here is None or not told:
                continue
            if fact.origin == "rule" and len(fact.sources) == 1 and told[0][1].seq not in standing.marks:
                pairs.append((here, told[0][0]))  # the message says the same, and more
            else:
                pairs += [(row, here) for row, source in told if source.whole]
    targets = {into for _, into in pairs}
    folded, into = np.array([pair for pair in pairs if pair[0] not in targets], np.int64).reshape(-1, 2).T
    return View(allowed, folded, into)


def matching(
    scan: Scan, layout: Layout, standing: Standing, wanted: MemoryFilter, as_of: datetime | None, zone: tzinfo
) -> np.ndarray:
    def among(facts: list[Fact]) -> np.ndarray:
        return np.isin(layout.owner, [code(fact.id) for fact in facts])

    mask, facts = np.ones(len(scan.ids), bool), standing.facts.values()
    if as_of:
        mask &= layout.at <= as_of.timestamp()
    if wanted.since:
        mask &= layout.at >= aware(wanted.since, zone).timestamp()
    if wanted.until:
        mask &= layout.at < aware(wanted.until, zone).timestamp()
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
