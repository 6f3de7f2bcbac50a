"""How often, and how many at once. Everything is counted in this process."""

import difflib
import math
import time
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from mishu.app import Limits, Services
from mishu.core import Principal, SettingsError
from mishu.gateway.errors import Overloaded, RateLimited

_MINUTE = 60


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
        return math.ceil(times[0] - start) if times and len(times) >= most else 0

    def add(self, name: object) -> None:
        self._times.setdefault(name, deque()).append(time.monotonic())
        self._order.append(name)


class Throttle:
    def __init__(self, limits: Limits, routes: Sequence[str]) -> None:
        for route in limits.routes:
            if route not in routes:
                raise SettingsError(
                    f"`limits.routes` names '{route}', which is no route. "
                    f"Did you mean '{difflib.get_close_matches(route, routes, 1, 0)[0]}'? /docs lists them."
                )
        self._limits = limits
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
    def place_for(self, principal: Principal, route: str) -> Iterator[None]:
        who = (principal.tenant, principal.user_id)
        if self._serving_for[who] >= self._limits.max_concurrent_per_user:
            raise RateLimited(
                f"'{principal.user_id}' has {self._serving_for[who]} requests under way. "
                "Let one finish, or raise `limits.max_concurrent_per_user`.",
                1,
            )
        self._count(who, route)
        self._serving_for[who] += 1
        try:
            yield
        finally:
            self._serving_for[who] -= 1
            if not self._serving_for[who]:
                del self._serving_for[who]

    def _count(self, who: tuple[str, str], route: str) -> None:
        """A request that one limit refuses counts against none, so one user's retries cannot use up a shared one."""
        rates: list[tuple[object, int, str, str]] = [
            (who, self._limits.requests_per_minute, f"'{who[1]}' has made", "requests_per_minute")
        ]
        if own := self._limits.routes.get(route):
            rates += [
                ((*who, route), own.per_user, f"At {route}, '{who[1]}' has made", "routes"),
                (route, own.total, f"{route} has had", "routes"),
            ]
        rates = [rate for rate in rates if rate[1]]
        waits = [(self._window.wait(name, most), most, words, setting) for name, most, words, setting in rates]
        if waits and max(waits)[0]:
            seconds, most, words, setting = max(waits)
            raise RateLimited(
                f"{words} {most} requests in a minute. Wait {seconds} s, or raise `limits.{setting}`.", seconds
            )
        for name, *_ in rates:
            self._window.add(name)


def throttle_for(services: Services, routes: Sequence[str]) -> Throttle:
    return Throttle(services.settings.limits, routes)
