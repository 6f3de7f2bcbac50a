"""Seeing what Mishu does: trace ids, spans, metrics, and keeping secrets out of all three."""

from mishu.telemetry.activity import Activity, acting, current, span
from mishu.telemetry.logs import stamp_logs
from mishu.telemetry.observer import Observer, TelemetrySettings
from mishu.telemetry.secrecy import secrets_in

__all__ = ["Activity", "Observer", "TelemetrySettings", "acting", "current", "secrets_in", "span", "stamp_logs"]
