"""Keywords and patterns, which name an intent outright."""

import re
from collections.abc import Sequence

from mishu.core import SettingsError
from mishu.intents.values import Intent
from mishu.text import normalise

# A careless pattern can take very long on a long text.
_PATTERN_CHARACTERS = 500


class Rules:
    def __init__(self, intents: Sequence[Intent]) -> None:
        self._keywords = [(_fold(keyword), intent.name) for intent in intents for keyword in intent.keywords]
        self._patterns = [(_compile(pattern, intent), intent.name) for intent in intents for pattern in intent.patterns]

    def matching(self, text: str) -> set[str]:
        folded, start = _fold(text), text[:_PATTERN_CHARACTERS]
        by_keyword = {name for keyword, name in self._keywords if keyword and _holds(folded, keyword)}
        return by_keyword | {name for pattern, name in self._patterns if pattern.search(start)}


def _fold(text: str) -> str:
    return " ".join(normalise(text).replace("’", "'").split())


def _holds(text: str, keyword: str) -> bool:
    if keyword not in text:
        return False
    # \b would not do: it sees no boundary between a Chinese character and a Latin word.
    before = "(?<![a-z0-9])" if re.match("[a-z0-9]", keyword[0]) else ""
    after = "(?![a-z0-9])" if re.match("[a-z0-9]", keyword[-1]) else ""
    return bool(re.search(before + re.escape(keyword) + after, text))


def _compile(pattern: str, intent: Intent) -> re.Pattern[str]:
    try:
        return re.compile(pattern, re.IGNORECASE)
    except (re.error, OverflowError) as error:
        raise SettingsError(
            f"The pattern {pattern!r} of the intent {intent.name!r} is not a regular expression: {error}."
        ) from error
