"""A database's values as JSON."""

import math
from datetime import date, time, timedelta
from decimal import Decimal
from typing import TypeGuard

from pydantic import JsonValue

from mishu.core import storable


def cell(value: object) -> JsonValue:
    if value is None or isinstance(value, bool | int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if isinstance(value, Decimal):
        return _decimal(value)
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        return _duration(value)
    if isinstance(value, bytes | memoryview):
        return f"0x{value.hex()}"
    if isinstance(value, list):
        return [cell(item) for item in value]
    if isinstance(value, dict):
        return {str(key): cell(item) for key, item in value.items()}
    return storable(str(value))


def is_number(value: object) -> TypeGuard[int | float]:
    return isinstance(value, int | float) and not isinstance(value, bool)


def shown(value: JsonValue) -> str:
    if isinstance(value, float):
        return f"{value:,.{2 if abs(value) >= 1 else 6}f}".rstrip("0").rstrip(".")
    return f"{value:,}" if is_number(value) else "-" if value is None else str(value)


def _decimal(value: Decimal) -> JsonValue:
    """An amount too long for a float to keep its cents stays text."""
    if value.is_finite() and value == value.to_integral_value():
        return int(value)
    return float(value) if value.is_finite() and abs(value) < 10**13 else str(value)


def _duration(value: timedelta) -> str:
    """ISO 8601."""
    hours, seconds = divmod(abs(value).seconds, 3600)
    seconds_text = f"{seconds % 60 + abs(value).microseconds / 1e6:f}".rstrip("0").rstrip(".")
    return f"{'-' * (value < timedelta(0))}P{abs(value).days}DT{hours}H{seconds // 60}M{seconds_text}S"
