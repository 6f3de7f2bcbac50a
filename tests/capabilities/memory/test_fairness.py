"""Work is counted here, and timed in benchmarks/fairness.py."""

import asyncio
from itertools import islice, product

import pytest
import sqlalchemy as sa

from mishu.capabilities.memory import NewMessage, NewMessages
from mishu.capabilities.memory.ledger import SLICE
from mishu.capabilities.memory.types import Fact
from mishu.models import Embedder
from mishu.store.tables import facts
from tests.capabilities.memory.test_facts import held, prompt_for
from tests.capabilities.memory.test_memory import said, texts
from tests.support.serving import until


def likings(count):
    words = ["".join(letters) for letters in product("bdfgkm", "aiou", "lrp")]
    return [f"I like {one} {other}z." for one, other in islice(product(words, words), count)]


@pytest.fixture
def facts_read(monkeypatch):
    read, validate = [], Fact.model_validate
    monkeypatch.setattr(Fact, "model_validate", lambda fields: read.append(1) or validate(fields))
    return read


async def test_one_more_fact_or_turn_reads_few_of_those_that_a_person_has(app, facts_read):
    ann = app.user("ann")
    await ann.memory.add("s1", list(map(said, likings(150))))
    assert len(facts_read) < 150 * 10
    await ann.chat("What do I like?", session_id="s2")
    facts_read.clear()
    await ann.chat("I hate bal dalz.", session_id="s2")
    await ann.memory.delete((await ann.memory.add_fact("I like rain.", key="weather")).id)
    assert "I like bal dalz." not in await prompt_for(ann, "order lunch")
    assert len(facts_read) < 100


async def test_many_facts_are_stored_in_turns_and_all_before_the_answer(app, services):
    ann, sizes = app.user("ann"), [0]

    @sa.event.listens_for(services.database.engine, "before_cursor_execute")
    def count(connection, cursor, statement, *_):
        sizes[-1] += statement.startswith("INSERT INTO facts ")

    sa.event.listen(services.database.engine, "commit", lambda _: sizes.append(0))
    told = likings(150)
    await ann.memory.add("s1", [said(" ".join(told[:70])), *map(said, told[70:100])], wait=False)
    await ann.memory.load({"MEMORY.md": "\n".join(f"- {one}" for one in told[100:])})
    assert (await held(ann), await texts(ann, told[99], k=1)) == (told, [told[99]])
    assert max(sizes) <= SLICE


async def test_many_messages_are_stored_in_a_few_statements(app, services):
    transcript, statements = services.memory.transcript, []
    drafts = await transcript.draft(NewMessages(session_id="s1", messages=list(map(said, likings(100)))).messages)
    ann = await app.user("ann").memory._who()

    def store(connection):
        def note(*arguments):
            statements.append(arguments[2])

        sa.event.listen(connection, "before_cursor_execute", note)
        transcript.store(connection, ann, "s1", drafts)
        sa.event.remove(connection, "before_cursor_execute", note)

    await services.database.write(store)
    assert 0 < len(statements) < 30


async def interrupted(services, principal, messages):
    """What a kill leaves if it comes just after the messages were stored."""
    transcript = services.memory.transcript
    drafts = await transcript.draft(NewMessages(session_id="s1", messages=messages).messages)
    await services.database.write(lambda connection: transcript.store(connection, principal, "s1", drafts))


async def test_facts_that_a_kill_left_waiting_are_stored_once(app, services, workspace):
    told, principal = likings(70), await app.user("ann").memory._who()
    await interrupted(services, principal, [said(" ".join(told[:50])), *map(said, told[50:])])
    async with workspace.open() as other:
        await asyncio.gather(services.memory.next_round(), other.user("ann").memory.add("s2", [said("Tea is at four")]))

    async def finished():
        return await held(app.user("ann")) == told

    await until(finished)


async def test_a_waiting_message_brings_back_nothing_that_was_erased(app, services, workspace):
    ann = app.user("ann")
    await interrupted(services, await ann.memory._who(), list(map(said, ["I like zq7.", *likings(40), "I like zq7!"])))
    await services.memory.transcript.rule_queue.next_due()
    [first] = await services.database.read(
        lambda c: c.scalars(sa.select(facts.c.id).where(facts.c.text == "I like zq7.")).all()
    )
    await texts(ann, "zq7")
    await ann.memory.erase(id=first)
    await services.memory.next_round()
    assert (await held(ann), await texts(ann, "zq7")) == (likings(40), [])
    assert await workspace.places_holding("zq7", services.database) == []


async def test_a_long_message_is_found_at_once_and_embedded_a_little_at_a_time(plain_workspace, model, monkeypatch):
    sizes, passages = [], Embedder.passages
    monkeypatch.setattr(Embedder, "passages", lambda self, of: sizes.append(len("".join(of))) or passages(self, of))
    plain_workspace.configure(embedder=model.embedder())
    async with plain_workspace.open() as app:
        services, text = app._services, "The river runs past the old mill. " * 1500 + "The code is zq7."
        drafts = await services.memory.transcript.draft([NewMessage(role="user", content=text)], with_vectors=True)
        assert 0 < sum(sizes) < 5000
        ann = await app.user("ann").memory._who()
        [stored] = await services.database.write(lambda c: services.memory.transcript.store(c, ann, "s1", drafts))
        assert await services.index.waiting([stored.source])
        services.index._embedder.is_local = True
        assert "zq7" in (await texts(app.user("ann"), "zq7"))[0]
        async with services.index._backfill._turn:  # as while a batch is being embedded
            fact = await asyncio.wait_for(app.user("bob").memory.add_fact("I like tea."), 60)
            assert not await services.index.waiting([fact.id])
        await services.index.embed_now(None)
        assert not await services.index.waiting([stored.source]) and max(sizes) < 8000
