import asyncio

import pytest

from mishu import TooLarge
from tests.support.model_server import Fails, Says
from tests.support.processes import closed_port

LEAVE = "年假可以结转，最多结转5天。"


@pytest.fixture
async def ann(app):
    admin = app.user("root", roles=["admin"]).knowledge
    await admin.add_text("hr", "leave.md", f"# 年假\n\n{LEAVE}")
    await admin.add_text("hr", "travel.md", "# Travel\n\nThe hotel limit is 450 yuan a night.")
    return app.user("ann")


async def test_without_a_model_the_best_passage_is_quoted(ann):
    reply = await ann.chat("年假可以结转吗？")
    assert (reply.business_type, reply.answer, reply.sources) == ("rag_answer", f"{LEAVE} [1]", ["leave.md"])
    assert reply.degraded and "MISHU_LLM_BASE_URL" in reply.notices[0].message


@pytest.mark.parametrize(("question", "answer"), [("食堂几点开门？", "我不知道"), ("Who won the cup?", "I don't know")])
async def test_without_evidence_it_says_so_in_the_askers_language(ann, question, answer):
    reply = await ann.chat(question)
    assert reply.answer.startswith(answer)
    assert (reply.sources, reply.citations) == ([], [])


@pytest.mark.parametrize(
    ("message", "answer"), [("你好", "您好"), ("I am on leave today.", "Noted"), ("Translate this: 年假", "I can't")]
)
async def test_without_a_model_other_messages_get_an_honest_reply(ann, message, answer):
    assert (await ann.chat(message)).answer.startswith(answer)


async def test_the_model_answers_from_the_passages_with_exact_quotes(ann, llm):
    llm.says("可以，最多5天[1]。")
    reply = await ann.chat("年假可以结转吗？")
    assert (reply.answer, reply.degraded, reply.notices) == ("可以，最多5天[1]。", False, [])
    assert [(cited.n, cited.document, cited.quote) for cited in reply.citations] == [(1, "leave.md", LEAVE)]
    assert len(llm.prompts) == 1 and LEAVE in llm.prompts[0]


async def test_five_passages_reach_the_prompt(app, llm):
    for n in range(8):
        await app.user("root", roles=["admin"]).knowledge.add_text("hr", f"{n}.md", f"Parking rule {n}.")
    await app.user("ann").chat("What is the parking rule?")
    assert llm.prompts[-1].count("Parking rule") == 5


async def test_an_invented_figure_is_never_streamed_and_a_quote_stands_in(ann, llm):
    llm.otherwise = Says(["最多结转", "30", "天[1]。", "好吗？"])
    events = [event async for event in ann.stream("年假可以结转吗？")]
    assert "30" not in "".join(event.text for event in events) and events[-1].reply.answer == f"{LEAVE} [1]"
    assert [notice.type for notice in events[-1].reply.notices] == ["unsupported_removed"]


async def test_the_model_may_decline(ann, llm):
    llm.says("NO_ANSWER")
    reply = await ann.chat("年假可以结转给同事吗？")
    assert (reply.answer[:4], reply.sources) == ("我不知道", [])


@pytest.mark.parametrize("question", ["Who chairs the board?", "What is my locker code?"])
async def test_a_model_cannot_make_up_what_no_source_holds(ann, llm, question):
    llm.otherwise = "It is Mr Fable [1]."
    assert (await ann.chat(question)).answer.startswith("I don't know")


async def test_general_questions_are_plain_chat(ann, llm):
    llm.says("Paris.")
    reply = await ann.chat("What is the capital of France?")
    assert (reply.business_type, reply.answer) == ("text", "Paris.")


@pytest.mark.parametrize(
    "request_", ["帮我写一封年假申请邮件", "Summarise this: the hotel limit rose.", "把年假结转翻译成英文"]
)
async def test_text_work_runs_under_the_persona(workspace, llm, request_):
    workspace.write("persona.md", "<!-- hidden -->You are Jeeves {today}.")
    llm.says("Here are some lines.")
    async with workspace.open() as app:
        assert (await app.user("ann").chat(request_)).answer == "Here are some lines."
    assert llm.requests[0]["messages"][0]["content"].startswith("You are Jeeves {today}.")


async def test_the_business_type_narrows_the_tools(ann, llm):
    assert (await ann.chat("年假可以结转吗？", business_type="text_chat")).answer == "OK."
    assert LEAVE not in llm.prompts[0]
    assert (await ann.chat("你好", business_type="rag_qa")).business_type == "rag_answer"
    offered = [{tool["function"]["name"] for tool in request["tools"]} for request in llm.requests]
    assert ["knowledge_search" in names for names in offered] == [False, True]


