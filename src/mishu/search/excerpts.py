"""The part of a passage that is worth quoting."""

from collections import Counter

from mishu.text import estimate_tokens, pieces, sentence_spans, terms

_QUOTE_TOKENS = 260


def excerpt(text: str, about: str, max_tokens: int = _QUOTE_TOKENS) -> str:
    """An exact run of sentences around the one that shares most with `about`. The whole text if none shares any."""
    spans = [
        (start + first, start + last)
        for start, end in sentence_spans(text)
        for first, last in pieces(text[start:end], max_tokens)
    ]
    wanted = set(terms(about))
    shared = [wanted & set(terms(text[start:end])) for start, end in spans]
    spread = Counter(term for own in shared for term in own)
    if not spread:
        return text.strip()
    scores = [sum(1 / spread[term] for term in own) for own in shared]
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
