"""What a document adds to its passages' scores: a question may name its organisation or year, or it is outdated."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import PurePosixPath
from typing import Any, Self

from mishu.capabilities.knowledge.profiles import years_in
from mishu.search import Hit
from mishu.text import normalise, parse_times, terms
from mishu.text.language import HAN

_NAMED = 0.25
_IN_SHORT = 0.8
_DATED = 0.08
# A document that does not say whose it is, or from when, is neither helped nor hurt.
_UNKNOWN = 0.5
# A newer edition goes first if it scores at least this share of the older one.
_CLOSE = 0.75
_ALIKE = 0.7
_EDITIONS = 12

_WORD = re.compile(rf"[{HAN}]+|[^\W_{HAN}]+")
_ABBREVIATION = re.compile(r"(?<![A-Za-z])[A-Z][A-Za-z&]?[A-Z]{1,3}(?![A-Za-z])")
_PROPER = re.compile(r"(?<![A-Za-z0-9])\d?[A-Z][A-Za-z0-9&]*(?: (?:& )?[A-Z][A-Za-z0-9]*){0,3}")
_RELATIVE_YEAR = re.compile(r"(?i:\b(?:last|this|next|previous) year\b)|[去今明前]年")
_EDITION_MARK = re.compile(
    r"\d+|(?<![a-z])(?:v|fy|q|rev|version|edition|final|draft|old|new|current|copy|archived?)(?![a-z])|[\W_]"
    r"|修订|试行|最终|[新旧]?版本?|年度?|[月日第]"
)


@dataclass(frozen=True)
class Mentions:
    """What a question has that may point to a document."""

    squeezed: str
    words: frozenset[str]
    proper_names: frozenset[str]
    abbreviations: tuple[str, ...]
    years: frozenset[str]

    @classmethod
    def of(cls, question: str, now: datetime) -> Self:
        text = question[:2000]
        relative = [span for said in _RELATIVE_YEAR.findall(text)[:2] for span in parse_times(said, now)]
        return cls(
            _squeezed(text),
            _runs(_WORD.findall(normalise(text))),
            frozenset(name for found in _PROPER.findall(text) for name in _runs(_WORD.findall(found.lower()))),
            tuple(_squeezed(found) for found in _ABBREVIATION.findall(text) if len(found) > 2),
            frozenset(years_in(text) | {str(span.start.year) for span in relative}),
        )

    def names(self, hit: Hit) -> float:
        """How surely it names the document's organisation, from 0 to 1."""
        organisation = _profile(hit).get("organisation", "")
        words = [word for word in _WORD.findall(normalise(organisation)) if word != "the"]
        whole = "".join(words)
        if not whole.isascii():
            return float(_has_short_name(self.squeezed, whole))
        if whole in self.words:
            return 1
        # "Verizon" names Verizon Communications, but "general" does not name General Mills. A file's name often begins
        # with the name that people use.
        filed = _WORD.findall(normalise(PurePosixPath(str(hit.details["document"])).stem))
        firsts = {first for first in (*words[:1], *filed[:1]) if len(first) > 3 and not first.isdigit()}
        is_short_for = any(_abbreviates(short, whole) for short in self.abbreviations)
        return _IN_SHORT * bool(whole and (is_short_for or firsts & self.proper_names))


def by_document(hits: Sequence[Hit], mentions: Mentions, now: datetime) -> list[Hit]:
    """The hits with their final scores, best first."""
    documents = {hit.owner: hit for hit in hits}
    named = {id: mentions.names(hit) for id, hit in documents.items()}
    dated = {id: not mentions.years.isdisjoint(_years(hit)) for id, hit in documents.items()}
    surest, is_any_dated = max(named.values(), default=0), any(dated.values())
    bonuses = {
        id: _NAMED * (named[id] if "organisation" in _profile(hit) else _UNKNOWN * surest)
        + _DATED * (dated[id] if "date" in _profile(hit) else _UNKNOWN * is_any_dated)
        for id, hit in documents.items()
    }
    scored = [_scored(hit, hit.score + bonuses[hit.owner]) for hit in hits]
    scored.sort(key=lambda hit: -hit.score)
    scored[:_EDITIONS] = _current_first(scored[:_EDITIONS], bonuses, now.date().isoformat())
    return sorted(scored, key=lambda hit: -hit.score)


def long_documents_named(hits: Sequence[Hit], mentions: Mentions, passages: int) -> list[Hit]:
    """A hit in each document of the named organisation that has more than so many passages."""
    long = {hit.owner: hit for hit in hits if _profile(hit).get("passages", 0) > passages}
    return [hit for hit in long.values() if mentions.names(hit)]


def _current_first(hits: Sequence[Hit], bonuses: dict[str, float], today: str) -> list[Hit]:
    """Puts a passage just behind its like in a newer edition, unless the question points to the older one."""

    def age(hit: Hit) -> tuple[bool, str]:
        date = _profile(hit)["date"]
        return date <= today, date if date <= today else ""  # what is not yet in force comes last

    dated = sorted((hit for hit in hits if "date" in _profile(hit)), key=age, reverse=True)
    scores = {hit.id: hit.score for hit in hits}
    for at, old in enumerate(dated):
        rivals = [
            scores[new.id]
            for new in dated[:at]
            if age(new) > age(old) and bonuses[new.owner] >= bonuses[old.owner]
            if new.score >= _CLOSE * old.score and _are_editions(old, new)
        ]
        if rivals:
            scores[old.id] = min(old.score, max(rivals) - 0.001)
    return [_scored(hit, scores[hit.id]) for hit in hits]


def _are_editions(old: Hit, new: Hit) -> bool:
    """Whether their documents have one name but for years and versions, or the passages nearly the same words."""
    organisations = {_profile(hit).get("organisation", "").casefold() for hit in (old, new)} - {""}
    if len(organisations) > 1:
        return False
    if (series := _series(old)) and series == _series(new):
        return True
    first, second = ({term for term in terms(hit.text) if not term[0].isdigit()} for hit in (old, new))
    return len(first & second) > _ALIKE * len(first | second)


def _series(hit: Hit) -> str:
    series = _EDITION_MARK.sub("", normalise(PurePosixPath(str(hit.details["document"])).stem))
    return series if len(series) > 2 * series.isascii() + 1 else ""


def _scored(hit: Hit, score: float) -> Hit:
    return hit if score == hit.score else hit.model_copy(update={"score": score})


def _profile(hit: Hit) -> Any:
    return hit.details.get("profile") or {}


def _years(hit: Hit) -> set[str]:
    title = hit.heading.partition(" > ")[0]
    return {_profile(hit).get("date", "")[:4], *years_in(f"{hit.details['document']} {title}")}


def _squeezed(text: str) -> str:
    return "".join(_WORD.findall(normalise(text)))


def _runs(words: Sequence[str]) -> frozenset[str]:
    """Each word, and each run of a few written as one."""
    return frozenset("".join(words[at : at + size]) for size in range(1, 6) for at in range(len(words)))


def _has_short_name(question: str, name: str) -> bool:
    """A Chinese company is called by some four characters of its full name, as 东北电气 for 东北电气发展."""
    size = min(4, len(name))
    return any(name[at : at + size] in question for at in range(min(4, len(name) - size + 1)))


def _abbreviates(short: str, name: str) -> bool:
    """As AMEX does American Express: its letters stand in the name in that order, from the first."""
    letters = iter(name)
    return short[:1] == name[:1] and all(letter in letters for letter in short)
