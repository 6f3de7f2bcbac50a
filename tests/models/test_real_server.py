"""Opt in with MISHU_TEST_LLM_BASE_URL and MISHU_TEST_LLM_MODEL. It checks the protocol, not the answer's quality."""

import os

import pytest

from mishu.app import open_services
from tests.support.serving import events_of, serving


@pytest.mark.skipif("MISHU_TEST_LLM_BASE_URL" not in os.environ, reason="opt-in: set MISHU_TEST_LLM_BASE_URL")
async def test_a_turn_streams_through_a_real_model_server(plain_workspace):
    llm = {name: os.environ.get(f"MISHU_TEST_LLM_{name.upper()}") for name in ("base_url", "model", "api_key")}
    plain_workspace.configure(llm={**llm, "context_window": 4096, "max_output_tokens": 120, "timeout": 300})
    async with open_services(plain_workspace.path) as services, serving(services) as api:
        body = {"content": "Write two sentences that welcome a new colleague.", "stream": True}
        async with (await api.user("ann")).stream("POST", "/v1/chat", json=body, timeout=300) as response:
            events = [event async for event in events_of(response)]
    deltas, (last, reply) = [data["text"] for name, data in events if name == "delta"], events[-1]
    assert (last, reply["data"]["degraded"]) == ("reply", False)
    assert len(deltas) > 1
    assert "".join(deltas) == reply["data"]["answer"]
