"""Kinds of value that settings, dictionaries and forms all declare."""

import re
from decimal import Decimal
from typing import Annotated
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator

from mishu.core.values import Name


def _check_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (LookupError, ValueError, OSError):
        raise ValueError("is not a time zone; use a name such as Asia/Shanghai or UTC") from None
    return name


def _check_pattern(text: str) -> str:
    try:
        re.compile(text)
    except re.error as error:
        raise ValueError(f"is not a regular expression: {error}") from None
    return text


Names = Annotated[list[Name], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]
Pattern = Annotated[str, AfterValidator(_check_pattern)]
Zone = Annotated[str, AfterValidator(_check_zone)]


def plain_number(value: Decimal | float) -> int | float:
    return int(value) if value == int(value) else float(value)
