"""What the doctor asks of Redis and the bucket."""

import asyncio
from pathlib import Path

from mishu.app.database_checks import Finding
from mishu.app.settings import Settings
from mishu.core import Unavailable, new_id
from mishu.store import Bucket, Redis, RedisSettings


async def check_redis(settings: RedisSettings) -> str | list[Finding]:
    if not settings.url.get_secret_value():
        return []
    redis = Redis(settings)
    try:
        await redis.check()
    finally:
        await redis.close()
    caching = "and caches" if redis.caches else "but caches nothing without `redis.secret` and `redis.cache_seconds`"
    return f"{redis.place} counts requests, {caching}."


async def check_storage(workspace: Path, settings: Settings) -> str | list[Finding]:
    if not settings.storage.bucket:
        unshared = "Originals are in .mishu/files. Unless every machine shares that folder, set `storage.bucket`."
        return [Finding("warning", "storage", unshared)] if settings.cluster.enabled else []
    bucket = Bucket(settings.storage)
    try:
        await bucket.call(_try_out, bucket)
    finally:
        await asyncio.to_thread(bucket.close)
    works = f"{bucket.place} stores, returns, lists and deletes an object."
    if settings.cluster.enabled and any((workspace / ".mishu" / "files").glob("*")):
        left = "This machine has originals in .mishu/files too. Unless they were migrated, copy them to its files/."
        return [Finding("warning", "storage", f"{works} {left}")]
    return works


def _try_out(bucket: Bucket) -> None:
    name = new_id("check")
    bucket.put(key := f"checks/{name}", name.encode())
    try:
        if bucket.get(key) != name.encode() or name not in [one.key for one in bucket.listing("checks/")]:
            raise Unavailable(f"{bucket.place} did not give back what it was given. Check `storage.endpoint`.")
    finally:
        bucket.delete(key)
