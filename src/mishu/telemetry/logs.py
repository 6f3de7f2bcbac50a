"""Log lines with their trace's id, and without secrets."""

import logging

from mishu.telemetry.observer import Observer, current_activity


class _Stamping(logging.Formatter):
    def __init__(self, observer: Observer) -> None:
        super().__init__("%(asctime)s %(levelname)s [%(trace_id)s] %(message)s")
        self._observer = observer

    def format(self, record: logging.LogRecord) -> str:
        record.trace_id = current_activity().trace_id or "-"
        return self._observer.redacted(super().format(record))


def stamp_logs(observer: Observer) -> None:
    """For a process that is ours. A program that embeds Mishu formats its own logs."""
    for handler in logging.getLogger().handlers:
        handler.setFormatter(_Stamping(observer))
