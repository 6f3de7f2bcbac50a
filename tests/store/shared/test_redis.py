import asyncio
import logging
import signal
import time
from collections import Counter

import numpy as np
import pytest
from limits import RateLimitItemPerMinute

from mishu.ops.doctor import Doctor
from mishu.store import RedisSettings
from tests.support.serving import error_of, ok, until

SECRET = "a-secret-of-thirty-two-characters"


def patient(server, **more):
    return {"url": server.url, "timeout_seconds": 30, **more}


async def statuses(*clients):
    return [(await client.get("/v1/me")).status_code for client in clients]


async def test_two_servers_share_one_limit_exactly(serve, redis_server):
    one = await serve(redis=patient(redis_server), limits={"requests_per_minute": 10})
    ann = [await one.user("ann"), await (await serve()).user("ann")]
    responses = await asyncio.gather(*(ann[n % 2].get("/v1/me") for n in range(40)))
    assert Counter(response.status_code for response in responses) == {200: 10, 429: 30}
    refused = next(response for response in responses if response.status_code == 429)
    assert 0 < int(refused.headers["Retry-After"]) <= 60 and "'ann' has made 10" in error_of(refused, 429)
    assert await statuses(await one.user("bob"), await one.user("ann", tenant="other")) == [200, 200]
    keys = redis_server.client.keys()
    assert len(keys) == 3 and all(b"ann" not in key and 0 < redis_server.client.ttl(key) <= 60 for key in keys)


async def test_a_request_that_one_limit_refuses_counts_against_no_other(serve, redis_server):
    one = await serve(redis=patient(redis_server), limits={"routes": {"GET /v1/me": {"per_user": 1, "total": 2}}})
    two = await serve()
    ann, again, portal = await one.user("ann"), await two.user("ann"), await two.user("portal", service=True)
    assert await statuses(ann, again, again, ann) == [200, 429, 429, 429]
    assert "'ann' has made 1" in error_of(await portal.get("/v1/me", params={"user_id": "ann"}), 429)
    assert await statuses(await two.user("bob"), await one.user("cy")) == [200, 429]


async def test_the_wait_ends_when_the_oldest_request_leaves_the_minute(serve, redis_server):
    one = await serve(redis=patient(redis_server), limits={"requests_per_minute": 1})
    here, there = await one.user("ann"), await (await serve()).user("ann")
    assert await statuses(here) == [200]
    [key] = redis_server.client.keys()
    redis_server.client.lset(key, 0, time.time() - 30)
    assert 0 < int((await there.get("/v1/me")).headers["Retry-After"]) <= 30
    redis_server.client.lset(key, 0, time.time() - 61)
    assert await statuses(there) == [200]


@pytest.mark.parametrize("fault", ["killed", "frozen", "full"])
async def test_without_redis_each_server_counts_for_itself_until_it_is_back(serve, redis_server, model, caplog, fault):
    caplog.set_level(logging.INFO, "mishu.store.redis")
    shared = patient(redis_server, secret=SECRET)
    one = await serve(redis=shared, limits={"requests_per_minute": 3}, embedder=model.embedder())
    two = await serve()
    ann = await one.user("ann")
    assert await statuses(ann) == [200]
    caplog.clear()
    stop, restart = {
        "killed": (redis_server.kill, redis_server.start),
        "frozen": [lambda s=s: redis_server.process.send_signal(s) for s in (signal.SIGSTOP, signal.SIGCONT)],
        "full": [lambda n=n: redis_server.client.config_set("maxmemory", n) for n in (1, 0)],
    }[fault]
    stop()
    redis = one.services.redis
    settings, redis._settings = redis._settings, RedisSettings(**shared | {"timeout_seconds": 0.2})
    ok(await ann.post("/v1/memory/facts", json={"text": "I like tea"}))
    assert ok(await ann.post("/v1/memory/search", json={"query": "tea"}))["results"]
    assert await statuses(ann) == [429]
    [warning] = [record.message for record in caplog.records if record.levelname == "WARNING"]
    assert "counts its own limits" in warning and redis_server.password not in warning
    redis._settings = settings
    restart()
    await until(lambda: "is back." in caplog.text, 60)
    here, there = await one.user("bob"), await two.user("bob")
    assert await statuses(here, there, here, there, here) == [200, 200, 200, 429, 429]


async def test_a_querys_vector_is_shared_sealed_and_short_lived(serve, redis_server, model):
    one = (await serve(redis=patient(redis_server, secret=SECRET), embedder=model.embedder())).services.embedder
    two = (await serve()).services.embedder
    other = (await serve(embedder=model.embedder("other"))).services.embedder
    await two.identity(), await other.identity()
    vector = await one.query("my peanut allergy")
    [key] = await until(redis_server.client.keys)
    stored = key + redis_server.client.get(key)
    assert b"peanut" not in stored and vector.tobytes() not in stored and 0 < redis_server.client.ttl(key) <= 600
    model.embedding_status = 400
    assert np.array_equal(await two.query("my peanut allergy"), vector)
    with pytest.raises(Exception, match="400"):
        await other.query("my peanut allergy")
    model.embedding_status = 200
    redis_server.client.set(key, b"not what Mishu wrote")
    assert np.array_equal(await two.query("my peanut allergy"), vector)


async def test_nothing_is_cached_without_a_secret(serve, redis_server, model):
    services = (await serve(redis=patient(redis_server), embedder=model.embedder())).services
    await services.embedder.query("my peanut allergy")
    await services.redis.hit(RateLimitItemPerMinute(1))
    assert [key.split(b":")[1] for key in redis_server.client.keys("*")] == [b"rate"]


async def test_the_doctor_tries_redis(plain_workspace, redis_server):
    async def line(url):
        plain_workspace.configure(redis={"url": url, "timeout_seconds": 30})
        return next(
            f"{one.level} {one.text}" for one in await Doctor(plain_workspace.path).examine() if one.subject == "redis"
        )

    assert (await line(redis_server.url)).startswith("ok")
    refused = await line(redis_server.url.replace(redis_server.password, "wrong-password"))
    assert refused.startswith("broken") and "MISHU_REDIS_URL" in refused and "wrong-password" not in refused
    assert "unknown option" in await line(f"{redis_server.url}?colour=red")
