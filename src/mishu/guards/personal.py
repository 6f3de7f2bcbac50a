"""Masking personal details in text that is to leave Mishu."""

import re
from collections.abc import Iterable

_DETAILS = {
    "[email]": r"[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+",
    "[id]": r"(?<!\d)(?:\d{17}[\dXx]|\d{3}-\d\d-\d{4})(?!\d)",
    "[card]": r"(?<!\d)\d{4}(?:[ -]?\d{4}){3}\d{0,3}(?!\d)",
    "[phone]": r"(?<![\d.])(?:(?:\+\d{1,3}[ -]?)?(?:1\d\d[ -]?\d{4}[ -]?\d{4}"
    r"|\(?\d{3}\)?[ -]\d{3}-\d{4})|0\d{2,3}-\d{7,8})(?!\d)",
}


def without_personal_details(text: str, names: Iterable[str]) -> str:
    """Other names, and addresses, are not recognised."""
    for label, pattern in _DETAILS.items():
        text = re.sub(pattern, label, text, flags=re.ASCII)
    for name in sorted((name for name in names if len(name) > 1 and name in text), key=len, reverse=True):
        text = re.sub(f"(?<![A-Za-z0-9]){re.escape(name)}(?![A-Za-z0-9])", "[name]", text)
    return text
