"""Seeing what Mishu does: trace ids, spans, metrics, and keeping secrets out of all three."""

from mishu.telemetry.logs import stamp_logs
from mishu.telemetry.observer import (
    Activity,
    Observer,
    TelemetrySettings,
    activity_scope,
    current_activity,
    secrets_in,
    span,
)

__all__ = [
    "Activity",
    "Observer",
    "TelemetrySettings",
    "activity_scope",
    "current_activity",
    "secrets_in",
    "span",
    "stamp_logs",
]
