"""Our messages to and from pydantic-ai's model layer."""

import json
import re
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import Any

from pydantic import TypeAdapter
from pydantic_ai import exceptions
from pydantic_ai import messages as ai
from pydantic_ai.direct import model_request, model_request_stream
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.profiles import JsonSchemaTransformer, ModelProfile
from pydantic_ai.tools import ToolDefinition

from mishu.core import Message, MishuError, ToolCall, ToolSpec, new_id, storable
from mishu.models.failures import explain, require_finished, said
from mishu.models.ollama import DEFAULT_WINDOW, FoundOllama, Ollama
from mishu.models.providers import connect, model_for
from mishu.models.settings import VENDORS, LlmSettings, Vendor, as_demanded
from mishu.models.types import Completion, Usage, read_object

_TEMPLATE_MARK = re.compile(r"<(?=[|｜][^<>\n]{1,40}[|｜]>|/?(?:tool_(?:call|response)|(?:start|end)_of_turn)>)")
_KEPT = TypeAdapter(list[ai.ThinkingPart | ai.ToolCallPart])
_TOOLS_REMEMBERED = 512
_CACHE_POINTS = {"anthropic_cache_tool_definitions": True, "anthropic_cache_messages": True}


class Wire:
    """Its `settings` have the window that the server really gives, once that is known."""

    def __init__(self, settings: LlmSettings) -> None:
        self.settings = settings
        self._client = connect(settings)
        self._ollama: Ollama | None = None
        self._speaks_ollama: bool | None = None
        self._definition = lru_cache(_TOOLS_REMEMBERED)(self._convert)
        self._use(settings.vendor)

    def _use(self, vendor: Vendor) -> None:
        settings, name = self.settings, str(self.settings.model)
        profile = model_for(name, vendor, self._client, ModelProfile()).profile
        # The library would rewrite every tool's schema at every call. `_convert` does it once.
        self._transformer: type[JsonSchemaTransformer] | None = profile.get("json_schema_transformer")
        self._model = model_for(name, vendor, self._client, ModelProfile(json_schema_transformer=None))
        self._vendor = vendor
        reasons = profile.get("thinking_enabled_by_default") or profile.get("thinking_always_enabled")
        self._reasoning_tokens = vendor.reasoning_tokens if reasons or vendor.responses_api else 0
        if vendor.name == "ollama":
            self._ollama = self._ollama or Ollama(settings)

    async def close(self) -> None:
        await self._client.close()
        if self._ollama:
            await self._ollama.close()

    async def prepare(self) -> None:
        """Learns the window before a prompt is built for it. If the server is down, the first request tells why."""
        with suppress(exceptions.ModelAPIError, ValueError):
            await self._learn_window()

    async def _learn_window(self) -> None:
        if self._ollama and self._speaks_ollama is None:
            window = await self._ollama.window(self.settings.context_window)
            self._speaks_ollama = window is not None
            if window:
                self.settings = self.settings.model_copy(update={"context_window": window})
        is_stated = "context_window" in self.settings.model_fields_set
        if self._vendor.cuts_prompts and not self._speaks_ollama and not is_stated:
            self.settings = self.settings.model_copy(update={"context_window": DEFAULT_WINDOW})

    async def request(
        self,
        messages: Sequence[Message],
        tools: Sequence[ToolSpec],
        receive: Callable[[str], Awaitable[None]],
        stream: bool,
        prompt_tokens: int,
    ) -> Completion:
        """The reply's text goes to `receive`, and the rest is returned. A refusal that names its cure is obeyed."""
        while True:
            tried = self._vendor
            try:
                response = await self._request(messages, tools, receive, stream, prompt_tokens)
            except MishuError:
                raise
            except Exception as error:  # a server may send anything, and the clients fail on it in many ways
                if _learned(tried, error) == tried:
                    raise explain(error, self.settings, bool(tools)) from error
                self._use(_learned(self._vendor, error))
            else:
                require_finished(response, self.settings)
                return _incoming(response)

    async def _request(
        self,
        messages: Sequence[Message],
        tools: Sequence[ToolSpec],
        receive: Callable[[str], Awaitable[None]],
        stream: bool,
        prompt_tokens: int,
    ) -> ai.ModelResponse:
        await self._learn_window()
        # An older Ollama cuts a prompt even when it is told not to.
        if (self._speaks_ollama or self._vendor.cuts_prompts) and prompt_tokens > self.settings.context_window:
            raise exceptions.ModelContextWindowExceededError(str(self.settings.model), "The prompt is too long.")
        turns, offered = _outgoing(messages), [self._definition(tool.as_json) for tool in tools]
        if self._ollama and self._speaks_ollama:
            return await self._ollama.request(self.settings, turns, offered, receive)
        options: dict[str, Any] = {
            "model_settings": self._options(bool(tools)),
            "model_request_parameters": ModelRequestParameters(function_tools=offered),
            "instrument": False,
        }
        if stream or self._vendor.always_streams:
            return await self._stream(turns, options, receive)
        response = await model_request(self._model, turns, **options)
        require_finished(response, self.settings)  # before any text is passed on, so that it can be tried again
        await receive("".join(part.content for part in response.parts if isinstance(part, ai.TextPart)))
        return response

    def _options(self, with_tools: bool) -> dict[str, Any]:
        settings = self.settings
        options: dict[str, Any] = {"max_tokens": settings.output_tokens + self._reasoning_tokens}
        if settings.temperature is not None:
            options["temperature"] = settings.temperature
        if settings.extra_body:
            options["extra_body"] = settings.extra_body
        if self._vendor.name == "anthropic":
            # Writing to the cache costs extra, and only a call with tools is followed by one that begins the same.
            options |= {"anthropic_cache_instructions": True, **(_CACHE_POINTS if with_tools else {})}
        return options

    def _convert(self, spec: str) -> ToolDefinition:
        tool = json.loads(spec)
        schema = self._transformer(tool["parameters"], strict=False).walk() if self._transformer else tool["parameters"]
        return ToolDefinition(
            name=tool["name"], description=tool["description"], parameters_json_schema=schema, strict=False
        )

    async def _stream(
        self, turns: list[ai.ModelMessage], options: dict[str, Any], receive: Callable[[str], Awaitable[None]]
    ) -> ai.ModelResponse:
        async with model_request_stream(self._model, turns, **options) as events:
            async for event in events:
                if isinstance(event, ai.PartStartEvent) and isinstance(event.part, ai.TextPart):
                    await receive(event.part.content)
                elif isinstance(event, ai.PartDeltaEvent) and isinstance(event.delta, ai.TextPartDelta):
                    await receive(event.delta.content_delta)
            response = events.get()
        if not response.finish_reason and not (response.provider_details or {}).get("finish_reason"):
            raise EOFError
        return response


