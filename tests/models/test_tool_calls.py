import json

import pytest

from mishu.core import Message, ModelUnavailable, ToolSpec, ToolsRefused
from mishu.models import LlmSettings, endpoint
from tests.support.model_server import Fails, ModelServer, calls

ASK = [Message(role="system", content="Be brief."), Message(role="user", content="年假几天？")]
TOOLS = [ToolSpec(name="search", description="Searches.", parameters={"type": "object", "properties": {}})]


def refusal(status, message):
    return Fails(status, json.dumps({"error": {"message": message}}))


NO_PARSER = refusal(400, '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set')


class Log:
    async def prompt(self, prompt):
        pass

    async def fault(self, error):
        return "Not just now."


@pytest.mark.parametrize(
    "reply",
    [
        NO_PARSER,
        refusal(500, "tools param requires --jinja flag"),
        refusal(400, "registry.ollama.ai/library/gemma3:4b does not support tools"),
        refusal(404, "No endpoints found that support tool use. To learn more about provider routing, visit"),
        Fails(422, '{"detail": [{"loc": ["body", "tools"], "msg": "Extra inputs are not permitted"}]}'),
    ],
)
async def test_an_endpoint_that_refuses_tools_is_spared_them_and_still_answers(connect, model, reply):
    chat = connect()
    model.otherwise = lambda body: reply if "tools" in body else "五天"
    assert chat.takes_tools
    for _ in range(6):
        with pytest.raises(ToolsRefused):
            await chat.observed(Log()).complete(ASK, tools=TOOLS)
    assert not chat.takes_tools and len(model.requests) == 1
    assert (await chat.complete(ASK)).message.content == "五天"


async def test_tools_are_tried_again_later(connect, model, monkeypatch):
    monkeypatch.setattr(endpoint, "_SECONDS_WITHOUT_TOOLS", 0)
    chat = connect()
    model.says(NO_PARSER, calls("search"))
    with pytest.raises(ToolsRefused):
        await chat.complete(ASK, tools=TOOLS)
    assert chat.takes_tools and (await chat.complete(ASK, tools=TOOLS)).message.tool_calls


async def test_a_fallback_that_takes_tools_gets_the_calls_that_have_them(connect, model):
    chat = connect()
    with ModelServer() as other:
        chat.add_tiers(LlmSettings(), [LlmSettings(**other.settings)])
        model.says(NO_PARSER)
        other.says(calls("search"), Fails(503, headers={"Retry-After": "120"}))
        assert (await chat.complete(ASK, tools=TOOLS)).message.tool_calls and chat.takes_tools
        with pytest.raises(ToolsRefused):
            await chat.complete(ASK, tools=TOOLS)
        assert not chat.takes_tools


async def test_one_odd_request_does_not_take_tools_from_everyone(connect, model):
    chat = connect()
    too_long = "This model's maximum context length is 8192 tokens (9000 in the messages, 500 in the functions)."
    model.says(refusal(400, too_long), "OK.", refusal(400, "Invalid schema for function 'search'"))
    with pytest.raises(ModelUnavailable, match="too long"):
        await chat.complete(ASK, tools=TOOLS)
    await chat.complete(ASK, tools=TOOLS)
    with pytest.raises(ToolsRefused):
        await chat.complete(ASK, tools=TOOLS)
    assert chat.takes_tools
