"""How two statements relate, as far as their words can tell."""

import re
from dataclasses import dataclass
from typing import Literal

from mishu.memory.claims import CHANGE, LIKING, NEGATION, Claim, claims_of, is_about_oneself, units
from mishu.text import normalise, stated_numbers, terms

Relation = Literal["identical", "near", "opposed", "renumbered", "alike", "unrelated"]

_FILLER = re.compile(r"\b(?:really|very|also|now|any ?more|still|actually)\b|非常|特别|现在|已经|其实|[很也了的呢啊]")
LEAD = (
    r"\W*(?:(?:更正|纠正|不对|我?说错了|其实|对了|另外|顺便说一[下句]|不过(?!敏)|但是?|而|至于我(?=\W)|请?记住|请?(?:帮我)?记一下"
    r"|(?:actually|correction|also|and|but|so|now|by the way|btw|anyway|as i said|as for me|fyi|update|note"
    r"|well|sorry|honestly"
    r"|(?:please )?remember(?: that)?)\b)\W*)*"
)
"""What people say before a statement, and is no part of it."""
_LEAD = re.compile(LEAD)
# One can like, eat or be allergic to many things, so there a number is part of the thing's name.
_ONE_OF_MANY = re.compile(rf"{LIKING.pattern}|allerg|过敏|\b(?:not|n['’]t|never) (?:eat|drink)|不[吃喝]")
_NEAR = 0.75
_ALIKE = 0.5


@dataclass(frozen=True)
class Gist:
    exact: str
    words: frozenset[str]
    numbers: frozenset[str]
    negative: bool
    points: list[list[Claim]]

    @classmethod
    def of(cls, text: str) -> "Gist":
        plain = _LEAD.sub("", normalise(text), 1)
        dislikes = sum(bool(found["averse"]) for found in LIKING.finditer(plain))
        bare, negations = NEGATION.subn("", LIKING.sub(lambda found: "like" if found[0].isascii() else "喜欢", plain))
        words = frozenset(word for word in terms(_FILLER.sub("", bare)) if not any(map(str.isdigit, word)))
        return cls(
            " ".join(plain.split()).strip("。.!！"),
            words,
            frozenset([*map(str, stated_numbers(text)), *re.findall(r"(?<![a-z])[a-z]+\d\w*", plain, re.ASCII)]),
            (negations + dislikes) % 2 == 1,
            claims_of(plain),
        )

    @property
    def claims(self) -> list[Claim]:
        return [claim for point in self.points for claim in point]

    @property
    def reports_change(self) -> bool:
        return bool(CHANGE.search(self.exact[:300]))

    @property
    def is_about_oneself(self) -> bool:
        return is_about_oneself(self.exact)

    @property
    def has_one_value(self) -> bool:
        return not _ONE_OF_MANY.search(self.exact)

    def opposes(self, other: "Gist") -> bool:
        return any(self.denies(other))

    def denies(self, other: "Gist") -> list[bool]:
        """For each thing that the other says, whether this says the opposite."""
        own = {claim.words: claim for claim in self.claims}
        return [any(one.words in own and own[one.words].opposes(one) for one in point) for point in other.points]

    def overlap(self, other: "Gist") -> float:
        return len(self.words & other.words) / max(1, len(self.words | other.words))

    def relation(self, other: "Gist") -> Relation:
        """Two texts that each have a word of their own may differ in a name, so they are never the same fact."""
        if self.exact == other.exact:
            return "identical"
        if self.opposes(other):
            return "opposed"
        overlap = self.overlap(other)
        is_within = self.words <= other.words or other.words <= self.words
        if overlap >= _NEAR and is_within and self.negative == other.negative:
            if self.numbers == other.numbers:
                # The same words in another order, or with another code, may say something else.
                return "near" if in_order(*sorted((self.exact, other.exact), key=len)) else "alike"
            if self.numbers and other.numbers and self.has_one_value:
                return "renumbered"
        return "alike" if overlap >= _ALIKE else "unrelated"


def in_order(short: str, long: str) -> bool:
    """Whether the second has the first one's words, in the same order."""
    rest = iter(units(_FILLER.sub("", long)))
    return all(word in rest for word in units(_FILLER.sub("", short)))
