"""What a statement affirms or denies, and how two statements relate, as far as their words can tell."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from mishu.text import normalise, stated_numbers, terms

NEGATION = re.compile(
    r"\b(?:not|never|no longer|no|cannot|neither|(?:do|does|is|ca)nt)\b(?! only)|(?:\b(?:ca|wo|ai))?n['’]t\b"
    r"|\b(?:stopped|quit|g[ai]ven? up)(?= \w+ing\b)"
    r"|不(?![错少仅但管论同丹]|过(?!敏)|锈钢|列颠)再?|没有?|从未|并非"
)
LIKING = re.compile(
    r"(?P<averse>\b(?:dislik(?:e[sd]?|ing)|hat(?:e[sd]?|ing)|detests?|loathes?|despises?|(?:sick|tired) of|gone off"
    r"|(?:can ?not|can['’]?t|can no longer) (?:stand|bear|abide))\b|讨厌|厌恶|反感|痛恨|恨|受不了)"
    r"|\b(?:lik(?:e[sd]?|ing)|lov(?:e[sd]?|ing)|enjoy(?:s|ed|ing)?|prefers?|adores?|fond of|keen on|care for"
    r"|an? (?:big |huge )?fan of)\b|喜欢|喜爱|热爱|酷爱|钟爱|偏爱|(?<![可恋])爱(?![人好情尔])"
)
CHANGE = re.compile(
    r"\b(?:no longer|any ?more|any longer|now(?:adays)?|these days|stopped|quit|g[ai]ven? up|gone off|used to"
    r"|changed my mind)\b|不再|再也|现在|如今|已经|开始|[不没](?!了).*了\W*$"
)
_FILLER = re.compile(
    r"\b(?:really|very|also|now(?:adays)?|any ?more|any longer|these days|at all|a lot|a bit|still|actually|absolutely"
    r"|totally|truly|honestly|definitely|quite|just|always|usually|often|ever|even|again|either|too|so|all|currently"
    r"|severely|myself|personally|started|after all|in fact|user|im)\b"
    r"|一点儿?[也都]|非常|特别|十分|超级|现在|如今|目前|已经|其实|根本|完全|真的|比较|一直|从来|再也|怎么|还是|经常|每天|严重|有点|开始"
    r"|可以|自己|本人|用户|[我很也都并最更太挺超从真是有在能会的呢啊啦吧]|了(?=\W*$)"
)
_HAS_ALLERGY = (
    r"\b(?:(?:have|has|ve)(?: got)?|got) (?:an? |any |(?P<no>no) )?(?:severe |mild |serious |bad )?"
    r"(?P<what>(?!(?:an?|any|no|severe|mild|serious|bad)\b)\w+(?: \w+){0,2}) allerg(?:y|ies)\b(?! to\b)"
)
_SAME = {
    r"\b(?:moved|relocated) to\b|\blives? at\b": "live",
    r"搬家?[到去]了?|居住|定居": "住",
    _HAS_ALLERGY: r"\g<no> allergic to \g<what>",
    r"\b(?:an? )?allerg(?:y|ies)\b": "allergic",
    r"\bdid(?=n['’]t| not)": "once did",  # what did not happen once denies no habit
    r"没有?([吃喝])(?!过)": r"不\1了",
    r"([吃喝])不了": r"不\1",
    r"([吃喝])得了": r"\1",
    r"\b(s?he|they|his|her|their|you|your)\b": r"\1x",  # search drops these, and here they say who is meant
    r"(?<=[a-z])\+\+": "pp",
    r"(?<=[a-z])#": "sharp",
}
_REWRITES = [(re.compile(pattern), instead) for pattern, instead in _SAME.items()]
_ONESELF = re.compile(r"\W*(?:(?:i|(?:the )?user)\b|我(?![的们妈爸哥姐弟妹朋同儿女老])|用户)")
_REASON = re.compile(r",? (?:because|since)\b.*|(?:,| [-—]) ?(?:it|they|as|so|which)\b.*|,?因为.*", re.DOTALL)
_CLAUSES = re.compile(r",? (?:but|and(?= i\b)) |[;。]|\. |, (?=i\b)|(?<![ -~]),(?:但是?|不过(?!敏)|可是)?|但是?")
_ONCE = re.compile(
    r"(?:(?P<who>i) used to |(?P<me>我)?(?:以前|之前|曾经|原来))(?P<then>.+?)"
    r"(?:,? but |,(?:但是?|不过|可是)?(?=我?现在))(?P<now>.+)"
)
_PRONOUN = re.compile(r"\b(?:it|them)\b|它们?")
_CONSUMING = re.compile(r"^ ?(?:to )?(eat|drink|listen)(?:ing)?\b|^[吃喝听]")
# 对 is often left out, and the thing may come first or last: 我芒果过敏, 芒果我过敏, 我过敏芒果.
_ALLERGY = re.compile(
    r"(?:(?P<who>.*?)对于?|(?P<kin>我?的?家?(?:[妈爸哥姐弟妹]{1,2}|儿子|女儿|孩子|老[婆公]|朋友|同事)|[他她]))?"
    r"(?P<what>.*?)过敏(?:症状?|史|反应)?(?P<rest>.*)"
)
_TAKING = re.compile(r"[吃喝碰]了?|接触")
_LISTING = re.compile(r"(?P<head>.*?(?:\ballergic to|\b(?:eat|drink|speak|play)s?\b|[吃喝]))(?P<what>.+)")
_AND = re.compile(r",? (?:and|or|nor) |, ?|[、和与跟或]|以及")
_CIRCUMSTANCE = re.compile(
    r" (?:with|in the|on \w+days?|on weekends|at (?:night|home|work)|when|after|before|every)\b.*"
)
_RATHER = re.compile(r" (?:to|over|more than|rather than) |胜过|多于")
_CJK = re.compile("[\u3040-\u30ff\u3400-\u9fff]{2}")
_MOST = 40


@dataclass(frozen=True)
class Assertion:
    words: tuple[str, ...]
    negated: bool
    averse: bool = False

    @property
    def holds(self) -> bool:
        return self.negated == self.averse

    def opposes(self, other: "Assertion") -> bool:
        """One may neither like nor hate a thing."""
        return self.words == other.words and self.holds != other.holds and not (self.negated and other.negated)


def is_about_oneself(plain: str) -> bool:
    return bool(_ONESELF.match(plain))


def claims_of(plain: str) -> list[list[Assertion]]:
    """For each thing that a normalised text says, the claims that follow from it."""
    if (once := _ONCE.match(plain)) and (ended := _ended(once["then"], once["now"])):
        return ended
    for pattern, instead in _REWRITES:
        plain = pattern.sub(instead, plain)
    plain = _REASON.sub("", plain)
    # The clauses of a text about someone else would lose their subject.
    clauses = _CLAUSES.split(plain, _MOST) if is_about_oneself(plain) else [plain]
    found = ([claim for claim in point if claim.words] for clause in clauses for point in _points(clause))
    return [point for point in found if point][:_MOST]


def units(text: str) -> list[str]:
    """Its words, or Chinese characters, in order."""
    return [term for term in terms(text) if not _CJK.fullmatch(term)]


def _ended(then: str, now: str) -> list[list[Assertion]]:
    """In "I used to love jazz, but now I hate it", the second half takes its object from the first."""
    said = [claim for point in claims_of(f"i {then}") for claim in point[:1]]
    bare = _words(_PRONOUN.sub("", LIKING.sub("", NEGATION.sub("", now))))
    if all(set(bare) <= set(claim.words) for claim in said) and (NEGATION.search(now) or LIKING.search(now)):
        return [[Assertion(claim.words, claim.holds)] for claim in said]
    return claims_of(f"i {now}")


def _points(clause: str) -> Iterator[list[Assertion]]:
    if liking := LIKING.search(clause):
        yield from _likings(clause[: liking.start()], clause[liking.end() :], bool(liking["averse"]))
        return
    bare, negations = NEGATION.subn(" " if clause.isascii() else "", clause)
    if allergy := _ALLERGY.fullmatch(bare):
        head = f"{allergy['who'] or allergy['kin'] or ''}过敏"
        things = _TAKING.sub("", allergy["what"]) + allergy["rest"]
    elif listing := _LISTING.fullmatch(bare):
        head, things = listing["head"], listing["what"]
    else:
        head, things = "", bare
    for thing in _AND.split(things, _MOST) if head else [things]:
        yield _with_wider(_words(head), thing, Assertion((), negations % 2 == 1))


def _likings(before: str, things: str, averse: bool) -> Iterator[list[Assertion]]:
    before, negations = NEGATION.subn(" ", before)
    who, stance = _words(before), Assertion((), negations % 2 == 1, averse)
    verb = _CONSUMING.match(things)
    things = things[verb.end() :] if verb else things
    if len(pair := list(map(_words, _RATHER.split(things)))) == 2 and all(pair) and stance.holds:
        ranked = (*who, "like", *min(pair), ">", *max(pair))
        yield [Assertion(ranked, pair[0] > pair[1]), Assertion((*who, "like", *pair[0]), False)]
        return
    for thing in filter(_words, _AND.split(things, _MOST)):
        claims = _with_wider((*who, "like"), thing, stance)
        # Who likes to eat it, eats it.
        yield claims + [
            Assertion((*who, *_words(verb[0]), *_words(thing)), False) for verb in [verb] if verb and stance.holds
        ]


def _with_wider(head: tuple[str, ...], thing: str, stance: Assertion) -> list[Assertion]:
    """Who drinks coffee in the morning drinks coffee. A denial does not widen so."""
    words, wider = (*head, *_words(thing)), (*head, *_words(_CIRCUMSTANCE.sub("", thing)))
    return [replace(stance, words=one) for one in [words, *[wider] * (stance.holds and 1 < len(wider) < len(words))]]


def _words(text: str) -> tuple[str, ...]:
    return tuple(units(_FILLER.sub(" ", text)))


Relation = Literal["identical", "near", "opposed", "renumbered", "alike", "unrelated"]

_EMPHASIS = re.compile(r"\b(?:really|very|also|now|any ?more|still|actually)\b|非常|特别|现在|已经|其实|[很也了的呢啊]")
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
    points: list[list[Assertion]]

    @classmethod
    def of(cls, text: str) -> "Gist":
        plain = _LEAD.sub("", normalise(text), 1)
        dislikes = sum(bool(found["averse"]) for found in LIKING.finditer(plain))
        bare, negations = NEGATION.subn("", LIKING.sub(lambda found: "like" if found[0].isascii() else "喜欢", plain))
        words = frozenset(word for word in terms(_EMPHASIS.sub("", bare)) if not any(map(str.isdigit, word)))
        return cls(
            " ".join(plain.split()).strip("。.!！"),
            words,
            frozenset([*map(str, stated_numbers(text)), *re.findall(r"(?<![a-z])[a-z]+\d\w*", plain, re.ASCII)]),
            (negations + dislikes) % 2 == 1,
            claims_of(plain),
        )

    @property
    def claims(self) -> list[Assertion]:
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
    rest = iter(units(_EMPHASIS.sub("", long)))
    return all(word in rest for word in units(_EMPHASIS.sub("", short)))
