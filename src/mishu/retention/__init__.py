"""A server's upkeep: removing what has been kept long enough, and watching for stuck runs."""

from mishu.retention.service import Retention, RetentionSettings

__all__ = ["Retention", "RetentionSettings"]
