"""What a call of a model gives."""

import json
import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mishu.core import Message, ModelUnavailable, ToolsRefused, Value

Vectors = NDArray[np.float32]


class Usage(Value):
    input_tokens: int = 0
    output_tokens: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            input_tokens=self.input_tokens + other.input_tokens, output_tokens=self.output_tokens + other.output_tokens
        )


class Completion(Value):
    message: Message
    usage: Usage
    cut_short: bool


class NoToolSupport(ToolsRefused):
    """The endpoint says that it takes no tools at all, so the fault is not in this one request."""


class Outage(ModelUnavailable):
    """A failure of the server, and not of the request. `wait` is its Retry-After, and `silent` means a time-out."""

    def __init__(self, message: str, wait: float | None = None, silent: bool = False) -> None:
        super().__init__(message)
        self.wait = wait
        self.silent = silent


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