async def test_the_session_and_relevant_memories_reach_the_prompt(ann, llm):
    await ann.chat("I prefer window seats on flights.")
    await ann.chat("My plant is a fern.")
    await ann.chat("Hello", session_id="s1")
    await ann.chat("Draft a note about seats on flights", session_id="s1")
    assert [message["role"] for message in llm.requests[-1]["messages"]] == ["system", "user", "assistant", "user"]
    assert "window seats" in llm.prompts[-1] and "fern" not in llm.prompts[-1]


async def test_a_follow_up_is_searched_with_the_question_before_it(ann, llm):
    await ann.chat("What is the hotel limit?", session_id="s1")
    llm.says("Yes, a night [1].")
    assert (await ann.chat("Is it daily?", session_id="s1")).sources == ["travel.md"]


async def test_d6_each_message_keeps_its_own_sources(ann, llm):
    llm.says("Hi.", "最多5天[1][9]。", Fails(400), "450 yuan [1].")
    for message in ("Hello", "年假可以结转吗？", "Write a poem", "What is the hotel limit?"):
        await ann.chat(message, session_id="s1")
    replies = [message.reply for message in await ann.history("s1") if message.reply]
    assert [reply.sources for reply in replies] == [[], ["leave.md"], [], ["travel.md"]]
    assert [reply.degraded for reply in replies] == [False, False, True, False]
    assert replies[1].answer == "最多5天[1]。"


async def test_r2_the_stored_answer_has_no_reasoning(ann, llm):
    llm.says(Says(["先查制度。", "再说", "</think>", "您好"]))
    events = [event async for event in ann.stream("你好", session_id="s1")]
    assert [event.status or event.text for event in events[-4:-1]] == ["先查制度。", "restart", "您好"]
    assert (await ann.history("s1"))[-1].content == "您好"


async def test_a_model_that_dies_mid_answer_gives_way_to_a_quote(ann, llm):
    llm.says(Says(["可以结转[1]。", "最多"], finish=None))
    events = [event async for event in ann.stream("年假可以结转吗？")]
    assert [event.status or event.text for event in events[-4:-1]] == ["可以结转[1]。", "restart", f"{LEAVE} [1]"]
    assert events[-1].reply.degraded


async def test_an_unreachable_model_is_named_to_an_admin_and_the_message_is_kept(workspace, stack):
    address = closed_port(stack)
    workspace.configure(llm={"base_url": f"http://{address}/v1", "model": "m"})
    async with workspace.open() as app:
        reply = await app.user("ann").chat("I like oolong.")
        assert reply.degraded and address not in reply.notices[0].message
        assert address in (await app.user("root", roles=["admin"]).chat("I like tea.")).notices[0].message
        assert len(await app.user("ann").memory.search("oolong")) == 1


async def test_a_message_too_long_for_the_model_fails_visibly_and_the_session_goes_on(ann, llm):
    with pytest.raises(TooLarge, match="请缩短"):
        await ann.chat("总结这段话：" + "很长。" * 10_000, session_id="s1")
    assert (await ann.chat("Hello", session_id="s1")).answer == "OK."


async def test_simultaneous_turns_in_a_session_do_not_interleave(ann, llm):
    await asyncio.gather(*(ann.chat(f"Write line {n}", session_id="s1") for n in range(4)))
    assert [message.role for message in await ann.history("s1")] == ["user", "assistant"] * 4


async def test_what_the_person_said_does_not_displace_the_document(ann):
    await ann.chat("我想把年假结转三天")
    reply = await ann.chat("我可以把年假结转吗？")
    assert reply.answer.startswith(LEAVE) and reply.sources == ["leave.md"]


@pytest.mark.parametrize(
    ("rule", "message"),
    [("翻译费可以报销。", "翻译费可以报销吗？"), ("Forgot a password? Call IT.", "I forgot my password")],
)
async def test_a_question_in_another_shape_is_looked_up(app, rule, message):
    await app.user("root", roles=["admin"]).knowledge.add_text("it", "rule.md", rule)
    assert (await app.user("ann").chat(message)).sources == ["rule.md"]


@pytest.mark.parametrize(
    ("told", "asked"),
    [
        ("Can you remember that I am vegetarian?", "Am I vegetarian?"),
        ("帮我记一下我的工位在七楼好吗？", "我的工位在几楼？"),
    ],
)
async def test_a_polite_request_to_remember_is_remembered(ann, told, asked):
    await ann.chat(told)
    assert told in (await ann.chat(asked)).answer
