import pytest
from langgraph.graph import START, StateGraph

from mishu import InvalidInput


async def test_a_store_keeps_the_latest_value_for_its_person_alone(app):
    store = app.user("ann").memory.store()
    for key, value in (
        ("drink", {"text": "zqcoffee"}),
        ("drink", {"text": "oolong tea", "cups": 2}),
        ("seat", {"text": "window"}),
    ):
        await store.aput(("likes", "ann"), key, value)
    await store.aput(("other",), "seat", {"text": "window"})
    assert (await store.aget(("likes", "ann"), "drink")).value == {"text": "oolong tea", "cups": 2}
    assert [item.key for item in await store.asearch(("likes",), query="tea")] == ["drink", "seat"]
    assert [item.key for item in await store.asearch((), filter={"cups": {"$gt": 1}})] == ["drink"]
    assert await store.alist_namespaces(max_depth=1) == [("likes",), ("other",)]
    assert await app.user("bob").memory.store().asearch(()) == []
    await store.adelete(("likes", "ann"), "drink")
    assert await store.aget(("likes", "ann"), "drink") is None
    await store.aput(("likes", "ann"), "drink", {"text": "zqcoffee"})
    again = await store.aget(("likes", "ann"), "drink")
    assert again.value == {"text": "zqcoffee"} and again.created_at < again.updated_at


async def test_a_plain_node_can_use_it(app):
    def note(state, *, store):
        store.put(("notes",), "last", state)
        return store.get(("notes",), "last").value

    store = app.user("ann").memory.store()
    graph = StateGraph(dict).add_node(note).add_edge(START, "note").compile(store=store)
    assert await graph.ainvoke({"text": "I prefer tabs"}) == {"text": "I prefer tabs"}
    assert "tabs" in (await app.user("ann").memory.search("tabs"))[0].text
    with pytest.raises(InvalidInput, match="aget"):
        store.get(("notes",), "last")
