import json

import pytest

from mishu.core import Message, ModelUnavailable, ToolSpec, ToolsRefused
from mishu.models import LlmSettings, endpoint
from tests.models.conftest import Screen
from tests.support import vendors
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


def piece(index, id=None, name=None, arguments=None):
    return {"tool_calls": [{"index": index, "id": id, "function": {"name": name, "arguments": arguments}}]}


async def test_streamed_text_and_parallel_calls_come_out_whole(meet):
    streams = [
        [piece(0, "a", "search", ""), piece(1, "b", "today"), piece(0, None, None, '{"q"'), piece(0, "", "", ": 1}")],
        [piece(0, "a", "search", '{"q": 1}'), piece(0, "b", "today", "{}")],
        [piece(None, "a", "search", '{"q"'), piece(None, None, None, ": 1}"), piece(None, "b", "today", "null")],
        [piece(0, "a", "search", '{"q"'), piece(0, "a", "search", ": 1}"), piece(1, "a", "today", "")],
    ]
    model, _ = meet(lambda _, body: vendors.chat(body, {"content": "Let me "}, *streams.pop(), {"content": "look."}))
    while streams:
        screen = Screen()
        message = (await model.complete(ASK, screen, TOOLS)).message
        assert screen.shown == message.content == "Let me look."
        made = [(call.name, call.arguments, call.problem) for call in message.tool_calls]
        assert made == [("search", {"q": 1}, None), ("today", {}, None)]
        assert len({call.id for call in message.tool_calls}) == 2


async def test_the_start_of_the_prompt_is_the_same_at_each_call_and_follows_a_changed_tool(connect, model):
    chat = connect(provider="qwen", model="qwen-plus")
    schema = {"type": "object", "properties": {"day": {"$ref": "#/$defs/Day"}}, "$defs": {"Day": {"type": "string"}}}
    for question, description in (("One?", "Books."), ("Two?", "Books."), ("Three?", "Books a room.")):
        tools = [ToolSpec(name="book", description=description, parameters=schema)]
        await chat.complete([ASK[0], Message(role="user", content=question)], tools=tools)
    one, two, three = (json.dumps([body["tools"], body["messages"][0]]) for body in model.requests)
    assert one == two and "Books a room." in three and "$ref" not in one
