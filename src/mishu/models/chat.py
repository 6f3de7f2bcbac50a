"""The language model, as the rest of Mishu sees it."""

import asyncio
import copy
import json
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol, TypeVar

from pydantic import BaseModel, JsonValue, ValidationError

from mishu.core import BadModelOutput, Message, ToolSpec, Value, describe_errors, storable
from mishu.models.counting import Tokens
from mishu.models.objects import read_object
from mishu.models.privacy import silence_libraries
from mishu.models.settings import LlmSettings
from mishu.models.thinking import ThinkingFilter
from mishu.wording import Wording

if TYPE_CHECKING:
    from mishu.models.wire import Wire

M = TypeVar("M", bound=BaseModel)


class Usage(Value):
    input_tokens: int = 0
    output_tokens: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            input_tokens=self.input_tokens + other.input_tokens, output_tokens=self.output_tokens + other.output_tokens
        )


class Completion(Value):
    message: Message
    usage: Usage
    cut_short: bool


class Listener(Protocol):
    async def text(self, delta: str) -> None: ...

    async def restart(self) -> None:
        """The text so far was not part of the answer."""


@dataclass
class _Connection:
    wire: "Wire | None" = None
    loading: asyncio.Lock = field(default_factory=asyncio.Lock)


class ChatModel:
    """Every failure is a `ModelUnavailable` whose message names the cause and the setting to look at."""

    def __init__(self, settings: LlmSettings, wording: Wording, tokens: Tokens | None = None) -> None:
        self.tokens = tokens or Tokens()
        self.settings = settings
        self._wording = wording
        self._connection = _Connection()
        self._on_prompt: Callable[[JsonValue], Awaitable[None]] | None = None
        self._record: JsonValue = None
        self.used = Usage()

    def observed(self, on_prompt: Callable[[JsonValue], Awaitable[None]]) -> "ChatModel":
        """The same model for one step. It reports each prompt before sending it, and counts its own `used`."""
        observed = copy.copy(self)
        observed._on_prompt, observed.used = on_prompt, Usage()
        return observed

    def note(self, record: JsonValue) -> None:
        """Says how the next prompt was put together, for whoever observes."""
        self._record = record

    async def load(self) -> "Wire":
        """Import the client library, which takes seconds, off the event loop."""

        def load() -> "Wire":
            silence_libraries()
            from mishu.models.wire import Wire

            return Wire(self.settings)

        connection = self._connection
        async with connection.loading:
            connection.wire = connection.wire or await asyncio.to_thread(load)
            return connection.wire

    async def close(self) -> None:
        if self._connection.wire:
            await self._connection.wire.close()

    async def complete(
        self, messages: Sequence[Message], listener: Listener | None = None, tools: Sequence[ToolSpec] = ()
    ) -> Completion:
        """Streams if there is a listener. Reasoning reaches neither it nor the message's content."""
        wire = await self.load()
        thinking = ThinkingFilter()

        async def receive(piece: str) -> None:
            void, text = thinking.feed(storable(piece))
            if listener and void:
                await listener.restart()
            if listener and text:
                await listener.text(text)

        if self._on_prompt:
            sent: list[JsonValue] = [message.model_dump(mode="json", exclude_defaults=True) for message in messages]
            await self._on_prompt({"messages": sent, "tools": [tool.name for tool in tools], "record": self._record})
        completion = await wire.request(messages, tools, receive, stream=listener is not None)
        if (rest := thinking.finish()) and listener:
            await listener.text(rest)
        message = completion.message.model_copy(update={"content": thinking.answer.rstrip()})
        counted = sum(map(self.tokens.of, messages)) + sum(map(self.tokens.of, tools))
        self.tokens.correct(counted, completion.usage.input_tokens)
        # Some servers report no usage, and a budget must still run out.
        self.used += Usage(
            input_tokens=completion.usage.input_tokens or counted,
            output_tokens=completion.usage.output_tokens or self.tokens.of(message),
        )
        if not message.content and not message.tool_calls:
            fix = "Raise `llm.max_output_tokens`." if completion.cut_short else "Try again, or choose another model."
            raise BadModelOutput(f"The model '{self.settings.model}' gave no answer. {fix}")
        return completion.model_copy(update={"message": message})

    async def structured(self, messages: Sequence[Message], kind: type[M], repairs: int = 2) -> M:
        """A validated value. The model is shown its mistake and asked again, at most `repairs` times.

        The schema goes into the prompt, because endpoints differ in which response formats they take.
        """
        schema = json.dumps(kind.model_json_schema(), ensure_ascii=False)
        turns = _with_instruction(messages, self._wording.say("json_format", "en", schema=schema))
        for _ in range(repairs + 1):
            completion = await self.complete(turns)
            try:
                return _parse(completion, kind)
            except ValidationError as error:
                problem = describe_errors(error.errors())
            except ValueError as error:
                problem = str(error)
            repair = Message(role="user", content=self._wording.say("json_repair", "en", problem=problem))
            turns = [*turns, Message(role="assistant", content=completion.message.content or "{}"), repair]
        raise BadModelOutput(
            f"The model '{self.settings.model}' gave no valid JSON in {repairs + 1} tries ({problem}). "
            "Choose a more capable model."
        )


def _with_instruction(messages: Sequence[Message], instruction: str) -> list[Message]:
    if messages[0].role != "system":
        return [Message(role="system", content=instruction), *messages]
    return [Message(role="system", content=f"{messages[0].content}\n\n{instruction}"), *messages[1:]]


def _parse(completion: Completion, kind: type[M]) -> M:
    if completion.cut_short:
        raise ValueError("the reply was cut off")
    return kind.model_validate(read_object(completion.message.content))
