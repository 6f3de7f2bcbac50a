"""Marking text as material. This helps a model; what stops a planted instruction is the code around it."""

import re

_OWN_TAG = re.compile(r"<(?=\s*/?\s*data\b)", re.IGNORECASE)


def fenced(text: str) -> str:
    """The text cannot close its fence."""
    return f"<data>\n{_OWN_TAG.sub('&lt;', text)}\n</data>"
