import pytest

from tests.support.model_server import Fails
from tests.support.serving import ok

SECRET = "Remember that my locker code is zq48217."


async def held(person):
    return [fact.text for fact in await person.memory.facts()]


@pytest.mark.parametrize(
    ("told", "order", "yes"),
    [
        ("I have a question about my pension.", "Forget my question", "yes"),
        ("我的密码写在蓝色本子上", "忘记我的密码", "确认"),
        ("I like oolong.", "Please delete oolong from your memory.", "confirm"),
    ],
)
async def test_an_order_to_forget_shows_what_would_go_and_waits_for_a_yes(app, told, order, yes):
    ann = app.user("ann")
    await ann.chat(told, session_id="old")
    await ann.chat("I live in Suzhou.", session_id="other")

    shown = await ann.chat(order, session_id="s1")
    assert told in shown.answer and "Suzhou" not in shown.answer and shown.pause.kind == "approval"
    assert (await ann.history("old"))[0].content == told

    await ann.chat(yes, session_id="s1")
    assert {session.id for session in await ann.sessions()} == {"other", "s1"}
    assert told not in str(await ann.history("s1")) and await held(ann) == ["I live in Suzhou."]


@pytest.mark.parametrize("answers", [["cancel", "yes"], ["What is the hotel limit?", "OK"], ["算了"]])
async def test_anything_but_a_yes_to_what_was_shown_erases_nothing(app, answers):
    ann = app.user("ann")
    await ann.chat(SECRET, session_id="old")
    await ann.chat("Forget my locker code", session_id="s1")
    for answer in answers:
        await ann.chat(answer, session_id="s1")
    assert "zq48217" in str(await held(ann))


async def test_the_order_and_what_it_showed_go_too_and_a_second_yes_gives_the_same_reply(app, workspace, services):
    ann = app.user("ann")
    await ann.chat(SECRET, session_id="s1")
    shown = await ann.chat("Forget my locker code zq48217", session_id="s1")

    replies = [await ann.chat(action="confirm", pause_id=shown.pause.id, session_id="s1") for _ in range(2)]

    assert replies[0].answer == replies[1].answer == "Done. Memories erased: 2."
    assert await workspace.places_holding("zq48217", services.database) == []


async def test_a_yes_takes_only_what_was_shown(app):
    ann = app.user("ann")
    await ann.chat("I like oolong.", session_id="old")
    await ann.chat("Forget that I like oolong", session_id="s1")
    await ann.memory.add_fact("Buy oolong, which I like, for the party")
    await ann.chat("yes", session_id="s1")
    assert await held(ann) == ["Buy oolong, which I like, for the party"]


@pytest.mark.parametrize("order", ["Forget everything", "Yes, erase all my memories", "确认清空我的记忆"])
@pytest.mark.parametrize("yes", ["confirm", "Yes, erase all my memories"])
async def test_erasing_everything_is_shown_first_however_it_is_worded(app, workspace, services, order, yes):
    ann = app.user("ann")
    await ann.chat(SECRET, session_id="s1")
    assert (await ann.chat(order, session_id="s1")).pause and await held(ann)

    done = await ann.chat(yes, session_id="s1")

    assert not done.pause and done.answer.startswith(("Done.", "好的"))
    assert await workspace.places_holding("zq48217", services.database) == []


async def test_the_words_for_erasing_everything_are_no_yes_to_something_else(app):
    ann = app.user("ann")
    await ann.chat(SECRET, session_id="old")
    await ann.chat("Forget my locker code", session_id="s1")
    assert (await ann.chat("Yes, erase all my memories", session_id="s1")).pause.question["erase"]["all"]
    assert await held(ann)


async def test_someone_who_forgot_their_password_gets_the_guide(app):
    await app.user("root", roles=["admin"]).knowledge.add_text("it", "guide.md", "忘记我的密码时，请拨打 8800 重置。")
    assert "8800" in (await app.user("ann").chat("忘记我的密码")).answer


async def test_a_proposal_that_was_cancelled_or_has_lapsed_cannot_be_confirmed(api):
    ann = await api.user("ann")

    async def say(content):
        return ok(await ann.post("/v1/chat", json={"content": content, "session_id": "s1"}))["data"]

    await say(SECRET)
    shown = await say("Forget my locker code")
    assert ok(await ann.get(f"/v1/runs/{shown['agent_run_id']}"))["deadline"]
    ok(await ann.post(f"/v1/runs/{shown['agent_run_id']}/cancel"))

    assert "lapsed" in (await say("yes"))["answer"]
    assert ok(await ann.get("/v1/memory/facts"))["facts"]


async def test_plain_orders_to_erase_show_what_they_name_or_say_how_to_name_it(plain_workspace):
    async with plain_workspace.open() as app:
        ann = app.user("ann")
        await ann.chat("I live in Suzhou and I am allergic to peanuts.")
        await ann.chat("我对海鲜过敏")
        for order in (
            "Delete everything you know about me",
            "Delete my memories",
            "删除关于我的所有记忆",
            "清空我的记忆",
        ):
            assert (await ann.chat(order)).pause.question["erase"]["all"], order
        for order, fact in [
            ("Erase my address", "I live in Suzhou"),
            ("Please forget where I live", "I live in Suzhou"),
            ("把我的住址删掉", "I live in Suzhou"),
            ("把过敏那条忘掉", "我对海鲜过敏"),
        ]:
            assert [one.text for one in (await ann.chat(order)).memories if one.id.startswith("fact_")] == [fact], order
        assert "Name it with words" in (await ann.chat("Erase my phone number")).answer
        assert (await ann.chat("Delete my leave request")).answer.startswith("I can't")
        assert len(await held(ann)) == 3


async def test_rules_read_the_order_while_the_model_is_down(app, llm):
    llm.otherwise = Fails(400)
    ann = app.user("ann")
    await ann.chat(SECRET)
    assert (await ann.chat("Erase my locker code", session_id="s1")).pause
    await ann.chat("confirm", session_id="s1")
    assert await held(ann) == []
