"""What nodes ask for and return, as the JSON that the log keeps."""

import json
from typing import Any, Literal

from langgraph.types import Command, Send
from pydantic import BaseModel, JsonValue
from pydantic_core import to_jsonable_python

from mishu.core import MishuError, Value
from mishu.tools import as_json, as_text


class ToolRequest(Value):
    tool: str
    arguments: dict[str, JsonValue]


class InterruptRequest(Value):
    kind: Literal["approval", "clarification"]
    role: str | None
    shown: dict[str, JsonValue]


class StoredSend(Value):
    node: str
    input: JsonValue


class NodeUpdate(Value):
    """One dictionary or `Command` that a node returned."""

    values: JsonValue
    goto: list[str | StoredSend] = []


def to_json(value: Any, what: str) -> Any:
    try:
        jsonable = to_jsonable_python(value)
        json.dumps(jsonable, allow_nan=False)
    except (ValueError, TypeError) as error:
        raise MishuError(f"{what} cannot be stored as JSON: {error}. Use text, numbers, lists and dicts.") from None
    return as_json(jsonable)


def interrupt_of(value: Any, node: str) -> InterruptRequest:
    given = to_json(value, f"The question of the node '{node}'")
    shown: dict[str, Any] = given if isinstance(given, dict) else {"message": as_text(given)}
    kind, role = shown.pop("kind", "clarification"), shown.pop("role", None)
    # A misspelt approval would be answered in words, and "no" is true.
    if kind not in ("approval", "clarification") or not isinstance(role, str | None):
        raise MishuError(f"The node '{node}' needs 'approval' or 'clarification' for `kind`, and a name for `role`.")
    shown["message"] = as_text(shown.get("message") or shown)
    return InterruptRequest.model_validate({"kind": kind, "role": role, "shown": shown})


def updates_of(returned: Any, node: str) -> list[NodeUpdate]:
    what = f"What the node '{node}' returned"
    several = isinstance(returned, list | tuple) and any(isinstance(part, Command) for part in returned)
    updates = []
    for part in returned if several else [returned]:
        command: Command[Any] = Command(goto=part) if isinstance(part, Send) else part
        if not isinstance(command, Command):
            command = Command(update=part)
        if command.graph:
            raise MishuError(f"The node '{node}' sends a Command to another graph. Route from its result instead.")
        targets = [command.goto] if isinstance(command.goto, str | Send) else command.goto
        goto = [StoredSend(node=to.node, input=to_json(to.arg, what)) if isinstance(to, Send) else to for to in targets]
        updates.append(NodeUpdate(values=to_json(_written(command.update), what), goto=goto))
    return updates


def commands_of(updates: list[NodeUpdate]) -> list[Command[Any]]:
    commands: list[Command[Any]] = []
    for update in updates:
        goto = [Send(to.node, to.input) if isinstance(to, StoredSend) else to for to in update.goto]
        commands.append(Command(update=update.values, goto=goto))
    return commands


def _written(update: Any) -> Any:
    """As in LangGraph, a model's field that was left at None writes nothing."""
    if isinstance(update, BaseModel):
        return {name: value for name, value in update if value is not None or name in update.model_fields_set}
    if update is None or isinstance(update, dict) or hasattr(update, "__dataclass_fields__"):
        return update
    raise MishuError(f"A node returned a {type(update).__name__}. Return a dict of the fields that change.")
