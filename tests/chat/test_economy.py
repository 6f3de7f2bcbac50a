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
