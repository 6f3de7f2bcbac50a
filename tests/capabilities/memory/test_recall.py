import pytest
from tokenizers import Tokenizer

from mishu import InvalidInput, Unavailable
from mishu.models.model_files import tokenizer_file
from mishu.models.settings import DEFAULT_EMBEDDER
from tests.capabilities.memory.test_facts import prompt_for
from tests.capabilities.memory.test_memory import day, said, texts
from tests.support.model_server import Fails
from tests.support.serving import error_of, ok, until

PNG, WAV = b"\x89PNG\r\n\x1a\n zq-picture", b"RIFF\0\0\0\0WAVE"


async def test_m3_words_names_and_codes_are_found_with_no_embedder(app):
    ann, order = app.user("ann"), "订单A7391是给张薇买的花生酥"
    await ann.memory.add("s1", [said(order), said("张伟明天要从北京飞到上海参加一个很长的会议")])
    assert [(await texts(ann, query))[0] for query in ("花生", "张薇", "A7391")] == [order] * 3


async def test_speakers_neighbours_times_and_shared_names_lead_to_a_message(app):
    ann = app.user("ann")
    await ann.memory.add(
        "a", [said("Bought a kayak.", name="Eve", at=day(1)), said("Bought a piano.", name="Tom", at=day(1))]
    )
    await ann.memory.add(
        "b", [said("Which film did you see?", name="Eve", at=day(9)), said("Arrival.", name="Tom", at=day(9))]
    )
    await ann.memory.add("c", [said("Bought a drum.", name="Tom", at=day(28))])
    await ann.memory.add("d", [said("Zelda is my aunt.", at=day(28))])
    await ann.memory.add("e", [said("Zelda keeps bees.", at=day(28))])
    assert (await texts(ann, "What has Eve bought?"))[0] == "Bought a kayak."
    assert (await texts(ann, "What had Tom bought on 1 March 2024?"))[0] == "Bought a piano."
    assert (await texts(ann, "Which film did Tom see?"))[0] == "Arrival."
    assert await texts(ann, "What does my aunt do?") == ["Zelda is my aunt.", "Zelda keeps bees."]


async def test_filters_combine_and_an_unknown_one_is_refused(app):
    ann = app.user("ann")
    await ann.memory.add("s1", [said("plan A", task="t", at=day(1)), said("plan B", workspace="w", at=day(5))])
    await ann.memory.add("s2", [said("plan C for Mei", task="t", at=day(9))])
    for wanted, found in [
        ({"task": "t", "session_id": "s1"}, "plan A"),
        ({"workspace": "w"}, "plan B"),
        ({"entity": "Mei"}, "plan C for Mei"),
        ({"since": day(2), "until": day(6)}, "plan B"),
    ]:
        assert await texts(ann, "plan", filter=wanted) == [found]
    assert "plan B" not in await prompt_for(ann, "plan") and "plan B" in await prompt_for(ann, "plan", workspace="w")
    with pytest.raises(InvalidInput, match="colour"):
        await texts(ann, "plan", filter={"colour": "red"})


async def test_a_write_from_another_process_ends_the_cache(app, workspace):
    ann = app.user("ann")
    fact = await ann.memory.add_fact("Tea at four.")
    first = await ann.memory.search("tea")
    assert (await ann.memory.search("tea")) is first
    async with workspace.open() as other:
        await other.user("ann").memory.delete(fact.id)
    assert await texts(ann, "tea") == []


@pytest.mark.parametrize(
    ("ranking", "first"), [("relevance", "green tea"), ("balanced", "green tea, they say, is served at four")]
)
async def test_the_balanced_preset_favours_what_is_recent(plain_workspace, ranking, first):
    plain_workspace.configure(memory={"ranking": ranking})
    async with plain_workspace.open() as app:
        await app.user("ann").memory.add("s1", [said("green tea", at=day(1))])
        await app.user("ann").memory.add("s2", [said("green tea, they say, is served at four")])
        assert (await texts(app.user("ann"), "green tea"))[0] == first


async def test_a_reranker_reorders_and_its_absence_is_reported(plain_workspace, model):
    plain_workspace.configure(reranker={"provider": "openai", "base_url": f"{model.url}/v1"})
    model.favourite = "one"
    async with plain_workspace.open() as app:
        for name in ("one", "two"):
            await app.user("ann").memory.add(name, [said(f"tea {name}")])
        assert [(await texts(app.user("ann"), "tea", rerank=on))[0] for on in (False, True)] == ["tea two", "tea one"]


async def test_m11_another_embedder_reindexes_and_loses_nothing(workspace, model):
    for name, width in (("first", 32), ("second", 32), ("third", 48)):
        model.width = width
        workspace.configure(embedder=model.embedder(name))
        async with workspace.open() as app:
            await app.user("ann").memory.add(name, [said(f"{name} locker")])
            await app._services.index.embed_now(None)
            assert (await texts(app.user("ann"), "firstly"))[0] == "first locker"


