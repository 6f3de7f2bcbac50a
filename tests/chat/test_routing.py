import pytest

from mishu import SettingsError
from mishu.workspace import create_demo, open_services
from tests.support.serving import ok, serving

FORM = "title: {}\nexamples: {}\nroles: {}\nfields: {{days: {{type: number}}}}\nsubmit: {{tool: calculate}}"


@pytest.mark.slow
async def test_the_demo_moves_through_a_policy_data_a_form_and_a_preference(local_embedder, plain_workspace):
    (plain_workspace.path / "mishu.yaml").unlink()
    create_demo(plain_workspace.path)
    async with plain_workspace.open() as app:
        me = app.user("M1001", roles=["employee", "manager"])

        async def say(text, session="s1"):
            return await me.chat(text, session_id=session)

        await say("我喜欢靠窗的座位。", "s0")
        assert "5 天" in (await say("年假可以结转吗？")).answer
        assert (await say("2025年12月北京地区各支行的个人房贷发放额（≥50万）总和")).chart
        assert (await say("我想请三天假")).missing_params == ["start_time", "location"]
        assert (await say("连续病假超过两天要提供医院证明吗？")).citations
        assert (await say("下周一上午九点开始，去西安")).form_data["days_left"] == 10
        assert (await say("确认")).receipt == {"number": "LEAVE-0001"}
        assert "靠窗" in (await say("我喜欢什么样的座位？")).answer
        await say("记住我的工位在朝阳支行三楼", "s0")
        assert "三楼" in (await say("我的工位在哪？", "s2")).answer
        assert (
            (await say("怎么请假？")).business_type
            == (await say("How do I claim expenses?")).business_type
            == "rag_answer"
        )
        claim = await say("帮我报销昨天的打车费86元")
        assert (claim.process_id, claim.form_data["amount"]) == ("expense", 86)
        await say("取消")
        await say("I'd like 8 days of annual leave from next Monday, in Lhasa")
        assert "Only 7 days" in (await say("confirm")).answer


async def test_a_person_is_routed_only_to_what_they_may_use(workspace, stack):
    workspace.write("processes/hire.yaml", FORM.format("Hiring", ["open a new position"], ["boss"]))
    workspace.configure(
        intents={"it_help": {"examples": ["my laptop will not start"], "patterns": ["INC\\d+"], "handler": "rag_qa"}}
    )
    api = await stack.enter_async_context(serving(await stack.enter_async_context(open_services(workspace.path))))
    ann, boss = await api.user("ann"), await api.user("bo", "boss")
    asked = [
        (boss, "open a new position"),
        (ann, "open a new position"),
        (ann, "my laptop won't start"),
        (ann, "see INC42"),
    ]
    intents = [ok(await who.post("/v1/intents/classify", json={"text": text}))["intent"] for who, text in asked]
    assert intents == ["hire", None, "it_help", "it_help"]
    reply = ok(await ann.post("/v1/chat", json={"content": "see INC42"}))["data"]
    assert reply["routes"] == [{"handler": "lookup", "name": None, "by": "rule", "intent": "it_help", "score": 1}]
    assert not ok(await ann.post("/v1/chat", json={"content": "open a new position"}))["data"]["process_id"]


async def test_two_close_intents_are_asked_back(plain_workspace):
    for name in ("trip", "course"):
        plain_workspace.write(f"processes/{name}.yaml", FORM.format(name, ["apply to be away for some days"], []))
    async with plain_workspace.open() as app:
        asked = await app.user("ann").chat("apply to be away for 3 days", session_id="s1")
        chosen = await app.user("ann").chat("2", session_id="s1")
    assert sorted(asked.choices) == ["course", "trip"] and (chosen.process_id, chosen.form_data) == (
        asked.choices[1],
        {"days": 3},
    )


async def test_an_intent_must_lead_somewhere(plain_workspace):
    plain_workspace.configure(intents={"x": {"examples": ["a"], "handler": "leave"}})
    with pytest.raises(SettingsError, match=r"intents\.x\.handler"):
        async with plain_workspace.open():
            pass
