"""Our messages to and from pydantic-ai's model layer."""

from collections.abc import Awaitable, Callable, Sequence

from pydantic import TypeAdapter
from pydantic_ai import messages as ai
from pydantic_ai.direct import model_request, model_request_stream
from pydantic_ai.settings import ModelSettings

from mishu.core import Message, MishuError, storable
from mishu.models.chat import Completion, Usage
from mishu.models.failures import explain
from mishu.models.providers import connect
from mishu.models.settings import LlmSettings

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
        self, messages: Sequence[Message], receive: Callable[[str], Awaitable[None]], stream: bool
    ) -> Completion:
        """The reply's text goes to `receive`, and the rest is returned."""
        turns = [_outgoing(message) for message in messages]
        try:
            if stream:
                response = await self._stream(turns, receive)
            else:
                response = await model_request(self._model, turns, model_settings=self._options, instrument=False)
                await receive("".join(part.content for part in response.parts if isinstance(part, ai.TextPart)))
        except MishuError:
            raise
        except Exception as error:  # a server may send anything, and the clients fail on it in many ways
            raise explain(error, self._settings) from error
        return _incoming(response)

    async def _stream(
        self, turns: list[ai.ModelMessage], receive: Callable[[str], Awaitable[None]]
    ) -> ai.ModelResponse:
        async with model_request_stream(self._model, turns, model_settings=self._options, instrument=False) as events:
            async for event in events:
                if isinstance(event, ai.PartStartEvent) and isinstance(event.part, ai.TextPart):
                    await receive(event.part.content)
                elif isinstance(event, ai.PartDeltaEvent) and isinstance(event.delta, ai.TextPartDelta):
                    await receive(event.delta.content_delta)
            if not events.finish_reason and self._settings.provider == "anthropic":
                raise EOFError  # the other clients notice this themselves
            return events.get()


def _outgoing(message: Message) -> ai.ModelMessage:
    if message.role == "system":
        return ai.ModelRequest([ai.SystemPromptPart(message.content)])
    if message.role == "user":
        return ai.ModelRequest([ai.UserPromptPart(message.content)])
    return ai.ModelResponse([*_THINKING.validate_python(message.provider or []), ai.TextPart(message.content)])


def _incoming(response: ai.ModelResponse) -> Completion:
    thinking = [part for part in response.parts if isinstance(part, ai.ThinkingPart)]
    for part in thinking:
        part.content = storable(part.content)
    return Completion(
        message=Message(role="assistant", content="", provider=_THINKING.dump_python(thinking, mode="json") or None),
        usage=Usage(input_tokens=response.usage.input_tokens, output_tokens=response.usage.output_tokens),
        cut_short=response.finish_reason in ("length", "content_filter", "error"),
    )
