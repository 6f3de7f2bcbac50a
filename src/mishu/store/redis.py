"""Redis, for what servers gain by sharing and can do without. Nothing here raises because Redis is away."""

import asyncio
import hmac
import json
import logging
import os
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from importlib.util import find_spec
from typing import Annotated, Any, TypeVar
from urllib.parse import urlsplit

from limits import RateLimitItem, RateLimitItemPerSecond, WindowStats
from limits.aio.storage import RedisStorage
from limits.aio.strategies import MovingWindowRateLimiter
from pydantic import AfterValidator, Field, SecretStr

from mishu.core import ServiceUnavailable, SettingsError, Unavailable, Value, cancel_all

_CONNECTIONS = 16
_PROBE_SECONDS = 1
_NONCE = 12

T = TypeVar("T")

logger = logging.getLogger(__name__)


def _check_url(url: SecretStr) -> SecretStr:
    try:
        parts = urlsplit(url.get_secret_value())
        is_tcp = parts.scheme in ("redis", "rediss") and parts.hostname and parts.port != 0
        if is_tcp or (parts.scheme == "unix" and parts.path) or not url.get_secret_value():
            return url
    except ValueError:
        pass
    raise ValueError("must be redis://:PASSWORD@HOST:PORT/0, rediss://... or unix:///PATH, with its password escaped")


def _check_secret(secret: SecretStr) -> SecretStr:
    if 0 < len(secret.get_secret_value()) < 32:
        raise ValueError("needs 32 random characters")
    return secret


class RedisSettings(Value):
    url: Annotated[SecretStr, AfterValidator(_check_url)] = Field(
        default=SecretStr(""), description="The server's address. Without it, no Redis is used."
    )
    prefix: str = Field(
        default="mishu",
        pattern=r"^[A-Za-z0-9_.:-]{1,100}$",
        description="Begins every key. Deployments that share a Redis need one each.",
    )
    timeout_seconds: float = Field(default=0.5, gt=0, le=60, description="How long one call may take.")
    secret: Annotated[SecretStr, AfterValidator(_check_secret)] = Field(
        default=SecretStr(""),
        description="At least 32 random characters, the same in every process. It turns the cache on.",
    )
    cache_seconds: int = Field(default=600, ge=0, le=86400, description="How long a cached value lives; 0 is no cache.")


class Redis:
    """After a failure it limits and caches nothing, and never waits, until a probe in the background succeeds."""

    def __init__(self, settings: RedisSettings) -> None:
        if not find_spec("redis"):
            raise SettingsError("`redis.url` needs the extra `redis`. Install it with: pip install 'redis>=6'")
        from redis import RedisError
        from redis import asyncio as library

        url = settings.url.get_secret_value()
        try:
            self._pool = library.BlockingConnectionPool.from_url(url, max_connections=_CONNECTIONS, timeout=None)
            self._pool.make_connection()  # type: ignore[no-untyped-call]
        except (ValueError, TypeError, RedisError):
            raise SettingsError("`redis.url` (MISHU_REDIS_URL) has an unknown option after its `?`.") from None
        self.place = urlsplit(url).netloc.rpartition("@")[2] or urlsplit(url).path
        self.caches = bool(settings.secret.get_secret_value() and settings.cache_seconds)
        self._settings = settings
        self._client: Any = library.Redis(connection_pool=self._pool)
        options: dict[str, Any] = {"connection_pool": self._pool, "key_prefix": f"{settings.prefix}:rate"}
        self._limiter = MovingWindowRateLimiter(RedisStorage("async+redis://", implementation="redispy", **options))
        self._failures = (RedisError, OSError)
        self._probing: asyncio.Task[None] | None = None
        self._writes: set[asyncio.Task[Any]] = set()

    async def close(self) -> None:
        await cancel_all(self._writes)
        await cancel_all([self._probing])
        await self._disconnect()

    async def get_window_stats(self, item: RateLimitItem) -> WindowStats:
        return await self._try(lambda: self._limiter.get_window_stats(item)) or WindowStats(0, item.amount)

    async def hit(self, item: RateLimitItem) -> bool:
        return await self._try(lambda: self._limiter.hit(item)) is not False

    async def recall(self, *about: str) -> bytes | None:
        from cryptography.exceptions import InvalidTag

        key, cipher = self._place_of(about)
        if not (sealed := await self._try(lambda: self._client.get(key))):
            return None
        try:
            return bytes(cipher.decrypt(sealed[:_NONCE], sealed[_NONCE:], None))
        except (InvalidTag, ValueError):  # someone else wrote it
            return None

    def remember(self, value: bytes, *about: str) -> None:
        (key, cipher), nonce = self._place_of(about), os.urandom(_NONCE)
        sealed = nonce + cipher.encrypt(nonce, value, None)
        task = asyncio.create_task(self._try(lambda: self._client.set(key, sealed, ex=self._settings.cache_seconds)))
        self._writes.add(task)
        task.add_done_callback(self._writes.discard)

    async def check(self) -> None:
        """By counting, since a Redis that is full, read-only or without scripts still answers a ping."""
        await self._send(self._limiter.hit(RateLimitItemPerSecond(10**9, namespace="check")))

    def _place_of(self, about: Sequence[str]) -> tuple[str, Any]:
        """Its name and its key both come from what it is about, so only someone who has that already can open it."""
        from cryptography.hazmat.primitives.ciphers.aead import AESGCM

        digest = hmac.digest(self._settings.secret.get_secret_value().encode(), json.dumps(about).encode(), "sha512")
        return f"{self._settings.prefix}:cache:{digest[:20].hex()}", AESGCM(digest[32:])

    async def _send(self, call: Awaitable[T]) -> T:
        try:
            async with asyncio.timeout(self._settings.timeout_seconds):
                return await call
        except self._failures as error:
            cause = str(error).rstrip(".")[:200] or f"no answer in {self._settings.timeout_seconds:g} s"
            raise ServiceUnavailable(
                f"Redis at {self.place} failed: {cause}. Check it, and `redis.url` (MISHU_REDIS_URL)."
            ) from None

    async def _try(self, call: Callable[[], Awaitable[T]]) -> T | None:
        if self._probing:
            return None
        try:
            return await self._send(call())
        except Unavailable as error:
            if not self._probing:
                logger.warning("%s Until it is back, this process counts its own limits and caches nothing.", error)
                self._probing = asyncio.create_task(self._probe())
            return None

    async def _probe(self) -> None:
        while self._probing:
            await asyncio.sleep(_PROBE_SECONDS)
            await self._disconnect()  # or each connection from before a restart would fail a call of its own
            with suppress(Unavailable):
                await self.check()
                self._probing = None
        logger.info("Redis at %s is back.", self.place)

    async def _disconnect(self) -> None:
        with suppress(*self._failures):
            async with asyncio.timeout(self._settings.timeout_seconds):
                await self._pool.disconnect()
