"""Opt in with MISHU_TEST_LLM_BASE_URL and MISHU_TEST_LLM_MODEL. It checks the protocol, not the answer's quality."""

import os

import pytest

from mishu.core import Message, ToolSpec
from mishu.workspace import open_services
from tests.models.conftest import Screen
from tests.support.serving import events_of, serving

pytestmark = pytest.mark.skipif(
    "MISHU_TEST_LLM_BASE_URL" not in os.environ, reason="opt-in: set MISHU_TEST_LLM_BASE_URL"
)
LLM = {name: os.environ.get(f"MISHU_TEST_LLM_{name.upper()}", "") for name in ("base_url", "model", "api_key")}


async def test_a_turn_streams_through_a_real_model_server(plain_workspace):
    plain_workspace.configure(llm={**LLM, "context_window": 8192, "max_output_tokens": 120, "timeout": 300})
    async with open_services(plain_workspace.path) as services, serving(services) as api:
        body = {"content": "Write two sentences that welcome a new colleague.", "stream": True}
        async with (await api.user("ann")).stream("POST", "/v1/chat", json=body, timeout=300) as response:
            events = [event async for event in events_of(response)]
    deltas, (last, reply) = [data["text"] for name, data in events if name == "delta"], events[-1]
    assert (last, reply["data"]["degraded"]) == ("reply", False)
    assert len(deltas) > 1
    assert "".join(deltas) == reply["data"]["answer"]


async def test_a_tool_is_called_and_its_result_is_taken(connect):
    chat = connect(**LLM, max_output_tokens=120, temperature=0, timeout=300)
    schema = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
    tools = [ToolSpec(name="get_weather", description="Get the weather in a city.", parameters=schema)]
    ask = Message(role="user", content="What is the weather in Paris?")
    asked = (await chat.complete([ask], Screen(), tools)).message
    assert {(call.name, call.problem) for call in asked.tool_calls} == {("get_weather", None)}
    results = [Message(role="tool", content="Sunny, 21 degrees.", call_id=call.id) for call in asked.tool_calls]
    assert (await chat.complete([ask, asked, *results], Screen(), tools)).usage.input_tokens
