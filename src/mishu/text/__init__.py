"""Terms, sentences, encodings, numbers and times in Chinese and English."""

from mishu.text.attribution import own_spans
from mishu.text.encodings import decode
from mishu.text.language import Language, asks, in_language, is_mostly_chinese, language_of, only_asks
from mishu.text.numbers import find_amounts, plain_numerals, stated_numbers
from mishu.text.sentences import Span, estimate_tokens, pieces, sentence_ends, sentence_spans, sentences, trimmed
from mishu.text.terms import folded, normalise, query_terms, terms
from mishu.text.times import TimeSpan, floor, parse_times, shift

__all__ = [
    "Language",
    "Span",
    "TimeSpan",
    "asks",
    "decode",
    "estimate_tokens",
    "find_amounts",
    "floor",
    "folded",
    "in_language",
    "is_mostly_chinese",
    "language_of",
    "normalise",
    "only_asks",
    "own_spans",
    "parse_times",
    "pieces",
    "plain_numerals",
    "query_terms",
    "sentence_ends",
    "sentence_spans",
    "sentences",
    "shift",
    "stated_numbers",
    "terms",
    "trimmed",
]
