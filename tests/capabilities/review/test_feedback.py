import pytest

from mishu import SettingsError
from mishu.workspace import all_configurations, configuration_diff
from tests.support.serving import error_of, ok

QUESTION = "What is the hotel limit for Lin Xiao, 13812345678?"


async def test_a_correction_reaches_the_asker_and_becomes_a_curated_answer_a_test_and_training_data(
    llm, api, services, workspace
):
    ann, bob, root = await api.user("ann"), await api.user("bob"), await api.user("root", "admin")
    ok(await root.put("/v1/users/lin", json={"attributes": {"name": "Lin Xiao"}}))
    ok(
        await root.post(
            "/v1/knowledge/hr/documents", json={"documents": [{"name": "a", "text": "The hotel limit is 450 yuan."}]}
        )
    )
    llm.says("The hotel limit is 450 yuan [1].")
    response = await ann.post("/v1/chat", json={"content": QUESTION, "session_id": "s1"})
    assert ok(response)["data"]["trace_id"] == response.headers["X-Trace-Id"]
    path = f"/v1/runs/{ok(response)['data']['run_id']}/feedback"
    error_of(await root.post(path, json={"rating": "up"}), 404)
    ok(await ann.post(path, json={"rating": "up"}))
    assert ok(await root.get("/v1/reviews"))["reviews"] == []
    ok(await ann.post(path, json={"rating": "down", "correction": "It is 500 now."}))
    [waiting] = ok(await root.get("/v1/reviews"))["reviews"]
    verdict = {"answer": {"approved": True, "comment": "It is 520 yuan."}, "curate": "hr", "test_case": True}
    error_of(await bob.post(f"/v1/reviews/{waiting['id']}", json=verdict), 404)
    assert ok(await root.post(f"/v1/reviews/{waiting['id']}", json=verdict))["status"] == "done"
    assert "520" in ok(await ann.get("/v1/sessions/s1/messages"))["messages"][-1]["content"]
    assert ok(await bob.post("/v1/chat", json={"content": QUESTION}))["data"]["answer"] == "It is 520 yuan."
    assert "520" in next(workspace.path.glob("evals/reviewed/*.yaml")).read_text()
    [example] = [one async for one in services.feedback.training_examples("default", "preference")]
    said = [example[part][0]["content"] for part in ("prompt", "chosen", "rejected")]
    assert said == ["What is the hotel limit for [name], [phone]?", "It is 520 yuan.", "The hotel limit is 450 yuan."]
    ok(await ann.delete("/v1/sessions/s1"))
    assert [one async for one in services.feedback.training_examples("default", "chat")] == []


async def test_each_run_records_its_prompts_and_an_old_version_can_be_pinned(plain_workspace, model):
    async def version():
        async with plain_workspace.open() as app:
            return (await app.user("ann").runs.get((await app.user("ann").chat("hello")).run_id)).configuration

    plain_workspace.configure(llm=model.settings)
    first = await version()
    plain_workspace.write("prompts/en.yaml", "persona: You are a pirate.")
    plain_workspace.configure(llm={**model.settings, "model": "newer"})
    second = await version()
    plain_workspace.configure(configuration=first)
    assert await version() == first != second
    assert [(body["model"], "pirate" in str(body)) for body in model.requests] == [
        ("scripted", False),
        ("newer", True),
        ("scripted", False),
    ]
    async with plain_workspace.open() as app:
        assert [one.runs for one in await all_configurations(app._services.database)] == [2, 1]
        assert "pirate" in await configuration_diff(app._services.database, first, second)
    plain_workspace.configure(configuration="v0")
    with pytest.raises(SettingsError, match="v0"):
        await version()


async def test_an_answer_from_a_restricted_document_is_curated_only_for_named_roles(api):
    hana, root = await api.user("hana", "hr"), await api.user("root", "admin")
    document = {"name": "a", "text": "The hotel limit is 450 yuan.", "roles": ["hr"]}
    ok(await root.post("/v1/knowledge/hr/documents", json={"documents": [document]}))
    run = ok(await hana.post("/v1/chat", json={"content": "What is the hotel limit?"}))["data"]["run_id"]
    ok(await hana.post(f"/v1/runs/{run}/feedback", json={"rating": "down", "review": True}))
    path = f"/v1/reviews/{ok(await root.get('/v1/reviews'))['reviews'][0]['id']}"
    assert "roles" in error_of(await root.post(path, json={"answer": True, "curate": "hr"}), 422)
    ok(await root.post(path, json={"answer": True, "curate": "hr", "roles": ["hr"]}))
