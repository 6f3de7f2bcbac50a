import asyncio

import pytest

from mishu.workspace import open_services
from tests.support.serving import error_of, events_of, ok, serving

KEY = {"Idempotency-Key": "k1"}


@pytest.mark.slow
async def test_simultaneous_repeats_on_two_servers_take_one_turn(api, llm, workspace):
    async with open_services(workspace.path) as services, serving(services) as other:
        clients = [await api.user("ann"), await other.user("ann")] * 3
        replies = await asyncio.gather(*(ann.post("/v1/chat", json={"content": "Hi"}, headers=KEY) for ann in clients))
    assert len({str(ok(reply)) for reply in replies}) == len(llm.requests) == 1


async def test_a_repeated_stream_is_sent_again_from_the_log(api, llm):
    ann, streams = await api.user("ann"), []
    for _ in range(2):
        async with ann.stream("POST", "/v1/chat", json={"content": "Hi", "stream": True}, headers=KEY) as response:
            streams.append([event async for event in events_of(response)])
    assert streams[0] == streams[1] and streams[0][-1][0] == "reply"
    assert len(llm.requests) == 1


async def test_a_repeated_upload_makes_one_version(api):
    admin = await api.user("root", "admin")
    first, second = [
        await admin.post("/v1/knowledge/hr/documents", files={"file": ("a.md", b"Text.")}, headers=KEY)
        for _ in range(2)
    ]
    assert ok(first) == ok(second)
    assert ok(await admin.get("/v1/knowledge/hr/documents"))["documents"][0]["version"] == 1


async def test_a_key_belongs_to_one_user_and_one_request(api):
    ann, bob = await api.user("ann"), await api.user("bob")
    ok(await ann.post("/v1/chat", json={"content": "I like tea."}, headers=KEY))
    assert "different request" in error_of(await ann.post("/v1/chat", json={"content": "Other."}, headers=KEY), 409)
    ok(await bob.post("/v1/chat", json={"content": "Other."}, headers=KEY))


async def test_a_refused_request_leaves_its_key_free(api):
    ann = await api.user("ann")
    error_of(await ann.post("/v1/chat", json={"contnet": "Hi"}, headers=KEY), 422)
    error_of(await ann.post("/v1/chat", json={"content": "Hi", "user_id": "bob"}, headers=KEY), 403)
    ok(await ann.post("/v1/chat", json={"content": "Hi"}, headers=KEY))


async def test_a_repeat_does_not_bring_back_what_was_erased(api, workspace):
    portal = await api.user("portal", service=True)
    requests = {"/v1/memory/facts": {"text": "Code zq48217"}, "/v1/chat": {"content": "My code is zq48217."}}

    async def send(path):
        return await portal.post(path, json={**requests[path], "user_id": "ann"}, headers={"Idempotency-Key": path})

    for path in requests:
        ok(await send(path))
    ok(await portal.post("/v1/memory/erase", json={"containing": "zq48217", "user_id": "ann"}, headers=KEY))
    for path, status in (("/v1/memory/facts", 409), ("/v1/chat", 410), ("/v1/chat", 410)):
        assert "erased" in error_of(await send(path), status)
    assert await workspace.places_holding("zq48217", api.services.database) == []
