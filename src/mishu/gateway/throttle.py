"""How often, and how many at once. Rates are counted in Redis too, if there is one; places only in this process."""

import difflib
import math
import time
from collections import Counter, deque
from collections.abc import Awaitable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from mishu.app import Limits, Services
from mishu.core import Overloaded, Principal, SettingsError
from mishu.gateway.errors import RateLimited
from mishu.store import Redis

_MINUTE = 60


class _Rate(NamedTuple):
    name: object
    most: int
    words: str
    setting: str


class Window:
    """The times of the last minute's requests, under each name."""

    def __init__(self) -> None:
        self._times: dict[object, deque[float]] = {}
        self._order: deque[object] = deque()

    def wait(self, name: object, most: int) -> int:
        """Seconds until there is room for one more; 0 if there is now."""
        start = time.monotonic() - _MINUTE
        while self._order and (oldest := self._times[self._order[0]])[0] <= start:
            oldest.popleft()
            gone = self._order.popleft()
            if not oldest:
                del self._times[gone]
        times = self._times.get(name, ())
        return math.ceil(times[-most] - start) if times and len(times) >= most else 0

    def add(self, name: object) -> None:
        self._times.setdefault(name, deque()).append(time.monotonic())
        self._order.append(name)


class Throttle:
    def __init__(self, limits: Limits, routes: Sequence[str], redis: Redis | None = None) -> None:
        for route in limits.routes:
            if route not in routes:
                raise SettingsError(
                    f"`limits.routes` names '{route}', which is no route. "
                    f"Did you mean '{difflib.get_close_matches(route, routes, 1, 0)[0]}'? /docs lists them."
                )
        self._limits = limits
        self._redis = redis
        self._window = Window()
        self._serving = 0
        self._serving_for = Counter[tuple[str, str]]()

    @contextmanager
    def place(self) -> Iterator[None]:
        if self._serving >= self._limits.max_concurrent:
            raise Overloaded(
                f"The server is busy with {self._serving} requests. Try again, or raise `limits.max_concurrent`."
            )
        self._serving += 1
        try:
            yield
        finally:
            self._serving -= 1

    @contextmanager
    def place_for(self, principal: Principal, route: str) -> Iterator[Awaitable[None] | None]:
        """If it gives something to await, the request is admitted only after that."""
        who = (principal.tenant, principal.user_id)
        if self._serving_for[who] >= self._limits.max_concurrent_per_user:
            raise RateLimited(
                f"'{principal.user_id}' has {self._serving_for[who]} requests under way. "
                "Let one finish, or raise `limits.max_concurrent_per_user`.",
                1,
            )
        rates = self._rates(who, route)
        self._serving_for[who] += 1
        try:
            if rates and self._redis:
                yield self._count_shared(self._redis, rates)
            else:
                self._count(rates, self._waits(rates))
                yield None
        finally:
            self._serving_for[who] -= 1
            if not self._serving_for[who]:
                del self._serving_for[who]

    def _rates(self, who: tuple[str, str], route: str) -> list[_Rate]:
        rates = []
        if most := self._limits.requests_per_minute:
            rates.append(_Rate(who, most, f"'{who[1]}' has made", "requests_per_minute"))
        if own := self._limits.routes.get(route):
            rates += [
                _Rate((*who, route), own.per_user, f"At {route}, '{who[1]}' has made", "routes"),
                _Rate(route, own.total, f"{route} has had", "routes"),
            ]
        return [rate for rate in rates if rate.most]

    def _waits(self, rates: list[_Rate]) -> list[int]:
        return [self._window.wait(rate.name, rate.most) for rate in rates]

    async def _count_shared(self, redis: Redis, rates: list[_Rate]) -> None:
        """This process goes on counting too, so that a Redis which is lost or emptied gives nobody a fresh minute."""
        own = self._waits(rates)
        shared = await redis.admit([(rate.name, rate.most) for rate in rates], _MINUTE, count=not any(own))
        self._count(rates, self._waits(rates) if shared is None else list(map(max, own, shared)))

    def _count(self, rates: list[_Rate], waits: list[int]) -> None:
        """A request that one limit refuses counts against none, so one user's retries cannot use up a shared one."""
        if any(waits):
            seconds, rate = max(zip(waits, rates, strict=True), key=lambda pair: (pair[0], pair[1].most))
            raise RateLimited(
                f"{rate.words} {rate.most} requests in a minute. Wait {seconds} s, or raise `limits.{rate.setting}`.",
                seconds,
            )
        for rate in rates:
            self._window.add(rate.name)


def throttle_for(services: Services, routes: Sequence[str]) -> Throttle:
    return Throttle(services.settings.limits, routes, services.redis)
