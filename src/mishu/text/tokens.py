"""Token counts without a tokenizer."""

import math


def estimate_tokens(text: str) -> int:
    """A count that errs high for today's chat models: 1.25 a Chinese character, 1 for 3.3 ASCII characters."""
    ascii_length = len(text.encode("ascii", "ignore"))
    return math.ceil(ascii_length / 3.3 + (len(text) - ascii_length) * 1.25)
