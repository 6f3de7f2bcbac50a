"""Our messages to and from pydantic-ai's model layer."""

import json
import re
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from pydantic import TypeAdapter
from pydantic_ai import messages as ai
from pydantic_ai.direct import model_request, model_request_stream
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from mishu.core import Message, MishuError, ToolCall, ToolSpec, new_id, storable
from mishu.models.failures import explain
from mishu.models.objects import read_object
from mishu.models.providers import connect
from mishu.models.settings import LlmSettings
from mishu.models.values import Completion, Usage

_TEMPLATE_MARK = re.compile(r"<(?=[|｜][^<>\n]{1,40}[|｜]>|/?(?:tool_(?:call|response)|(?:start|end)_of_turn)>)")
_THINKING = TypeAdapter(list[ai.ThinkingPart])


class Wire:
    def __init__(self, settings: LlmSettings) -> None:
        self._settings = settings
        self._model, self._client = connect(settings)
        self._options = ModelSettings(max_tokens=settings.output_tokens)
        if settings.temperature is not None:
            self._options["temperature"] = settings.temperature
        if settings.extra_body:
            self._options["extra_body"] = settings.extra_body

    async def close(self) -> None:
        await self._client.close()

    async def request(
        self,
        messages: Sequence[Message],
        tools: Sequence[ToolSpec],
        receive: Callable[[str], Awaitable[None]],
        stream: bool,
    ) -> Completion:
        """The reply's text goes to `receive`, and the rest is returned."""
        turns = _outgoing(messages)
        offered = [
            ToolDefinition(
                name=tool.name, description=tool.description, parameters_json_schema=tool.parameters, strict=False
            )
            for tool in tools
        ]
        options: dict[str, Any] = {
            "model_settings": self._options,
            "model_request_parameters": ModelRequestParameters(function_tools=offered),
            "instrument": False,
        }
        try:
            if stream:
                response = await self._stream(turns, options, receive)
            else:
                response = await model_request(self._model, turns, **options)
                await receive("".join(part.content for part in response.parts if isinstance(part, ai.TextPart)))
        except MishuError:
            raise
        except Exception as error:  # a server may send anything, and the clients fail on it in many ways
            raise explain(error, self._settings, bool(tools)) from error
        return _incoming(response)

    async def _stream(
        self, turns: list[ai.ModelMessage], options: dict[str, Any], receive: Callable[[str], Awaitable[None]]
    ) -> ai.ModelResponse:
        async with model_request_stream(self._model, turns, **options) as events:
            async for event in events:
                if isinstance(event, ai.PartStartEvent) and isinstance(event.part, ai.TextPart):
                    await receive(event.part.content)
                elif isinstance(event, ai.PartDeltaEvent) and isinstance(event.delta, ai.TextPartDelta):
                    await receive(event.delta.content_delta)
            if not events.finish_reason and self._settings.provider == "anthropic":
                raise EOFError  # the other clients notice this themselves
            return events.get()


def _inert(text: str) -> str:
    """In a server's chat template, these marks would end a turn or a tool's result."""
    return _TEMPLATE_MARK.sub("&lt;", text)


def _outgoing(messages: Sequence[Message]) -> list[ai.ModelMessage]:
    names = {call.id: call.name for message in messages for call in message.tool_calls}
    turns: list[ai.ModelMessage] = []
    for message in messages:
        if message.role == "system":
            turns.append(ai.ModelRequest([ai.SystemPromptPart(_inert(message.content))]))
        elif message.role == "user":
            turns.append(ai.ModelRequest([ai.UserPromptPart(_inert(message.content))]))
        elif message.call_id:
            turns.append(
                ai.ModelRequest([ai.ToolReturnPart(names[message.call_id], _inert(message.content), message.call_id)])
            )
        else:
            text = [ai.TextPart(message.content)] if message.content else []
            calls = [ai.ToolCallPart(call.name, dict(call.arguments), call.id) for call in message.tool_calls]
            turns.append(ai.ModelResponse([*_THINKING.validate_python(message.provider or []), *text, *calls]))
    return turns


def _incoming(response: ai.ModelResponse) -> Completion:
    thinking = [part for part in response.parts if isinstance(part, ai.ThinkingPart)]
    for part in thinking:
        part.content = storable(part.content)
    cut_short = response.finish_reason in ("length", "content_filter", "error")
    calls: dict[str, ToolCall] = {}
    for part_ in response.tool_calls:
        # Some servers give every call the same id.
        id = storable(part_.tool_call_id) if part_.tool_call_id not in calls else new_id("call")
        calls[id] = _call(id, part_, cut_short)
    provider = _THINKING.dump_python(thinking, mode="json") or None
    return Completion(
        message=Message(role="assistant", content="", tool_calls=list(calls.values()), provider=provider),
        usage=Usage(input_tokens=response.usage.input_tokens, output_tokens=response.usage.output_tokens),
        cut_short=cut_short,
    )


def _call(id: str, part: ai.ToolCallPart, cut_short: bool) -> ToolCall:
    name = re.sub(r"[^A-Za-z0-9_-]", "_", part.tool_name)[:64] or "_"
    try:
        # A server that parses the arguments itself may have closed them after the cut.
        if cut_short:
            raise ValueError("the reply was cut off")
        text = part.args if isinstance(part.args, str) else json.dumps(part.args or {})
        return ToolCall(id=id, name=name, arguments=read_object(text) if text.strip() not in ("", "null") else {})
    except ValueError as error:
        return ToolCall(id=id, name=name, arguments={}, problem=str(error)[:200])
