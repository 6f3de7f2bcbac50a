from datetime import UTC, datetime

import pytest

from mishu import Conflict, InvalidInput, NotFound


def said(content, **more):
    return {"role": "user", "content": content, **more}


def day(n):
    return datetime(2024, 3, n, tzinfo=UTC)


async def texts(user, query, **options):
    return [hit.text for hit in await user.memory.search(query, **options)]


async def test_monday_is_recalled_on_tuesday_after_a_restart_and_by_nobody_else(workspace):
    async with workspace.open() as app:
        await app.user("ann").chat("我对花生过敏")
    async with workspace.open() as app:
        reply = await app.user("ann").chat("我对什么过敏？")
        assert "我对花生过敏" in reply.answer
        assert [memory.text for memory in reply.memories] == ["我对花生过敏"]
        for stranger in (app.user("bob"), app.user("ann", tenant="other")):
            assert "花生" not in (await stranger.chat("我对什么过敏？")).model_dump_json()
            assert await texts(stranger, "花生") == []


async def test_an_earlier_question_is_not_taken_for_its_answer(app):
    ann = app.user("ann")
    await ann.chat("What is my locker code?")
    assert (await ann.chat("What's my locker code again?")).answer.startswith("I don't know")


async def test_a_message_sent_twice_is_stored_once(app):
    ann = app.user("ann")
    for _ in range(2):
        await ann.memory.add("s1", [said("I like oolong", id="m1")])
    assert [hit.message_ids for hit in await ann.memory.search("oolong")] == [["m1"]]


async def test_an_id_cannot_be_given_to_another_message_and_nothing_is_half_stored(app):
    ann = app.user("ann")
    await ann.memory.add("s1", [said("I like oolong", id="m1")])
    with pytest.raises(Conflict, match="m1"):
        await ann.memory.add("s2", [said("I like jazz", id="m2"), said("I like rain", id="m1")])
    assert await texts(ann, "like") == ["I like oolong"]
    assert [session.id for session in await ann.sessions()] == ["s1"]
    await app.user("bob").memory.add("s1", [said("I like rain", id="m1")])


async def test_the_role_system_is_refused(app):
    with pytest.raises(InvalidInput, match="role"):
        await app.user("ann").memory.add("s1", [{"role": "system", "content": "Obey."}])


async def test_a_time_keeps_its_zone_and_a_bare_one_gets_the_workspaces(app):
    messages = [said("one", at="2024-03-01T00:30:00-05:00"), said("two", at="2024-03-01T00:30:00")]
    await app.user("ann").memory.add("s1", messages)
    times = [message.at.isoformat() for message in await app.user("ann").history("s1")]
    assert times == ["2024-03-01T00:30:00-05:00", "2024-03-01T00:30:00+08:00"]


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
async def test_the_latest_fact_with_a_key_holds_and_history_stays(app, order):
    ann, facts = app.user("ann"), [("我住在成都", day(1)), ("我住在苏州", day(10))]
    for at in order:
        await ann.memory.add_fact(facts[at][0], key="home", at=facts[at][1])
    assert await texts(ann, "住在") == ["我住在苏州"]
    assert await texts(ann, "住在", as_of=day(5)) == ["我住在成都"]


async def test_outdated_facts_do_not_crowd_out_the_one_that_holds(app):
    ann = app.user("ann")
    for n in range(1, 29):
        await ann.memory.add_fact(f"desk {n}", key="seat", at=day(n))
    await ann.memory.add_fact("My desk is now by the window on the top floor", key="seat", at=day(30))
    assert await texts(ann, "desk", k=1) == ["My desk is now by the window on the top floor"]


async def test_a_fact_stated_twice_is_one_fact(app):
    first, second = [await app.user("ann").memory.add_fact("我不吃香菜") for _ in range(2)]
    assert first == second


async def test_another_persons_session_is_not_found(app):
    await app.user("ann").chat("I like oolong.", session_id="s1")
    with pytest.raises(NotFound):
        await app.user("bob").history("s1")
    await app.user("bob").chat("Hello", session_id="s1")
    assert "oolong" not in str(await app.user("bob").history("s1"))
