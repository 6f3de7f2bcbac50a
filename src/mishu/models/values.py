"""What a call of a model gives."""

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
