"""Rejoins lines that were broken only to fit a width."""

import re
from collections.abc import Container, Iterable

from mishu.text.language import HAN

UNSPACED = re.compile(f"[{HAN}\u3000-\u30ff\uff00-\uffef]")
_COMPOUND = re.compile(r"\b(?=([a-z]+-[a-z]+))")


def compounds_in(text: str) -> list[str]:
    return _COMPOUND.findall(text.lower())


def unwrap(lines: Iterable[str], hyphenated: bool = False, compounds: Container[str] = ()) -> str:
    """Join with a space, except beside Chinese.

    With `hyphenated`, a word broken at a line's end is made whole. It keeps its hyphen if it is among `compounds`.
    """
    parts: list[str] = []
    for line in filter(None, map(str.strip, lines)):
        if parts:
            end = parts[-1][-3:]
            if hyphenated and re.search("[a-z]{2}[-\xad]$", end) and line[0].islower():
                across = compounds_in(parts[-1].split()[-1] + line.split("-")[0].split()[0])
                if not (across and across[-1] in compounds):
                    parts[-1] = parts[-1][:-1]
            elif not (UNSPACED.match(end[-1]) or UNSPACED.match(line) or (hyphenated and re.search(r"\w[-–]$", end))):
                parts.append(" ")
        parts.append(line)
    return "".join(parts)
