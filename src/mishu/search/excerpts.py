"""The part of a passage that is worth quoting."""

from collections import Counter
from itertools import pairwise

from mishu.text import Span, estimate_tokens, pieces, sentence_spans, terms

_QUOTE_TOKENS = 260
_SENTENCE_TOKENS = 130
_SHOWN_CHARACTERS = 500
_GAP = " … "


def excerpt(text: str, about: str, max_tokens: int = _QUOTE_TOKENS) -> str:
    """An exact run of sentences around the one that shares most with `about`. The whole text if none shares any."""
    spans, scores = _scored(text, about, max_tokens)
    if not any(scores):
        return text.strip()
    first = last = scores.index(max(scores))
    while True:
        wider = [
            (scores[new], new > last, min(first, new), max(last, new))
            for new in (first - 1, last + 1)
            if 0 <= new < len(spans)
            and estimate_tokens(text[spans[min(first, new)][0] : spans[max(last, new)][1]]) <= max_tokens
        ]
        if not wider:
            return text[spans[first][0] : spans[last][1]]
        _, _, first, last = max(wider)


def highlights(text: str, about: str) -> tuple[str, str]:
    """The sentences that share most with `about`, with each gap marked, and the exact run of text that holds them."""
    spans, scores = _scored(text, about, _SENTENCE_TOKENS)
    if not any(scores):
        return text.strip(), text.strip()
    best, chosen, room = scores.index(max(scores)), list[int](), _SHOWN_CHARACTERS
    for at in sorted(range(len(spans)), key=lambda at: (-scores[at], abs(at - best - 0.1))):
        size = spans[at][1] - spans[at][0] + len(_GAP)
        if not chosen or (size <= room and (scores[at] or {at - 1, at + 1} & set(chosen))):
            chosen, room = sorted([*chosen, at]), room - size
    shown = text[slice(*spans[chosen[0]])]
    for before, at in pairwise(chosen):
        shown += text[spans[before][1] : spans[at][1]] if at == before + 1 else _GAP + text[slice(*spans[at])]
    return shown, text[spans[chosen[0]][0] : spans[chosen[-1]][1]]


def _scored(text: str, about: str, max_tokens: int) -> tuple[list[Span], list[float]]:
    spans = [
        (start + first, start + last)
        for start, end in sentence_spans(text)
        for first, last in pieces(text[start:end], max_tokens)
    ]
    wanted = set(terms(about))
    shared = [wanted & set(terms(text[start:end])) for start, end in spans]
    spread = Counter(term for own in shared for term in own)
    return spans, [sum(1 / spread[term] for term in own) for own in shared]
