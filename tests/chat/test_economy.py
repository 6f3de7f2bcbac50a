import sqlalchemy as sa

from mishu.models import Embedder


async def test_a_turn_embeds_its_message_once_and_the_next_turn_keeps_nothing_of_it(workspace, model, monkeypatch):
    workspace.configure(embedder=model.embedder())
    workspace.write("knowledge/hr/leave.md", "Annual leave is ten days.")
    embedded, encode = [], Embedder._unit_vectors
    monkeypatch.setattr(Embedder, "_unit_vectors", lambda *given: embedded.extend(given[-1]) or encode(*given))
    async with workspace.open() as app:
        ann, question = app.user("ann"), "How long is annual leave?"
        await ann.memory.add("s", [{"role": "user", "content": "I take my leave in May."}], wait=True)
        for count in (1, 2):
            assert (await ann.chat(question)).sources == ["leave.md"]
            assert embedded.count(question) == count


async def test_a_turn_reads_no_fact_again_until_one_has_changed(app, services, llm):
    ann, statements = app.user("ann"), []
    fact = await ann.memory.add_fact("Ann's desk is on floor 3.", key="desk")
    await ann.chat("Hello there")
    sa.event.listen(services.database.engine, "before_cursor_execute", lambda *given: statements.append(given[2]))

    await ann.chat("The weather is fine today.")
    assert "floor 3" in llm.prompts[-1] and not any(one.startswith("SELECT facts.id") for one in statements)

    await ann.memory.delete(fact.id)
    await ann.chat("The weather is still fine.")
    assert "floor 3" not in llm.prompts[-1] and any(one.startswith("SELECT facts.id") for one in statements)


async def test_the_prompt_gives_advice_only_on_tools_that_are_offered(office):
    for kind, is_told in ((None, True), ("rag_qa", False)):
        await office.say("What is the hotel limit?", "It is 450 yuan [1].", business_type=kind)
        prompt = office.model.prompts[-1]
        assert ("form's tool" in prompt, "tables of the queries" in prompt) == (is_told, is_told)
        assert "with knowledge_read" in prompt
