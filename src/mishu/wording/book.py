"""Looking up and filling in a sentence."""

import difflib
import re
from pathlib import Path
from typing import get_args

from mishu.core import SettingsError
from mishu.text import Language, read_yaml

_SLOT = re.compile(r"\{([a-z_]+)\}")


class Wording:
    def __init__(self, overrides: Path | None = None) -> None:
        self._texts: dict[Language, dict[str, str]] = {}
        for language in get_args(Language):
            texts = self._texts[language] = {
                key: text
                for own in Path(__file__).parent.glob(f"*{language}.yaml")
                for key, text in read_yaml(own).items()
            }
            if overrides and (file := overrides / f"{language}.yaml").exists():
                for key, text in read_yaml(file).items():
                    _check(file, str(key), text, texts)
                    texts[key] = text

    def say(self, key: str, language: Language, /, **values: object) -> str:
        """Slots are filled in one pass, so braces in a value stay text."""
        return _SLOT.sub(lambda slot: str(values[slot[1]]), self._texts[language][key]).strip()


def _check(file: Path, key: str, text: object, known: dict[str, str]) -> None:
    if key not in known:
        nearest = difflib.get_close_matches(key, known, 1, cutoff=0)[0]
        raise SettingsError(f"{file}: unknown key '{key}'. Did you mean '{nearest}'?")
    if not isinstance(text, str):
        raise SettingsError(f"{file}: '{key}' must be text. Put it in quotes.")
    allowed = set(_SLOT.findall(known[key]))
    if unknown := set(_SLOT.findall(text)) - allowed:
        offered = ", ".join(f"{{{slot}}}" for slot in sorted(allowed)) or "none"
        raise SettingsError(f"{file}: '{key}' has no slot {{{min(unknown)}}}. Its slots are: {offered}.")
