"""What a chat client asks for itself, such as a conversation's title. It is no turn, and nothing of it is stored."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from pydantic import JsonValue

from mishu.chat import Oversight
from mishu.core import Message, ModelUnavailable, Principal
from mishu.models import ChatModel, read_object
from mishu.runtime import Runtime
from mishu.telemetry import acting

_HISTORY = "<chat_history>"
# Open WebUI marks these requests in no way, so they are known by its templates. A turn that brings the client's own
# passages also starts with "### Task:", but has a <context>.
_TEMPLATE = re.compile(
    r"\s*(?:### Task:.{0,400}?(?:chat history|autocompletion)"
    r"|Create a concise, 3-5 word (?:title|phrase)"
    r"|Your task is to reflect the speaker's likely facial expression"
    r"|You have been provided with a set of responses from various models"
    r"|Available Tools: ?\[)",
    re.DOTALL,
)
_SPEAKER = re.compile(r"^(USER|ASSISTANT|SYSTEM): ", re.MULTILINE)
_MAX_PROMPT_LENGTH = 30_000
_TITLE_CHARACTERS = 40
_QUERY_CHARACTERS = 300


def is_client_task(headers: Mapping[str, str], messages: Sequence[Message]) -> bool:
    # A client that does not know the placeholder sends it as it stands, with every request.
    if headers.get("x-openwebui-task", "") not in ("", "{{TASK}}"):
        return True
    text = messages[-1].content.strip()
    if "<context>" in text.partition(_HISTORY)[0]:
        return False
    has_history = _HISTORY in text and (text.startswith("### Task:") or text.endswith("</chat_history>"))
    openings = [text, *(one.content for one in messages[:1] if one.role == "system" and "tool_calls" in one.content)]
    return has_history or any(map(_TEMPLATE.match, openings))


@dataclass(frozen=True)
class ClientTasks:
    model: ChatModel | None
    oversight: Oversight
    runtime: Runtime

    async def answer(self, principal: Principal, messages: Sequence[Message], use_model: bool) -> str:
        """The small model's answer, with no documents, memory or tools. Failing that, the plainest one that fits."""
        if sum(len(one.content) for one in messages) > _MAX_PROMPT_LENGTH:
            half = _MAX_PROMPT_LENGTH // 2
            use_model, messages = (
                False,
                [one.model_copy(update={"content": one.content[:half]}) for one in messages[-1:]],
            )
        judged = [self.oversight.incoming.judge(one.content) for one in messages]
        is_allowed = all(one.action in (None, "mask") for one in judged)
        plain = _fallback_answer("\n".join(one.text for one in judged), is_allowed)
        if self.model and use_model and is_allowed:
            masked = [one.model_copy(update={"content": said.text}) for one, said in zip(messages, judged, strict=True)]
            own = await self.runtime.surroundings(principal)
            with acting(principal=principal, feature="client_task", **own), suppress(ModelUnavailable, ValueError):
                written = self.oversight.outgoing.judge((await self.model.small.complete(masked)).message.content)
                if written.action in (None, "mask"):
                    if not plain:
                        return written.text
                    if plain.keys() <= (found := read_object(written.text)).keys():
                        return json.dumps(found, ensure_ascii=False)
        return json.dumps(plain, ensure_ascii=False) if plain else ""


def _fallback_answer(prompt: str, may_quote: bool) -> dict[str, JsonValue]:
    """In the JSON form that the prompt's instructions ask for; empty if they name none."""
    instructions, _, rest = prompt.partition(_HISTORY)
    parts = _SPEAKER.split(rest.partition("</chat_history>")[0] if may_quote else "")
    asked = [" ".join(words.split()) for who, words in zip(parts[1::2], parts[2::2], strict=True) if who == "USER"]
    answers: dict[str, JsonValue] = {
        "title": asked[0][:_TITLE_CHARACTERS] if asked else "Mishu",
        "tags": ["General"],
        "follow_ups": [],
        "queries": [words[:_QUERY_CHARACTERS] for words in asked[-1:]],
        "prompt": "".join(asked[-1:]),
        "tool_calls": [],
        "text": "",
    }
    named = [key for key in answers if f'"{key}"' in instructions] or [key for key in answers if key in instructions]
    return {key: answers[key] for key in named[:1]}
