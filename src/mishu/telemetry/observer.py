"""The running task's activity, and one workspace's metrics and spans. Nothing is sent until an endpoint is set."""

import re
import secrets
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from importlib.util import find_spec
from typing import Any
from urllib.parse import unquote, urlsplit

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest, start_http_server
from pydantic import BaseModel, Field, SecretStr

from mishu.core import Principal, SettingsError, Unavailable, Value

_TRACEPARENT = re.compile(r"00-(?!0{32})([0-9a-f]{32})-([0-9a-f]{16})-[0-9a-f]{2}")
_NO_SPAN = "0" * 16


@dataclass(frozen=True)
class Activity:
    """What the running task is doing, and for whom. It is for accounts and traces, and never decides a permission.

    `request_id` is the run that began the work, which a caller cannot choose as they can a trace's id.
    """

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


def current_activity() -> Activity:
    return _activity.get(None) or Activity()


@contextmanager
def activity_scope(traceparent: str | None = None, **changes: Any) -> Iterator[Activity]:
    """A `traceparent` that cannot be read begins a new trace."""
    if traceparent is not None:
        found = _TRACEPARENT.fullmatch(traceparent)
        changes |= {
            "trace_id": found[1] if found else secrets.token_hex(16),
            "span_id": found[2] if found else _NO_SPAN,
        }
    token = _activity.set(activity := replace(current_activity(), **changes))
    try:
        yield activity
    finally:
        _activity.reset(token)


@contextmanager
def span(operation: str, name: str = "", **attributes: Any) -> Iterator[dict[str, Any]]:
    """Times a piece of work. Attributes can be added to what it yields; an error gives only its type."""
    if not (observer := (activity := current_activity()).observer):
        yield attributes
        return
    began, (id, finish) = time.monotonic(), observer.begin(f"{operation} {name}".strip(), activity)
    try:
        with activity_scope(span_id=id or activity.span_id):
            yield attributes
    except Exception as error:
        attributes["error.type"] = getattr(error, "type", type(error).__name__)
        raise
    finally:
        finish(attributes)
        observer.seconds.labels(operation, name, "error.type" not in attributes).observe(time.monotonic() - began)


OWN_KEY = r"mishu_[0-9a-f]{64}"


def secrets_in(value: object) -> Iterator[str]:
    """Of an address only its password, and of `Bearer KEY` the key."""
    if isinstance(value, SecretStr):
        text = value.get_secret_value()
        try:
            password = urlsplit(text).password or "" if "://" in text else text.rpartition(" ")[2]
        except ValueError:
            password = text
        yield from {password, unquote(password)}
    elif isinstance(value, BaseModel | Mapping | list | tuple):
        parts = dict(value).values() if isinstance(value, BaseModel | Mapping) else value
        for part in parts:
            yield from secrets_in(part)


_BUCKETS = (0.01, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120)
_SHORTEST_SECRET = 8

Finish = Callable[[dict[str, Any]], None]


class TelemetrySettings(Value):
    endpoint: str | None = Field(default=None, pattern=r"^https?://\S+$", description="A receiver of OTLP over HTTP.")
    headers: dict[str, SecretStr] = Field(default={}, description="Headers to send with the traces.")
    message_text: bool = Field(default=False, description="Send prompts and answers too, beyond the reach of erasure.")


class Observer:
    """`configuration` is the version of the prompts and model settings in use."""

    def __init__(self, settings: TelemetrySettings) -> None:
        self.settings = settings
        self.configuration: str | None = None
        self.registry = own = CollectorRegistry()
        labels = ["operation", "name", "ok"]
        self.seconds = Histogram(
            "mishu_operation_seconds",
            "Requests, runs, searches, tools and model calls",
            labels,
            registry=own,
            buckets=_BUCKETS,
        )
        self.tokens = Counter("mishu_model_tokens", "Tokens", ["model", "feature", "direction"], registry=own)
        self.cost = Counter("mishu_model_cost", "By the prices in the settings", ["model", "feature"], registry=own)
        self.replies = Counter("mishu_replies", "Chat replies", ["type", "degraded"], registry=own)
        self.runs = Gauge("mishu_runs", "Runs that have not ended", ["status"], registry=own)
        self._secrets: set[str] = set()
        self._pattern = re.compile(OWN_KEY)
        self._exporter = None
        if settings.endpoint:
            if not find_spec("opentelemetry") or not find_spec("opentelemetry.sdk"):
                raise SettingsError("`telemetry.endpoint` needs OpenTelemetry: pip install 'mishu[otel]'")
            from mishu.telemetry.otlp import Exporter

            headers = {name: value.get_secret_value() for name, value in settings.headers.items()}
            self._exporter = Exporter(str(settings.endpoint), headers)

    def close(self) -> None:
        if self._exporter:
            self._exporter.close()

    def keep_secret(self, values: Iterable[str]) -> None:
        self._secrets.update(value for value in values if len(value) >= _SHORTEST_SECRET)
        self._pattern = re.compile("|".join([*map(re.escape, sorted(self._secrets, key=len, reverse=True)), OWN_KEY]))

    def redacted(self, text: str) -> str:
        return self._pattern.sub("[secret]", text)

    def begin(self, name: str, activity: "Activity") -> tuple[str | None, Finish]:
        if not self._exporter:
            return None, lambda _: None
        id, finish = self._exporter.begin(name, activity.trace_id or secrets.token_hex(16), activity.parent)
        return id, lambda said: finish(
            {key: self.redacted(v) if isinstance(v, str) else v for key, v in said.items() if v is not None}
        )

    def exposition(self) -> bytes:
        return generate_latest(self.registry)

    def serve(self, host: str, port: int) -> int:
        """The metrics of a process that has no gateway, until it ends. Gives the port."""
        try:
            return start_http_server(port, host, self.registry)[0].server_port
        except OSError as error:
            raise Unavailable(f"Cannot serve metrics on {host}:{port}: {error.strerror}. Choose another.") from None
