"""OpenAI's Chat Completions API, as other servers speak it."""

from collections.abc import AsyncIterator
from typing import Any

from openai import AsyncOpenAI
from openai.types.chat import ChatCompletion, ChatCompletionChunk
from pydantic_ai.models.openai import LenientChatCompletion, OpenAIChatModel, OpenAIStreamedResponse
from pydantic_ai.profiles.openai import OpenAIModelProfile
from pydantic_ai.providers import Provider

from mishu.models.ollama import notice_ollama
from mishu.models.vendors import Vendor


class ChatCompletionsModel(OpenAIChatModel):
    def __init__(self, name: str, vendor: Vendor, provider: Provider[AsyncOpenAI], profile: OpenAIModelProfile) -> None:
        super().__init__(name, provider=provider, profile=profile)
        self._vendor = vendor

    def validate_completion(self, response: ChatCompletion) -> LenientChatCompletion:
        if not self._vendor.cuts_prompts:
            notice_ollama(response)
        return super().validate_completion(response)

    @property
    def streamed_response_cls(self) -> type[OpenAIStreamedResponse]:
        return _Stream if self._vendor.cuts_prompts else _WatchedStream

    async def _map_messages(self, *arguments: Any, **options: Any) -> list[Any]:
        """History is stored without reasoning, and the library fills that in only beside tool calls."""
        messages = await super()._map_messages(*arguments, **options)
        if not self._vendor.reasoning_in_history:
            return messages
        return [{"reasoning_content": "", **one} if one["role"] == "assistant" else one for one in messages]


class _Stream(OpenAIStreamedResponse):
    async def validate_chunks(self) -> AsyncIterator[ChatCompletionChunk]:
        """Some servers give parallel calls one index, or none, and some repeat a call's name with each piece."""
        begun: dict[int | None, tuple[int, str | None]] = {}
        count = 0
        async for chunk in super().validate_chunks():
            delta = chunk.choices[0].delta if chunk.choices else None
            for call in (delta and delta.tool_calls) or ():
                known, function = begun.get(call.index), call.function
                if not known or (function and function.name and call.id and call.id != known[1]):
                    known = begun[call.index] = (count, call.id)
                    count += 1
                elif function and call.id:
                    function.name = None
                call.index = known[0]
            yield chunk


class _WatchedStream(_Stream):
    async def validate_chunks(self) -> AsyncIterator[ChatCompletionChunk]:
        async for chunk in super().validate_chunks():
            notice_ollama(chunk)
            yield chunk
