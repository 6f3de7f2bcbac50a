"""Who a request comes from, and whom it acts for."""

import math
import time
from dataclasses import dataclass
from typing import Annotated, Literal

from fastapi import Depends, Query, Request
from limits import RateLimitItemPerMinute
from limits.aio.storage import MemoryStorage
from limits.aio.strategies import SlidingWindowCounterRateLimiter
from pydantic import Field

from mishu.app import Services
from mishu.core import Name, Principal, Value
from mishu.directory import Credential
from mishu.gateway.errors import RateLimited

_ACTING = "The person to act for. Only a service key may name someone other than its own user."


class Acting(Value):
    user_id: Name | None = Field(default=None, description=_ACTING)


class RateLimit:
    """Counted in this process, for each user. A service's requests count against the users that it acts for."""

    def __init__(self, per_minute: int) -> None:
        self._limit = RateLimitItemPerMinute(per_minute)
        self._limiter = SlidingWindowCounterRateLimiter(MemoryStorage())

    async def count(self, principal: Principal) -> None:
        who = repr((principal.tenant, principal.user_id))
        if self._limit.amount and not await self._limiter.hit(self._limit, who):
            reset, _ = await self._limiter.get_window_stats(self._limit, who)
            seconds = max(1, math.ceil(reset - time.time()))
            raise RateLimited(
                f"'{principal.user_id}' has made {self._limit.amount} requests in a minute. "
                f"Wait {seconds} s, or raise `limits.requests_per_minute`.",
                seconds,
            )


@dataclass
class Call:
    """One authenticated request.

    `id` is the same for each repeat of a request with an Idempotency-Key. A route sets `on_repeat` to `rerun` when
    running it again is harmless, and to `refuse` when its response is a secret; then the response is not kept.
    """

    services: Services
    credential: Credential
    rate_limit: RateLimit
    body: bytes
    id: str
    principal: Principal
    on_repeat: Literal["replay", "rerun", "refuse"] = "replay"

    async def act_for(self, user_id: str | None) -> Principal:
        self.principal = await self.credential.acting_for(user_id, self.services.users)
        await self.rate_limit.count(self.principal)
        return self.principal


async def _call(request: Request) -> Call:
    call: Call = request.scope["mishu.call"]
    return call


ThisCall = Annotated[Call, Depends(_call)]
ActingFor = Annotated[Name | None, Query(description=_ACTING)]


async def _asker(call: ThisCall, user_id: ActingFor = None) -> Principal:
    return await call.act_for(user_id)


Asker = Annotated[Principal, Depends(_asker)]


async def _poster(call: ThisCall, body: Acting | None = None) -> Principal:
    return await call.act_for(body.user_id if body else None)


Poster = Annotated[Principal, Depends(_poster)]
"""For a POST that has nothing else in its body."""
