"""Shrinking a conversation with tool calls. It only ever leaves out whole pieces, so no figure is reworded."""

from collections.abc import Sequence
from typing import Any

from mishu.context.assembly import Entry, Record
from mishu.core import Message, TooLarge
from mishu.models import Tokens
from mishu.text import pieces

_ABORTED = "[This call was broken off and has no result.]"
_SHORTENED = "\n[The rest was left out to save room.]"
_LEFT_OUT = "\n\n[Earlier calls, left out to save room: {}]"
_OPENINGS = (400, 60, 0)
_FRESH_ROUNDS = 8
_LARGE = 0.2


def compact(messages: Sequence[Message], budget: int, counter: Tokens, is_brief: bool = False) -> list[Message]:
    """The rules and the last request stay. Old results shrink, then old turns go, and the newest result goes last.

    A call, its reasoning and its results are kept or dropped together, as providers demand. A loop that
    `is_brief` keeps its results whole while they fit.
    """
    groups = _groups(messages)
    request = max(at for at, group in enumerate(groups) if group[0].role == "user")
    pinned = {request, *(at for at, group in enumerate(groups) if group[0].role == "system")}
    kept, dropped = dict(enumerate(groups)), dict[str, int]()

    def assembled() -> list[Message]:
        note = _LEFT_OUT.format(", ".join(f"{name} x{count}" for name, count in dropped.items())) if dropped else ""
        noted = {request: [Message(role="user", content=groups[request][0].content + note)]}
        return [message for group in (kept | noted).values() for message in group]

    def excess() -> int:
        return sum(map(counter.of, assembled())) - budget

    def shorten(at: int, tokens: int) -> None:
        if excess() > 0:
            kept[at] = [_shortened(message, tokens, counter) for message in groups[at]]

    def drop(at: int) -> None:
        orphaned = 0 < at < request and at - 1 not in kept and groups[at][0].role != "user"
        if orphaned or excess() > 0:
            del kept[at]
            for call in groups[at][0].tool_calls if at > request else ():
                dropped[call.name] = dropped.get(call.name, 0) + 1

    free = [at for at in kept if at not in pinned]
    older, newest = (free[:-1], free[-1:]) if free and free[-1] > request else (free, [])
    # Whatever the room, a result that has been read shrinks if it is large or many rounds old.
    for age, at in enumerate(reversed([] if is_brief else older)):
        if age >= _FRESH_ROUNDS or (age and sum(map(counter.of, groups[at][1:])) > budget * _LARGE):
            kept[at] = [_shortened(message, _OPENINGS[0], counter) for message in groups[at]]
    for tokens in _OPENINGS[:2]:
        for at in older:
            shorten(at, tokens)
    for at in older:
        drop(at)
    for at in newest:
        results = sum(map(counter.of, groups[at][1:]))
        for tokens in (max(0, (results - excess()) // max(1, len(groups[at]) - 1) - 40), *_OPENINGS):
            shorten(at, tokens)
        drop(at)
    if excess() > 0:
        dropped.clear()
    if excess() > 0:
        raise TooLarge(
            f"The instructions and the request need about {budget + excess()} tokens, and the model has room for "
            f"{budget}. Shorten them, offer fewer tools, or raise `llm.context_window` if the model takes more."
        )
    return assembled()


def record_of(messages: Sequence[Message], kept: Sequence[Message], budget: int, counter: Tokens) -> Record:
    """What `compact` did, by call id or place."""
    results = {message.call_id: message for message in kept if message.call_id}
    calls = {call.id for message in kept for call in message.tool_calls}
    entries = []
    for at, message in enumerate(messages):
        shown = results.get(message.call_id or "")
        if not message.call_id:
            here = {call.id for call in message.tool_calls} <= calls and any(
                m.content.startswith(message.content) for m in kept
            )
            shown = message if here else None
        reason: Any = "no_room" if not shown else "shortened" if shown != message else None
        section = "tool_results" if message.call_id else "rules" if message.role == "system" else "history"
        entries.append(
            Entry(section=section, id=message.call_id or str(at), tokens=counter.of(shown or message), reason=reason)
        )
    dropped = [entry for entry in entries if entry.reason == "no_room"]
    return Record(
        budget=budget, tokens=sum(map(counter.of, kept)), kept=[e for e in entries if e not in dropped], dropped=dropped
    )


def _groups(messages: Sequence[Message]) -> list[list[Message]]:
    """Each message with the results of its calls. A result without a call is dropped, and a call gets a result."""
    groups: list[list[Message]] = []
    for message in messages:
        if message.role != "tool":
            missing = [Message(role="tool", content=_ABORTED, call_id=call.id) for call in message.tool_calls]
            groups.append([message, *missing])
        elif groups and message.call_id:
            groups[-1] = [message if one.call_id == message.call_id else one for one in groups[-1]]
    return groups


def _shortened(message: Message, tokens: int, counter: Tokens) -> Message:
    if message.role != "tool" or counter.of(message) <= tokens + 30:
        return message
    opening = pieces(message.content[: 4 * tokens + 200], tokens)[0][1] if tokens and message.content.strip() else 0
    return message.model_copy(update={"content": message.content[:opening] + _SHORTENED})
