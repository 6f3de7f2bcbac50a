"""JSON objects as models write them."""

import json
import re
from typing import Any

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"?|(?<=[{\[:,])\s*+\'(?:[^\'\\]|\\.)*+\'?|[{}]', re.DOTALL)
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def read_object(text: str) -> dict[str, Any]:
    """Mends quotes and commas. Raises `ValueError` for an object that broke off, since mending would invent its end."""
    if (start := text.find("{")) < 0:
        raise ValueError("the reply holds no whole JSON object")
    depth = 0
    for token in _TOKEN.finditer(text, start):
        depth += {"{": 1, "}": -1}.get(token[0], 0)
        if not depth:
            return _load(text[start : token.end()])
    raise ValueError("the reply was cut off")


def _load(text: str) -> dict[str, Any]:
    import json_repair

    try:
        found = json_repair.loads(text)
        written = json.dumps(found, ensure_ascii=False, allow_nan=False)
    except RecursionError:
        raise ValueError("the JSON is nested too deeply") from None
    if not isinstance(found, dict) or _UNSTORABLE.search(written) or "\\u0000" in written:
        raise ValueError("the JSON cannot be read, or holds a character that cannot be stored")
    return found
