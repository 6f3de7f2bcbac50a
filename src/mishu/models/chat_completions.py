"""OpenAI's Chat Completions API, as other servers speak it."""

import asyncio
import json
import re
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from itertools import groupby
from typing import Any

import httpx2
from openai import AsyncOpenAI
from openai.types.chat import ChatCompletion, ChatCompletionChunk
from pydantic_ai.models.openai import LenientChatCompletion, OpenAIChatModel, OpenAIStreamedResponse
from pydantic_ai.profiles.openai import OpenAIModelProfile
from pydantic_ai.providers import Provider

from mishu.core import cancel_all
from mishu.models.ollama import notice_ollama
from mishu.models.settings import Vendor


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


# Joining the tokens of an OpenAI-style stream before its client reads them. The client libraries spend about a third of
# a millisecond on each chunk, whatever its size, so that one core could follow only some hundred streams. Nothing is
# shown token by token anyway.

_PACE = 0.1
_EVENT_END = re.compile(rb"(?<=\n\n)|(?<=\n\r\n)")
_TEXTS = ("content", "reasoning_content", "reasoning")


async def merge_tokens(response: httpx2.Response) -> None:
    """A hook for the HTTP client."""
    is_stream = response.headers.get("content-type", "").startswith("text/event-stream")
    if is_stream and "content-encoding" not in response.headers and isinstance(response.stream, httpx2.AsyncByteStream):
        response.stream = _Paced(response.stream)


def merged(events: list[bytes]) -> Iterator[bytes]:
    for field, run in groupby(((event, *_plain(event)) for event in events), lambda one: one[1]):
        alike = list(run)
        if not field or len(alike) == 1:
            yield from (event for event, _, _ in alike)
            continue
        chunks = [chunk for _, _, chunk in alike]
        chunks[0]["choices"][0]["delta"][field] = "".join(chunk["choices"][0]["delta"][field] for chunk in chunks)
        yield b"data: %s\n\n" % json.dumps(chunks[0]).encode()


def _plain(event: bytes) -> tuple[str, Any]:
    """Which text an event adds to, if it does nothing else, and its chunk.

    A tag such as <think> stays alone, because the client knows one only as a chunk of its own.
    """
    with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
        chunk = json.loads(event[5:]) if event.startswith(b"data:") else {}
        [choice] = chunk["choices"]
        [(field, text)] = [(name, value) for name, value in choice["delta"].items() if value and name != "role"]
        more = (
            chunk.get("usage") or chunk.get("error") or any(value for name, value in choice.items() if name != "delta")
        )
        if field in _TEXTS and isinstance(text, str) and not more and "<" not in text and ">" not in text:
            return field, chunk
    return "", None


class _Paced(httpx2.AsyncByteStream):
    """Gives the first bytes and the last at once, and those between every `_PACE` seconds."""

    def __init__(self, stream: httpx2.AsyncByteStream) -> None:
        self._stream = stream
        self._parts: list[bytes] = []
        self._news = asyncio.Event()
        self._reading: asyncio.Task[None] | None = None

    async def __aiter__(self) -> AsyncIterator[bytes]:
        reading = self._reading = asyncio.create_task(self._read())
        rest, ended = b"", False
        while not ended:
            await self._news.wait()
            self._news.clear()
            ended, received, self._parts = reading.done(), self._parts, []
            *events, rest = _EVENT_END.split(b"".join([rest, *received]))
            if whole := b"".join(merged(events)) + rest * ended:
                yield whole
            if not reading.done():
                await asyncio.wait([reading], timeout=_PACE)
        reading.result()

    async def aclose(self) -> None:
        await cancel_all([self._reading])
        await self._stream.aclose()

    async def _read(self) -> None:
        try:
            async for part in self._stream:
                self._parts.append(part)
                self._news.set()
        finally:
            self._news.set()
