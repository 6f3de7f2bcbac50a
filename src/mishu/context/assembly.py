"""Choosing what goes into a prompt."""

import re
from collections.abc import Sequence

from pydantic import Field

from mishu.core import Message, TooLarge, Value
from mishu.text import estimate_tokens

_MESSAGE_OVERHEAD = 8
# While there is history, snippets leave it this much of the room.
_HISTORY_SHARE = 0.25
_OWN_TAG = re.compile(r"<(?=\s*/?\s*source\b)", re.IGNORECASE)
_IN_ATTRIBUTE = str.maketrans('<>"\n', "‹›' ")


class Snippet(Value):
    kind: str
    label: str
    text: str


class Prompt(Value):
    messages: list[Message]
    kept: list[int] = Field(description="Which snippets it holds. It numbers them from 1, in this order.")
    dropped_turns: int


def assemble(rules: str, history: Sequence[Message], snippets: Sequence[Snippet], request: str, budget: int) -> Prompt:
    """The rules and the request always fit or nothing does; then snippets, best first; then history, newest first.

    What changes least comes first, for providers' prompt caches.
    """
    room = budget - _cost(rules) - _cost(request)
    if room < 0:
        raise TooLarge(
            f"This message needs about {budget - room} tokens with its instructions, and the model has room for "
            f"{budget}. Shorten it, or raise `llm.context_window` if the model takes more."
        )
    reserved = min(int(room * _HISTORY_SHARE), sum(_cost(message.content) for message in history))
    kept: list[int] = []
    blocks: list[str] = []
    for at, snippet in enumerate(snippets):
        block = _block(len(kept) + 1, snippet)
        if _cost(block) <= room - (reserved if kept else 0):
            room -= _cost(block)
            kept.append(at)
            blocks.append(block)
    start = len(history)
    while start and (room := room - _cost(history[start - 1].content)) >= 0:
        start -= 1
    while start < len(history) and history[start].role != "user":
        start += 1
    last = Message(role="user", content="\n\n".join([*blocks, request]))
    messages = [Message(role="system", content=rules), *_alternating([*history[start:], last])]
    return Prompt(messages=messages, kept=kept, dropped_turns=start)


def _cost(text: str) -> int:
    return estimate_tokens(text) + _MESSAGE_OVERHEAD


def _block(number: int, snippet: Snippet) -> str:
    """A snippet's own text cannot close its tag and pass for the request."""
    label, text = snippet.label.translate(_IN_ATTRIBUTE), _OWN_TAG.sub("&lt;", snippet.text)
    return f'<source kind="{snippet.kind}" from="{label}">\n[{number}] {text}\n</source>'


def _alternating(messages: Sequence[Message]) -> list[Message]:
    """Some chat templates refuse two turns in a row from one side, as a failed or erased turn leaves."""
    merged: list[Message] = []
    for message in messages:
        if merged and merged[-1].role == message.role:
            message = Message(role=message.role, content=f"{merged.pop().content}\n\n{message.content}")
        merged.append(message)
    return merged
