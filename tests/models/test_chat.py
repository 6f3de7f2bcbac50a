import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel

from mishu.core import BadModelOutput, Message, ModelUnavailable
from mishu.models.chat import ThinkingFilter
from tests.models.conftest import Screen
from tests.support.model_server import Fails, Says
from tests.support.processes import closed_port

ASK = [Message(role="system", content="Be brief."), Message(role="user", content="年假几天？")]


class Leave(BaseModel):
    days: int


@pytest.mark.parametrize("provider", [None, "openai", "deepseek", "qwen", "ollama", "anthropic"])
async def test_each_provider_streams(connect, model, provider):
    model.says(Says(["五", "天"]))
    screen = Screen()
    completion = await connect(provider=provider).complete(ASK, screen)
    assert (screen.shown, completion.message.content, completion.usage.input_tokens) == ("五天", "五天", 11)
    assert "sk-test" in str(model.requests[0]["headers"])


@pytest.mark.parametrize("provider", [None, "anthropic"])
async def test_a_stream_that_breaks_off_is_a_failure(connect, model, provider):
    model.says(Says(["年假是1"], finish=None))
    with pytest.raises(ModelUnavailable, match="broke"):
        await connect(provider=provider).complete(ASK, Screen())


async def test_a_vendors_key_in_the_environment_is_not_sent_elsewhere(connect, model, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-private")
    await connect(api_key="").complete(ASK)
    assert "sk-private" not in str(model.requests)


@pytest.mark.parametrize("streamed", [True, False])
@pytest.mark.parametrize(
    "reply",
    [
        Says(["<thi", "nk>先查制度</th", "ink>五天"]),
        Says(["先查制度", "</th", "ink>\n\n五天"]),
        Says(["五天"], reasoning="先查制度"),
    ],
)
async def test_r2_reasoning_is_not_part_of_the_answer(connect, model, reply, streamed):
    model.says(reply)
    screen = Screen()
    assert (await connect().complete(ASK, screen if streamed else None)).message.content == "五天"
    assert screen.shown == ("五天" if streamed else "")


@given(
    st.sampled_from(
        [
            (" <think>a<b</think> 1 < 2", "1 < 2"),
            ("reason</think>五天<", "五天<"),
            ("Write <think>x</think> first", "Write <think>x</think> first"),
            ("<think>never closed", ""),
        ]
    ),
    st.lists(st.integers(0, 30)),
)
def test_the_answer_does_not_depend_on_where_deltas_are_cut(case, cuts):
    (text, answer), thinking, shown = case, ThinkingFilter(), ""
    for start, end in zip([0, *sorted(cuts)], [*sorted(cuts), len(text)], strict=True):
        void, more = thinking.feed(text[start:end])
        shown = more if void else shown + more
    assert shown + thinking.finish() == thinking.answer == answer


@pytest.mark.parametrize(
    ("reply", "fix"),
    [
        (Fails(401), "MISHU_LLM_API_KEY"),
        (Fails(404), "MISHU_LLM_MODEL"),
        (Fails(429), "rate limit"),
        (Fails(500, '{"error": {"message": "out of memory for sk-test"}}'), r"out of memory for \*\*\*"),
        (Fails(200, "<html>a login page</html>"), "MISHU_LLM_BASE_URL"),
        (Says([""]), "gave no answer|cannot be read"),
        (Says([threading.Event()]), "llm.timeout"),
    ],
)
async def test_a_failure_names_its_cause_and_fix(connect, model, reply, fix):
    model.otherwise = reply
    with pytest.raises(ModelUnavailable, match=fix):
        await connect(timeout=1).complete(ASK, Screen())


async def test_an_unreachable_model_is_named_without_its_password(connect, stack):
    address = closed_port(stack)
    with pytest.raises(ModelUnavailable, match=f"http://{address}/v1 cannot be reached"):
        await connect(base_url=f"http://me:secret@{address}/v1").complete(ASK)


async def test_sloppy_json_is_mended_without_another_call(connect, model):
    model.says("Sure:\n```json\n{'days': 3,}\n```")
    assert await connect().structured(ASK, Leave) == Leave(days=3)
    assert len(model.requests) == 1


@pytest.mark.parametrize(
    ("first", "told"),
    [('{"days": "many"}', "days: "), ("Three days.", "JSON object"), ('{"x": {}, "days": 1', "cut off")],
)
async def test_the_model_is_shown_its_mistake(connect, model, first, told):
    model.says(first, '{"days": 12}')
    assert await connect().structured(ASK, Leave) == Leave(days=12)
    assert told in model.requests[1]["messages"][-1]["content"]


async def test_repair_is_bounded(connect, model):
    with pytest.raises(BadModelOutput, match="3 tries"):
        await connect().structured(ASK, Leave)
    assert len(model.requests) == 3
