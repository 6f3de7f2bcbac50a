"""One workspace's metrics and spans. Nothing is sent anywhere until an endpoint is set."""

import re
import secrets
from collections.abc import Callable, Iterable
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest, start_http_server
from pydantic import Field, SecretStr

from mishu.core import SettingsError, Unavailable, Value
from mishu.telemetry.secrecy import OWN_KEY

if TYPE_CHECKING:
    from mishu.telemetry.activity import Activity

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
