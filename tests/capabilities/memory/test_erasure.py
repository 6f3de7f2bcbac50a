import asyncio
import threading

import pytest

from mishu import InvalidInput
from tests.support.model_server import Says
from tests.support.serving import until

SECRET = "My locker code is zq48217."


@pytest.mark.parametrize("how", ["id", "session_id", "containing", "all"])
async def test_m9_what_is_erased_is_in_no_file_table_or_later_prompt(app, llm, workspace, services, how):
    ann = app.user("ann")
    llm.says("Noted: zq48217.", "It is zq48217 [1].", "ZQ48217, in capitals: zq48217")
    await ann.chat(SECRET, session_id="monday")
    await ann.chat("What is my locker code?", session_id="tuesday")
    await ann.chat("Rewrite that in capitals", session_id="tuesday")
    assert await workspace.places_holding("zq48217", services.database)

    first = (await ann.history("monday"))[0].id
    await ann.memory.erase(**{how: {"id": first, "session_id": "monday", "containing": "ZQ48217", "all": True}[how]})

    assert await workspace.places_holding("zq48217", services.database) == []
    llm.requests.clear()
    await ann.chat("Draft a note with my locker code", session_id="tuesday")
    assert "zq48217" not in llm.prompts[0].lower()


async def test_m10_erasing_a_session_leaves_the_rest(app, llm):
    ann, bob = app.user("ann"), app.user("bob")
    await ann.chat(SECRET, session_id="s1")
    await ann.chat("I like oolong.", session_id="s2")
    await bob.chat(SECRET, session_id="s1")
    others = await ann.history("s2"), await bob.history("s1")
    erased = await ann.memory.erase(session_id="s1")
    assert (len(erased.messages), erased.sessions) == (2, ["s1"])
    assert (await ann.history("s2"), await bob.history("s1")) == others
    assert (len(await ann.memory.search("locker")), len(await bob.memory.search("locker"))) == (0, 1)


async def test_a_turn_that_is_being_written_cannot_store_what_is_erased(app, llm, workspace, services):
    ann, gate = app.user("ann"), threading.Event()
    await ann.memory.add_fact(SECRET)
    llm.says(Says([gate, "It is zq48217 [1]."]))
    turn = asyncio.create_task(ann.chat("What is my locker code?"))
    await until(lambda: llm.requests)
    await ann.memory.erase(containing="zq48217")
    gate.set()
    assert "zq48217" not in (await turn).answer
    await until(lambda: not services.runtime._held)
    assert await workspace.places_holding("zq48217", services.database) == []


async def test_wildcards_are_only_text(app):
    ann = app.user("ann")
    await ann.chat("I like oolong.")
    erased = await ann.memory.erase(containing="%")
    assert (erased.messages, erased.runs) == ([], 0)


@pytest.mark.parametrize("what", [{}, {"containing": " "}, {"all": True, "id": "x"}])
async def test_an_erasure_must_name_one_thing(app, what):
    with pytest.raises(InvalidInput):
        await app.user("ann").memory.erase(**what)


async def test_a_reply_that_only_shares_a_small_figure_stays(app, llm):
    ann = app.user("ann")
    llm.says("Noted.", "Here are 10 lines.")
    await ann.chat("My desk is on floor 10.", session_id="s1")
    await ann.chat("Write a poem", session_id="s1")
    await ann.memory.erase(containing="desk")
    assert [message.content for message in await ann.history("s1")] == ["Write a poem", "Here are 10 lines."]
