"""What text, messages and tools cost in a prompt."""

import math
import string
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

from mishu.core import Message, SettingsError, ToolSpec
from mishu.models.model_files import silence_libraries

_OVERHEAD = 8
_MOST_CORRECTION = 3
_TOOLS_REMEMBERED = 512
_ONE_EACH = (string.digits + string.punctuation + "\n").encode()


class Tokens:
    """The model's own tokenizer if one is set. Otherwise an estimate, raised when the provider reports more."""

    def __init__(self, encode: Callable[[str], int] | None = None) -> None:
        self._encode = encode
        self._correction = 1.0
        self._of_tool = lru_cache(_TOOLS_REMEMBERED)(self._uncorrected)

    @classmethod
    def load(cls, name: str | None, workspace: Path) -> "Tokens":
        if not name:
            return cls()
        silence_libraries()
        from tokenizers import Tokenizer

        from mishu.models.model_files import tokenizer_file

        try:
            tokenizer = Tokenizer.from_file(str(tokenizer_file(name, workspace))).compile()
        except Exception as error:  # the hub's client and the tokenizer raise types of their own
            raise SettingsError(
                f"`llm.tokenizer` could not be loaded ({type(error).__name__}). "
                f"'{name}' must be a tokenizer.json, or a Hugging Face model that has one."
            ) from error
        return cls(lambda text: len(tokenizer.encode_batch([text], padding=None, truncation=None)[0].ids))

    def of_text(self, text: str) -> int:
        return math.ceil(self._uncorrected(text) * self._correction)

    def _uncorrected(self, text: str) -> float:
        if self._encode:
            return self._encode(text)
        plain = text.encode("ascii", "ignore")
        letters, other = len(plain.translate(None, _ONE_EACH)), len(text.encode()) - len(plain)
        # Half a token a byte is 1.5 for a Chinese character and 2 for an emoji.
        return letters / 3.6 + len(plain) - letters + other / 2

    def of(self, part: Message | ToolSpec) -> int:
        if isinstance(part, ToolSpec):
            return math.ceil(self._of_tool(part.as_json) * self._correction) + _OVERHEAD
        extras = part.model_dump_json(include={"tool_calls", "provider"}) if part.tool_calls or part.provider else ""
        return self.of_text(part.content + extras) + _OVERHEAD

    def correct(self, counted: int, reported: int) -> None:
        """Short prompts say more about a provider's template than about its tokenizer."""
        if not self._encode and reported > counted > 200:
            self._correction = min(_MOST_CORRECTION, self._correction * reported / counted)