def _learned(vendor: Vendor, error: Exception) -> Vendor:
    if isinstance(error, FoundOllama):
        return replace(VENDORS["ollama"], cuts_prompts=True)
    if isinstance(error, exceptions.ModelHTTPError) and error.status_code in (400, 404) and not error.in_stream:
        return as_demanded(vendor, said(error))
    return vendor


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
            turns.append(_earlier_reply(message))
    return turns


def _earlier_reply(message: Message) -> ai.ModelResponse:
    kept = _KEPT.validate_python(message.provider or [])
    signed = {part.tool_call_id: part for part in kept if isinstance(part, ai.ToolCallPart)}
    thinking = [part for part in kept if isinstance(part, ai.ThinkingPart)]
    text = [ai.TextPart(message.content)] if message.content else []
    calls = [
        replace(signed.get(call.id) or ai.ToolCallPart(call.name, None, call.id), args=dict(call.arguments))
        for call in message.tool_calls
    ]
    return ai.ModelResponse([*thinking, *text, *calls], provider_name=kept[0].provider_name if kept else None)


def _incoming(response: ai.ModelResponse) -> Completion:
    kept: list[ai.ThinkingPart | ai.ToolCallPart] = [
        replace(part, content=storable(part.content)) for part in response.parts if isinstance(part, ai.ThinkingPart)
    ]
    cut_short = response.finish_reason == "length"
    calls: dict[str, ToolCall] = {}
    for part in response.tool_calls:
        # Some servers give every call the same id.
        id = storable(part.tool_call_id) if part.tool_call_id not in calls else new_id("call")
        calls[id] = _call(id, part, cut_short)
        if part.id or part.provider_details:  # such as Gemini's signature, without which it refuses the next round
            kept.append(replace(part, tool_name=calls[id].name, args=None, tool_call_id=id))
    provider = _KEPT.dump_python(kept, mode="json") or None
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
