"""Keeping libraries from calling home."""

import os


def silence_libraries() -> None:
    """They read these when imported, so call this first."""
    for name in ("ORT_DISABLE_TELEMETRY", "PYDANTIC_AI_NO_VERSION_CHECK", "HF_HUB_DISABLE_TELEMETRY"):
        os.environ.setdefault(name, "1")
