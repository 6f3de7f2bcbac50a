"""Spans over OTLP. The provider is our own, so a program that embeds Mishu keeps its global one."""

from collections.abc import Callable
from typing import Any

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.sdk.trace.id_generator import RandomIdGenerator


class _Ids(RandomIdGenerator):
    """A trace has its id before its first span, since replies and logs carry it whether or not spans are sent."""

    trace_id = 0

    def generate_trace_id(self) -> int:
        return self.trace_id


class Exporter:
    def __init__(self, endpoint: str, headers: dict[str, str]) -> None:
        address = endpoint.rstrip("/").removesuffix("/v1/traces") + "/v1/traces"
        self._ids = _Ids()
        self._provider = TracerProvider(
            resource=Resource.create({"service.name": "mishu"}), id_generator=self._ids, shutdown_on_exit=False
        )
        self._provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(address, headers=headers, timeout=5)))
        self._tracer = self._provider.get_tracer("mishu")

    def close(self) -> None:
        self._provider.shutdown()

    def begin(self, name: str, trace_id: str, parent: str | None) -> tuple[str, Callable[[dict[str, Any]], None]]:
        self._ids.trace_id, context = int(trace_id, 16), Context()
        if parent:
            above = trace.SpanContext(
                self._ids.trace_id, int(parent, 16), True, trace.TraceFlags(trace.TraceFlags.SAMPLED)
            )
            context = trace.set_span_in_context(trace.NonRecordingSpan(above), context)
        span = self._tracer.start_span(name, context)

        def finish(attributes: dict[str, Any]) -> None:
            span.set_attributes(attributes)
            if "error.type" in attributes:
                span.set_status(trace.StatusCode.ERROR)
            span.end()

        return f"{span.get_span_context().span_id:016x}", finish
