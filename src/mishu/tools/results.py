"""A tool's result as stored, and as the model reads it."""

import json
from typing import Any

from pydantic import JsonValue
from pydantic_core import to_jsonable_python

from mishu.core import storable

MAX_CHARACTERS = 2_000_000


def as_json(result: Any) -> JsonValue:
    """Never fails, because by now the tool has acted. What JSON cannot hold becomes text."""
    try:
        plain = to_jsonable_python(result, fallback=str, inf_nan_mode="strings", bytes_mode="base64")
        text = json.dumps(plain, ensure_ascii=False, allow_nan=False)
    except (ValueError, TypeError, RecursionError):
        return storable(str(result))[:MAX_CHARACTERS]
    if len(text) > MAX_CHARACTERS:
        return f"{storable(as_text(plain))[:MAX_CHARACTERS]}\n[The rest was not kept: it is too long.]"
    return cleaned(plain)


def cleaned(value: Any) -> JsonValue:
    if isinstance(value, dict):
        return {storable(str(key)): cleaned(item) for key, item in value.items()}
    if isinstance(value, list):
        return [cleaned(item) for item in value]
    clean: JsonValue = storable(value) if isinstance(value, str) else value
    return clean


def as_text(result: JsonValue) -> str:
    return result if isinstance(result, str) and result else json.dumps(result, ensure_ascii=False)
