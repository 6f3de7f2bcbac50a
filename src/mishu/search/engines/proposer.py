"""One search with engines. They propose ids; what an asker gets is read from the database, under their permissions."""

import asyncio
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import sqlalchemy as sa

from mishu.search import feeds
from mishu.search.backend import (
    Backend,
    BackendQuery,
    Partition,
    read_entries,
    readable_in,
    select_entries,
    statistics_in,
)
from mishu.search.bm25 import Statistics, saturation, unpack
from mishu.search.engines.engine import EngineRequest, EngineUnavailable, SearchEngine
from mishu.search.engines.feeder import Feeder, key_for
from mishu.search.types import Scope
from mishu.search.writes import cosines
from mishu.store import Database
from mishu.store.tables import entries

_UNSENT = 1000
_NUMBERS = select_entries("id", "terms", "length", "embedder", "vector").where(
    entries.c.id.in_(sa.bindparam("ids", expanding=True))
)


@dataclass(frozen=True)
class Proposed:
    rows: Sequence[Any]
    statistics: Statistics
    problems: list[str]


@dataclass
class _Route:
    """One engine's part. `unsent` is what it has yet to hear of, and with `in_database` the database stands in."""

    engine: SearchEngine
    feed: feeds.Feed | None
    unsent: Sequence[int]
    asks: bool = False
    in_database: bool = False
    problem: str = ""
    ids: list[int] = field(default_factory=list)


class Proposer:
    def __init__(self, database: Database, backend: Backend, feeder: Feeder, scan_limit: int) -> None:
        self._database = database
        self._backend = backend
        self._feeder = feeder
        self._scan_limit = scan_limit

    async def propose(self, scope: Scope, query: BackendQuery) -> Proposed:
        """The backlog is read before the engines are asked, so an entry on its way is in the one or the other."""
        failures = dict(self._feeder.failing)
        while True:  # each failure rules out a feed; it may only have been replaced by a rebuilt one
            planned = await self._database.read(partial(self._plan, scope=scope, query=query, failures=failures))
            readable, statistics, routes = planned
            request = EngineRequest(query, statistics, [partition.id for partition in readable], ())
            if all(await asyncio.gather(*(self._ask(route, request, failures) for route in routes if route.asks))):
                break
        rows, stale = await self._database.read(
            partial(self._read, scope=scope, query=query, statistics=statistics, routes=routes)
        )
        if stale:
            await self._database.write(partial(_log_again, stale=stale))
        return Proposed(rows, statistics, [route.problem for route in routes if route.problem])

    def _plan(
        self, connection: sa.Connection, scope: Scope, query: BackendQuery, failures: dict[int, str]
    ) -> tuple[list[Partition], Statistics, list[_Route]]:
        if not (readable := readable_in(connection, scope)) or not all(map(len, query.tags)):
            return readable, Statistics(query.terms, np.zeros_like(query.terms), 0, 1), []
        statistics, known, routes = (
            statistics_in(self._backend, connection, readable, query),
            feeds.every(connection),
            [],
        )
        small = statistics.size <= self._scan_limit
        for engine in self._feeder.engines:
            if engine.kind == "vectors" and query.vector is None:
                continue
            own = [feed for feed in known if feeds.key_of(feed) == key_for(engine, query.embedder)]
            feed = max(own, key=lambda feed: (feed.ready, feed.id), default=None)
            route = _Route(engine, feed, _unsent(connection, feed, readable))
            if feed and feed.id in failures:
                route.problem, route.in_database = failures[feed.id], small
            elif not feed or not feed.ready:
                route.in_database = small
                route.problem = self._feeder.problem_of(engine) or (
                    "" if small else f"{engine.title} is still being filled."
                )
            elif len(route.unsent) > _UNSENT:
                route.asks, route.in_database = not small, small
                route.problem = self._feeder.problem_of(engine) or (
                    "" if small else f"{engine.title} is behind, so new text may be missed."
                )
            else:
                route.asks = True
            routes.append(route)
        return readable, statistics, routes

    async def _ask(self, route: _Route, request: EngineRequest, failures: dict[int, str]) -> bool:
        assert route.feed
        try:
            # Entries that were deleted while the engine lagged must not fill its list.
            route.ids = await route.engine.propose(route.feed.name, replace(request, left_out=route.unsent))
        except EngineUnavailable as error:
            failures[route.feed.id] = self._feeder.failing[route.feed.id] = str(error)
            return False
        return True

    def _read(
        self,
        connection: sa.Connection,
        scope: Scope,
        query: BackendQuery,
        statistics: Statistics,
        routes: Sequence[_Route],
    ) -> tuple[list[Any], list[tuple[feeds.Feed, set[int]]]]:
        """Also gives the ids that an engine should no longer have."""
        if not (readable := readable_in(connection, scope)) or not statistics.size:
            return [], []
        elsewhere = [route for route in routes if not route.in_database]
        # A document that was replaced since the plan has new entries, which no engine has proposed.
        unsent = {id for route in elsewhere for id in (*route.unsent, *_unsent(connection, route.feed, readable))}
        ids = _best_of(connection, unsent, query, statistics).union(*(route.ids for route in routes))
        kinds, rest = {route.engine.kind for route in elsewhere}, query
        rest = replace(rest, terms=query.terms[:0]) if "keywords" in kinds else rest
        rest = replace(rest, vector=None) if "vectors" in kinds else rest
        if "keywords" not in kinds or rest.vector is not None:
            ids |= self._backend.candidates(connection, readable, rest).ids
        rows, allowed = read_entries(connection, ids, query.embedder), {partition.id for partition in readable}
        absent = ids - {row.id for row in rows} - unsent
        stale = [(route.feed, own) for route in routes if route.feed and (own := absent.intersection(route.ids))]
        return [row for row in rows if row.partition_id in allowed], stale


def _unsent(connection: sa.Connection, feed: feeds.Feed | None, readable: Sequence[Partition]) -> Sequence[int]:
    return feeds.newest(connection, feed.id, [partition.id for partition in readable], _UNSENT + 1) if feed else ()


def _log_again(connection: sa.Connection, stale: Sequence[tuple[feeds.Feed, set[int]]]) -> None:
    for feed, ids in stale:
        feeds.log(connection, [feed], 0, ids)


def _best_of(connection: sa.Connection, ids: Collection[int], query: BackendQuery, statistics: Statistics) -> set[int]:
    """The best of a few entries by keywords, and by vector."""
    rows = connection.execute(_NUMBERS, {"ids": list(ids), "embedder": query.embedder}).all() if ids else ()
    rows = [row for row in rows if all(np.isin(group, unpack(row.terms)[0]).any() for group in query.tags)]
    rarity, average = statistics.rarity, statistics.average_length
    lists = [[(saturation(statistics.counts_in([row.terms])[0], row.length, average) @ rarity, row.id) for row in rows]]
    if query.vector is not None:
        lists += [[(cosines(row.vector, query.vector)[0], row.id) for row in rows if row.embedder == query.embedder]]
    return {id for scored in lists for _, id in sorted(scored)[-query.depth :]}
