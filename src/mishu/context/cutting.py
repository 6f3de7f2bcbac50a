"""Shortening a text without rewording it."""

from mishu.models import Tokens
from mishu.text import pieces

_GAP = " […] "


def ends_of(text: str, room: int, tokens: Tokens) -> str:
    """Its start and its end, cut between sentences or clauses, so that no figure loses its digits or its unit."""
    if tokens.of_text(text) <= room:
        return text
    spans = pieces(text, max(12, room // 10))
    low, high, best = 0, len(spans), ""
    while low < high:
        count = (low + high + 1) // 2
        tail = text[spans[-(count // 2)][0] :] if count > 1 else ""
        if tokens.of_text(cut := text[: spans[(count - 1) // 2][1]] + _GAP + tail) <= room:
            low, best = count, cut
        else:
            high = count - 1
    return best