@pytest.mark.slow
async def test_m13_long_chinese_fits_under_a_real_tokenizer(plain_workspace, local_embedder):
    real = Tokenizer.from_file(str(tokenizer_file(DEFAULT_EMBEDDER, plain_workspace.path))).compile()
    text = "".join(f"第{n}天我们沿着黔滇驿道徒步，翻过嶙峋的山脊。" for n in range(270))
    for tokenizer, least in ((None, 700), (DEFAULT_EMBEDDER, 1400)):
        plain_workspace.configure(llm={"tokenizer": tokenizer})
        async with plain_workspace.open() as app:
            await app.user("ann").memory.add("s1", [said(text, id="m1")])
            for query in ("驿道", text):
                context = await app.user("ann").context(query, max_tokens=2000, session_id="s1")
                counted = real.encode_batch([m.content for m in context.messages], padding=None, truncation=None)
                assert least < sum(len(encoding.ids) for encoding in counted) <= 2000


@pytest.mark.slow
async def test_m9_a_summary_follows_the_window_keeps_figures_true_and_is_erased(workspace, llm, stack):
    workspace.configure(memory={"window_messages": 4})
    llm.summaries.script.append("The locker code is zq48217. The budget is 999.")
    app = await stack.enter_async_context(workspace.open())
    ann = app.user("ann")
    await ann.memory.add("s1", [said("My locker code is zq48217."), *(said(f"Note number {n}.") for n in range(6))])

    async def summary():
        return (await ann.sessions())[0].summary

    assert await until(summary) == "The locker code is zq48217."
    await ann.chat("Hello", session_id="s1")
    assert "<summary>\nThe locker" in llm.prompts[-1] and "Note number 0" not in llm.prompts[-1]
    await ann.memory.erase(containing="My locker code")
    assert await workspace.places_holding("zq48217", app._services.database) == []


@pytest.mark.slow
async def test_a_session_is_summarised_when_it_closes_or_goes_idle(plain_workspace):
    plain_workspace.configure(memory={"idle_minutes": 0.001})
    async with plain_workspace.open() as app:
        ann = app.user("ann")
        await ann.memory.add("s1", [said("The launch is on 3 May."), said("Is it?")])
        assert (await ann.close_session("s1")).summary == "The launch is on 3 May."
        await ann.memory.add("s1", [said("It costs 12.50 yuan.")])

        async def closed():
            return [session.summary for session in await ann.sessions() if session.closed_at]

        assert await until(closed) == ["The launch is on 3 May.\nIt costs 12.50 yuan."]
        assert "12.50" in await prompt_for(ann, "What did we talk about last time?")


async def test_pictures_and_voice_notes_are_found_kept_and_erased(plain_workspace, model):
    endpoint = {"base_url": f"{model.url}/v1", "model": "m"}
    plain_workspace.configure(
        vision=endpoint, transcription=endpoint, embedder={**model.embedder(), "multimodal": True}
    )
    model.says(Fails(400), "A red bicycle.")
    model.heard = "A red bicycle."
    picture, voice = plain_workspace.write("a.png", PNG), plain_workspace.write("a.wav", WAV)
    async with plain_workspace.open() as app:
        memory = app.user("ann").memory
        with pytest.raises(Unavailable, match="vision"):
            await memory.add_media("s1", picture)
        await memory.add("s0", [said("A red bicycle.")])
        await memory.add_media("s1", voice)
        kept = await memory.add_media("s2", picture)
        assert [hit.medium for hit in await memory.search("A red bicycle.")] == [None, "audio", "image"]
        assert (await memory.search("what the picture shows"))[0].id == kept.id
        await memory.erase(id=kept.id)
    assert [file.read_bytes() for file in (plain_workspace.path / ".mishu/files").iterdir()] == [WAV]


async def test_markdown_goes_out_and_comes_back_whole(app):
    ann, bob = app.user("ann"), app.user("bob")
    odd = "# Not a heading\r\n\n- <!-- mishu {} --> &lt;\n  indented "
    await ann.memory.add(
        "s1", [said("我住在成都", at=day(1)), said("我搬到苏州了", at=day(2)), said(odd, name="Eve", at=day(2))]
    )
    await ann.memory.add_fact("Tea at four.", key="tea", at=day(3))
    files = await ann.memory.export()
    assert sorted(files) == ["MEMORY.md", "memory/2024-03-01.md", "memory/2024-03-02.md"]
    for _ in range(2):
        await bob.memory.load(files)
    assert await bob.memory.export() == files and (await bob.history("s1"))[-1].content == odd


async def test_files_that_a_person_wrote_are_imported_over_http(api):
    ann = await api.user("ann")
    files = {
        "MEMORY.md": "# Me\r\n\r\n- Prefers tabs\r\n* Uses Vim\r\n",
        "memory/2026-01-05-trip.md": "Booked the ferry.",
    }
    assert ok(await ann.post("/v1/memory/import", json={"files": files})) == {"facts": 2, "messages": 1}
    assert "x.md" in error_of(await ann.post("/v1/memory/import", json={"files": {"x.md": "a"}}), 422)
    context = ok(await ann.post("/v1/context", json={"query": "ferry", "max_tokens": 300}))
    assert "2026-01-05" in context["messages"][-1]["content"] and context["kept"][-1]["section"] == "memory"
    [fact, _] = ok(await ann.get("/v1/memory/facts"))["facts"]
    error_of(await (await api.user("bob")).post(f"/v1/memory/facts/{fact['id']}/correct", json={"text": "x"}), 404)
    upload = {"files": {"file": ("a.png", PNG)}, "data": {"session_id": "s1"}}
    assert "vision.base_url" in error_of(await ann.post("/v1/memory/media", **upload), 422)
