"""Searching one person's memory: filter, score, hop, rerank."""

import asyncio
from collections import OrderedDict
from dataclasses import dataclass
from datetime import datetime, tzinfo
from functools import partial
from typing import Any

import numpy as np
import sqlalchemy as sa

from mishu.core import ModelUnavailable, Principal, now, problem_for
from mishu.memory import ranking
from mishu.memory.layout import FactRows, Layout, Standing, code, traits
from mishu.memory.queries import MemoryFilter, MemoryHit, MemoryQuery, Recalled, Situation
from mishu.memory.ranking import Question
from mishu.memory.settings import MemorySettings
from mishu.memory.values import asked, aware, said, shared, whose
from mishu.memory.visibility import matching, view_of
from mishu.models import Reranker
from mishu.search import Copies, Floats, Hit, Index, Query, Scan, Scope, Statistics, rank, read_entries, unpack
from mishu.store import by
from mishu.store.tables import messages

_CACHED = 64
_PEOPLE = 256
_FEW_FACTS = 200  # which are read sooner than a thread is reached
_WEIGHT = 10  # ranking a memory takes about as long as ranking so many passages
_RERANKED = 30
_HOP_TERMS = 100
_QUERY_TERMS = 64
_SPEAKERS = (
    sa.select(messages.c.name)
    .where(by(messages, "tenant", "user_id"), messages.c.name.is_not(None))
    .distinct()
    .limit(200)
)


@dataclass(frozen=True)
class _Search:
    scan: Scan
    layout: Layout
    standing: Standing
    request: MemoryQuery
    situation: Situation | None
    question: Question
    query: Query
    moment: datetime


class Recall:
    def __init__(self, index: Index, reranker: Reranker, zone: tzinfo, settings: MemorySettings) -> None:
        self._index = index
        self._reranker = reranker
        self._zone = zone
        self._settings = settings
        self._copies = Copies(traits)
        self._facts: OrderedDict[tuple[str, str], FactRows] = OrderedDict()

    async def search(self, principal: Principal, request: MemoryQuery, situation: Situation | None = None) -> Recalled:
        """With a `situation`, the results are for a prompt."""
        if not (loaded := await self._load(principal, questions=not situation)):
            return Recalled(results=[])
        scan, layout = loaded
        moment = aware(request.as_of, self._zone) if request.as_of else now().astimezone(self._zone)
        standing = await _standing(layout.facts, moment)
        key = (request.model_dump_json(), situation, standing.era, moment.date())
        if isinstance(cached := layout.results.get(key), Recalled):
            return cached

        question = Question.of(request.query, layout.speakers, moment)
        rerank = self._settings.rerank if request.rerank is None else request.rerank
        query, problem = await self._index.query(question.text, max(request.k, _RERANKED * rerank))
        search = _Search(scan, layout, standing, request, situation, question, query, moment)
        hits = await self._index.read_among(_WEIGHT * len(scan.ids), partial(self._find, search=search))
        if rerank and hits:
            try:
                hits = await self._reranked(request.query, hits)
            except ModelUnavailable as error:
                problem = str(error)
        problem = problem_for(principal.is_admin, problem)
        recalled = Recalled(results=hits[: request.k], degraded=bool(problem), problem=problem)
        if not problem:
            layout.results[key] = recalled
            if len(layout.results) > _CACHED:
                layout.results.popitem(last=False)
        return recalled

    async def standing(self, principal: Principal) -> Standing:
        """The person's facts as they are now, read again only after a write."""
        loaded = await self._load(principal, questions=False)
        return await _standing(loaded[1].facts, now()) if loaded else Standing(0, [])

    def forget(self, principal: Principal) -> None:
        """Let go of the cached results, so that erased text does not linger in this process."""
        self._facts = OrderedDict()  # of everyone, since a fact may have been shared
        self._copies.drop_scans(lambda scan: any(user_id == principal.user_id for user_id, _ in scan.memo or ()))

    async def _load(self, principal: Principal, questions: bool) -> tuple[Scan, Layout] | None:
        collections = (said(principal), *map(shared, principal.roles), *[asked(principal)] * questions)

        def lay_out(connection: sa.Connection, scan: Scan, last: FactRows) -> Layout:
            return Layout(
                scan, last.reread(connection, principal), connection.scalars(_SPEAKERS, whose(principal)).all()
            )

        if not (scan := await self._index.scan(Scope(tenant=principal.tenant, collections=collections), self._copies)):
            return None
        # People with no memories of their own may share a scan of their group's.
        layouts = scan.memo = scan.memo or {}
        if (who := (principal.user_id, principal.roles)) not in layouts:
            kept, person = self._facts, (principal.tenant, principal.user_id)
            last = kept.pop(person, None) or FactRows({}, {})
            # Reading a fact for the first time takes ten times as long as ranking it.
            size = _WEIGHT * (len(scan.ids) + 10 * max(0, int((scan.traits[:, 1] == 0).sum()) - len(last)))
            layouts[who] = await self._index.read_among(size, partial(lay_out, scan=scan, last=last))
            kept[person] = layouts[who].facts
            if len(kept) > _PEOPLE:
                kept.popitem(last=False)
        return scan, layouts[who]

    def _find(self, connection: sa.Connection, search: _Search) -> list[MemoryHit]:
        scan, layout, query, wanted = search.scan, search.layout, search.query, search.request.filter
        fold = not (wanted and wanted.kind)
        view = view_of(scan, layout, search.standing, search.situation, self._settings.min_confidence, fold)
        as_of = search.request.as_of and search.moment
        allowed = view.allowed & matching(scan, layout, search.standing, wanted or MemoryFilter(), as_of, self._zone)
        if not allowed.any():
            return []

        keywords, statistics = scan.keywords(query.terms)
        kept = np.argsort(np.where(statistics.frequencies, statistics.frequencies, np.inf))[:_QUERY_TERMS]
        keywords, used = keywords[kept] * allowed, statistics.only(kept)
        cosines = None if query.vector is None else scan.cosines(query.vector)
        base = ranking.relevance(keywords, used, cosines, allowed) * allowed
        timely, hop = ranking.timeliness(layout, search.question), _hop(connection, scan, query, base) * allowed
        scores = ranking.in_context(layout, search.question, base, keywords, used.rarity) + timely + 0.2 * hop
        scores = ranking.weighed(layout, scores, allowed, self._settings.ranking, search.moment)
        for medium, weight in self._settings.media_weights:
            scores[(layout.medium == code(medium)) & (scores > 0)] *= weight
        if cosines is None:  # then an entry needs some reason to be shown at all
            answers = layout.beside(base * (layout.asks > 0), -1)
            by_name = (layout.speaker == search.question.speaker) & (layout.speaker > 0)
            allowed = allowed & ((base + answers + hop > 0) | (timely > 1) | by_name)

        scores = np.where(allowed, scores, -np.inf)
        movable = view.allowed[view.into] & (allowed[view.into] | (not wanted))
        np.maximum.at(scores, view.into[movable], scores[view.folded[movable]])
        scores[view.folded[movable]] = -np.inf
        return self._hits(connection, search, scores, statistics, dict(zip(view.folded, view.into, strict=True)))

    def _hits(
        self, connection: sa.Connection, search: _Search, scores: Floats, statistics: Statistics, folds: dict[int, int]
    ) -> list[MemoryHit]:
        ids, best = search.scan.ids, dict[float, int]()
        rows = np.flatnonzero(np.isfinite(scores))
        if len(rows) > (most := 20 * search.query.limit):
            rows = rows[scores[rows] >= np.partition(scores[rows], -most)[-most]]
        for row in rows[np.lexsort((-ids[rows], -scores[rows]))]:  # the newest wins a tie
            if len(best) == search.query.limit:
                break
            best.setdefault(search.layout.owner[row], row)
        chosen = {int(ids[row]): row for row in best.values()}
        lenders = {int(ids[row]): int(ids[into]) for row, into in folds.items() if int(ids[into]) in chosen}
        found = {
            hit.id: hit
            for hit in rank(
                read_entries(connection, [*chosen, *lenders], search.query.embedder),
                search.query,
                statistics,
                self._index.settings,
            )
        }
        confidences = {id: hit.confidence for id, hit in found.items()}
        for id in lenders.keys() & found.keys():
            confidences[lenders[id]] = max(confidences.get(lenders[id], 0), confidences[id])
        return [
            _hit(found[id], search.standing, scores[row], confidences[id]) for id, row in chosen.items() if id in found
        ]

    async def _reranked(self, query: str, hits: list[MemoryHit]) -> list[MemoryHit]:
        """The reranker reads each memory without its neighbours, so it only adds to the first score."""
        judged = await self._reranker.scores(
            query, [f"{hit.name}: {hit.text}" if hit.name else hit.text for hit in hits]
        )
        scored = [
            hit.model_copy(update={"score": hit.score + 0.25 * more}) for hit, more in zip(hits, judged, strict=True)
        ]
        return sorted(scored, key=lambda hit: -hit.score)


