"""The names of the objects that a request touched, from its path and its response.

Only the fields listed here are read, so that nothing which a person or a model wrote can reach the audit log.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from mishu.gateway.addressing import RouteMatch

_OWN_FILES = "@"
# A segment of a path or a field of a response, and the kind of thing that it holds.
_KINDS = {
    "knowledge": "base",
    "bases": "base",
    "documents": "document",
    "files": "file",
    "data": "source",
    "sources": "source",
    "sessions": "session",
    "messages": "message",
    "message_ids": "message",
    "media": "message",
    "facts": "fact",
    "memories": "memory",
    "runs": "run",
    "reviews": "review",
    "users": "user",
    "keys": "key",
    "evaluations": "evaluation",
}
_LISTS = ("citations", "results", "edges", "readings", "routes", "kept")
_WRAPPERS = ("data", "details", "reply")
_REFERENCES = {"session_id": "session", "run_id": "run", "agent_run_id": "run", "document_id": "document"}
_NAMED_BY = {"base": "name", "source": "name", "user": "user_id"}
_SECTIONS = {"document": "document", "memory": "memory", "profile": "fact", "task_state": "fact"}


def objects_in_path(match: RouteMatch) -> Iterator[str]:
    given = match.parameters
    for before, segment in pairwise(match.route.split("/")):
        if segment == "{name}" and "kb" in given:
            yield f"document:{given['kb']}/{given['name']}"
        elif segment.startswith("{") and (name := segment.strip("{}")) in given:
            yield f"{_KINDS.get(before, before)}:{given[name]}"


def objects_in_response(match: RouteMatch, body: Any) -> Iterator[str]:
    kinds = [_KINDS[segment] for segment in match.route.split("/") if segment in _KINDS]
    return _within(body, kinds[-1] if kinds else None)


def _within(value: Any, kind: str | None) -> Iterator[str]:
    if not isinstance(value, dict):
        return
    yield from (f"{its_kind}:{name}" for its_kind, name in _own(value, kind) if name and isinstance(name, str))
    for field in _WRAPPERS:
        yield from _within(value.get(field), None)
    for field, items in value.items():
        if isinstance(items, list) and (field in _KINDS or field in _LISTS):
            for item in items:
                if not isinstance(item, str):
                    yield from _within(item, _KINDS.get(field))
                elif field in ("messages", "message_ids", "facts", "sessions", "files"):
                    yield f"{_KINDS[field]}:{item}"


def _own(value: dict[str, Any], kind: str | None) -> Iterator[tuple[str, Any]]:
    if "kb" in value:
        id, name = value.get("document_id") or value.get("id"), value.get("document") or value.get("name")
        if str(value["kb"]).startswith(_OWN_FILES):  # the name of a person's own file is theirs alone
            yield "file", id
        else:
            yield from (("document", id), ("document", f"{value['kb']}/{name}"))
        return
    if kind:
        yield kind, value.get(_NAMED_BY.get(kind, "id"))
    elif value.get("kind") in ("message", "fact"):
        yield value["kind"], value.get("id")
    elif section := _SECTIONS.get(str(value.get("section"))):
        yield section, value.get("id")
    if value.get("handler") == "data":
        yield "source", value.get("name")
    if isinstance(plan := value.get("plan"), dict):
        yield "source", plan.get("source")
    yield from ((its_kind, value.get(field)) for field, its_kind in _REFERENCES.items())
