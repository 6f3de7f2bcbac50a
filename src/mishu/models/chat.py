"""The language model, as the rest of Mishu sees it."""

import asyncio
import json
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol, TypeVar

from pydantic import BaseModel, ValidationError

from mishu.core import BadModelOutput, Message, Value, describe_errors, storable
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


class Completion(Value):
    message: Message
    usage: Usage
    cut_short: bool


class Listener(Protocol):
    async def text(self, delta: str) -> None: ...

    async def restart(self) -> None:
        """The text so far was not part of the answer."""


class ChatModel:
    """Every failure is a `ModelUnavailable` whose message names the cause and the setting to look at."""

    def __init__(self, settings: LlmSettings, wording: Wording) -> None:
        self.settings = settings
        self._wording = wording
        self._wire: Wire | None = None
        self._loading = asyncio.Lock()

    async def load(self) -> "Wire":
        """Import the client library, which takes seconds, off the event loop."""

        def load() -> "Wire":
            silence_libraries()
            from mishu.models.wire import Wire

            return Wire(self.settings)

        async with self._loading:
            self._wire = self._wire or await asyncio.to_thread(load)
            return self._wire

    async def close(self) -> None:
        if self._wire:
            await self._wire.close()

    async def complete(self, messages: Sequence[Message], listener: Listener | None = None) -> Completion:
        """Streams if there is a listener. Reasoning reaches neither it nor the message's content."""
        wire = await self.load()
        thinking = ThinkingFilter()

        async def receive(piece: str) -> None:
            void, text = thinking.feed(storable(piece))
            if listener and void:
                await listener.restart()
            if listener and text:
                await listener.text(text)

        completion = await wire.request(messages, receive, stream=listener is not None)
        if (rest := thinking.finish()) and listener:
            await listener.text(rest)
        message = completion.message.model_copy(update={"content": thinking.answer.rstrip()})
        if not message.content:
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
            turns = [*turns, completion.message, repair]
        raise BadModelOutput(
            f"The model '{self.settings.model}' gave no valid JSON in {repairs + 1} tries ({problem}). "
            "Choose a more capable model."
        )


def _with_instruction(messages: Sequence[Message], instruction: str) -> list[Message]:
    if messages[0].role != "system":
        return [Message(role="system", content=instruction), *messages]
    return [Message(role="system", content=f"{messages[0].content}\n\n{instruction}"), *messages[1:]]


def _parse(completion: Completion, kind: type[M]) -> M:
    import json_repair

    # Repair mends quotes and commas. It would also close a reply that broke off, and so invent its end.
    found = re.search(r"\{.*\}", completion.message.content, re.DOTALL)
    if completion.cut_short or (found and not is_closed(completion.message.content[found.start() :])):
        raise ValueError("the reply was cut off")
    if not found:
        raise ValueError("the reply holds no whole JSON object")
    return kind.model_validate(json_repair.loads(found[0]))


def is_closed(text: str) -> bool:
    """Whether the JSON object that `text` starts with comes to its end."""
    depth = 0
    for token in re.finditer(r'"(?:[^"\\]|\\.)*+"?|[{}]', text):
        depth += {"{": 1, "}": -1}.get(token[0], 0)
        if not depth:
            return True
    return False
