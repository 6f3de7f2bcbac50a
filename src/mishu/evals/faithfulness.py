"""How much of a reply its evidence bears out, by code alone.

It shares nothing with the checker in `guards`, which could not otherwise be caught letting something through.
"""

import re
from collections.abc import Sequence
from itertools import product

from mishu.evals.matching import figures, is_copied, is_rounded
from mishu.text import language_of, sentences, terms

_MARKS = re.compile(r"\[\d{1,3}\]|^\W*\d{1,2}[.)、](?!\d)", re.MULTILINE)
_KNOWN_WORDS = 0.5
_FEWEST_WORDS = 3


def faithfulness(answer: str, evidence: Sequence[str], question: str) -> float:
    """The share of sentences that are copied, or that have only known figures and mostly known words."""
    said = [one for line in _MARKS.sub("", answer).splitlines() for one in sentences(line) if terms(one)]
    sources, languages = "\n".join([*evidence, question]), {language_of(one) for one in evidence}
    given, words = [value for value, _ in figures(sources)], set(terms(sources))
    # Only figures that the reply or the question shows can be worked on, or any number could be reached.
    visible_text = [value for value, _ in figures(f"{answer}\n{question}") if value in given]
    known = [*given, *(result for a, b in product(visible_text, repeat=2) for result in _derived_values(a, b))]

    def is_supported(sentence: str) -> bool:
        if not all(any(is_rounded(figure, value) for value in known) for figure in figures(sentence)):
            return False
        own = {term for term in terms(sentence) if not term[0].isdigit()}
        is_comparable = language_of(sentence) in languages and len(own) >= _FEWEST_WORDS
        return not is_comparable or len(own & words) >= _KNOWN_WORDS * len(own)

    return sum(is_copied(one, evidence) or is_supported(one) for one in said) / len(said) if said else 1


def _derived_values(a: float, b: float) -> list[float]:
    return [a + b, a - b, a * b, a * b / 100, *([a / b] if b else [])]
