"""How two statements relate, as far as their words can tell."""

import re
from dataclasses import dataclass
from typing import Literal

from mishu.text import normalise, stated_numbers, terms

Relation = Literal["identical", "near", "opposed", "alike", "unrelated"]

_NEGATION = re.compile(
    r"\b(?:not|never|no longer|no|cannot)\b|(?:\b(?:do|does|did|ca|wo|is|are|was))?n['’]t\b"
    r"|不(?![错过少仅但管论同])再?|没有?|从未"
)
_DISLIKE = re.compile(r"\b(?:dislike|hate)s?\b|讨厌")
_FILLER = re.compile(r"\b(?:really|very|also|now|anymore|still|actually)\b|非常|特别|现在|已经|其实|[很也了的呢啊]")
_LEAD = re.compile(
    r"^\W*(?:更正|纠正|不对|请?记住|请?(?:帮我)?记一下|correction|actually|(?:please )?remember that)\W*"
)
_NEAR = 0.75
_ALIKE = 0.5


@dataclass(frozen=True)
class Gist:
    exact: str
    words: frozenset[str]
    numbers: frozenset[str]
    negative: bool

    @classmethod
    def of(cls, text: str) -> "Gist":
        plain = _LEAD.sub("", normalise(text))
        liking, dislikes = _DISLIKE.subn(lambda found: "like" if found[0].isascii() else "喜欢", plain)
        bare, negations = _NEGATION.subn("", liking)
        words = frozenset(word for word in terms(_FILLER.sub("", bare)) if not any(map(str.isdigit, word)))
        exact = " ".join(plain.split()).strip("。.!！")
        return cls(
            exact,
            words,
            frozenset([*map(str, stated_numbers(text)), *re.findall(r"[a-z]+\d\w*", plain, re.ASCII)]),
            (negations + dislikes) % 2 == 1,
        )

    def overlap(self, other: "Gist") -> float:
        return len(self.words & other.words) / max(1, len(self.words | other.words))

    def relation(self, other: "Gist") -> Relation:
        """Two texts that each have a word of their own may differ in a name, so they are never the same fact."""
        if self.exact == other.exact:
            return "identical"
        overlap = self.overlap(other)
        if overlap >= _NEAR and (self.words <= other.words or other.words <= self.words):
            if self.numbers == other.numbers:
                if self.negative != other.negative:
                    return "opposed"
                # The same words in another order, or with another code, may say something else.
                return "near" if in_order(*sorted((self.exact, other.exact), key=len)) else "alike"
            if self.numbers and other.numbers and self.negative == other.negative:
                return "opposed"
        return "alike" if overlap >= _ALIKE else "unrelated"


def in_order(short: str, long: str) -> bool:
    """Whether the second has the first one's words, in the same order."""
    first, second = (
        [term for term in terms(_FILLER.sub("", text)) if term.isascii() or len(term) == 1] for text in (short, long)
    )
    rest = iter(second)
    return all(word in rest for word in first)
