"""What the running task is doing, and for whom. It is for accounts and traces only, and never decides a permission."""

import re
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from mishu.core import Principal

if TYPE_CHECKING:
    from mishu.telemetry.observer import Observer

_TRACEPARENT = re.compile(r"00-(?!0{32})([0-9a-f]{32})-([0-9a-f]{16})-[0-9a-f]{2}")
_NO_SPAN = "0" * 16


@dataclass(frozen=True)
class Activity:
    """`request_id` is the run that began the work, which a caller cannot choose as they can a trace's id."""

    observer: "Observer | None" = None
    trace_id: str = ""
    span_id: str = _NO_SPAN
    principal: Principal | None = None
    feature: str = "other"
    request_id: str = ""
    own_model: Any = None

    @property
    def traceparent(self) -> str:
        """In the W3C's form. Work that is in no trace begins one."""
        return f"00-{self.trace_id or secrets.token_hex(16)}-{self.span_id}-01"

    @property
    def parent(self) -> str | None:
        return None if self.span_id == _NO_SPAN else self.span_id


_activity = ContextVar[Activity]("mishu.activity")


def current() -> Activity:
    return _activity.get(None) or Activity()


@contextmanager
def acting(traceparent: str | None = None, **changes: Any) -> Iterator[Activity]:
    """A `traceparent` that cannot be read begins a new trace."""
    if traceparent is not None:
        found = _TRACEPARENT.fullmatch(traceparent)
        changes |= {
            "trace_id": found[1] if found else secrets.token_hex(16),
            "span_id": found[2] if found else _NO_SPAN,
        }
    token = _activity.set(activity := replace(current(), **changes))
    try:
        yield activity
    finally:
        _activity.reset(token)


@contextmanager
def span(operation: str, name: str = "", **attributes: Any) -> Iterator[dict[str, Any]]:
    """Times a piece of work. Attributes can be added to what it yields; an error gives only its type."""
    if not (observer := (activity := current()).observer):
        yield attributes
        return
    began, (id, finish) = time.monotonic(), observer.begin(f"{operation} {name}".strip(), activity)
    try:
        with acting(span_id=id or activity.span_id):
            yield attributes
    except Exception as error:
        attributes["error.type"] = getattr(error, "type", type(error).__name__)
        raise
    finally:
        finish(attributes)
        observer.seconds.labels(operation, name, "error.type" not in attributes).observe(time.monotonic() - began)