async def _standing(facts: FactRows, moment: datetime) -> Standing:
    if facts.kept(moment) or len(facts) <= _FEW_FACTS:
        return facts.standing(moment)
    return await asyncio.to_thread(facts.standing, moment)


def _hop(connection: sa.Connection, scan: Scan, query: Query, base: Floats) -> Floats:
    """What shares a rare name or word with the best match, although the question does not have it."""
    best = int(base.argmax())
    if base[best] <= 0 or not (entries := read_entries(connection, [int(scan.ids[best])])):
        return np.zeros(len(base))
    matrix, statistics = scan.keywords(np.setdiff1d(unpack(entries[0].terms)[0], query.terms)[:_HOP_TERMS])
    scores = (
        statistics.rarity * (statistics.frequencies <= max(2, min(8, statistics.size // 10), statistics.size // 50))
    ) @ matrix
    # One shared character is chance, and the best match must stay ahead of what it leads to.
    scores = np.where((matrix > 0).sum(axis=0) > 2 * query.chinese, scores, 0)
    scores[best] = 0
    scores = ranking.scaled(scores)
    scores[best] = scores.max()
    return scores


def _hit(hit: Hit, standing: Standing, score: float, confidence: float) -> MemoryHit:
    details: dict[str, Any] = hit.details
    fields: dict[str, Any] = {
        name: details.get(name) for name in ("id", "kind", "role", "at", "name", "event_date", "medium")
    }
    if fact := standing.facts.get(hit.owner):
        fields |= {"at": fact.at, "status": fact.status, "group": fact.group, "is_conclusion": fact.kind == "task"}
    elif mark := standing.marks.get(int(hit.owner.rpartition(":")[2])):
        fields["status"] = mark.status
    message_ids = fact.message_ids if fact else [details["id"]]
    return MemoryHit(
        **fields, text=hit.text, score=score, confidence=confidence, message_ids=message_ids, source=hit.owner
    )
