"""How a document bears on its passages' scores: a question may name its organisation or year, or it is outdated."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from difflib import SequenceMatcher
from pathlib import PurePosixPath
from typing import Any, Self

from mishu.capabilities.knowledge.profiles import years_in
from mishu.search import Hit
from mishu.text import folded, normalise, parse_times, query_terms, terms
from mishu.text.language import HAN

# The share of its score that a passage loses if the question names another organisation, or another year.
_OTHER_NAME = 0.5
_OTHER_YEAR = 0.2
# A document that does not say whose it is, or from when, loses only this much of that.
_UNKNOWN = 0.4
_IN_SHORT = 0.8
_SAME_PAGE = 0.1
# Another edition goes first only if it matches nearly as well, since monthly reports also look like editions.
_CLOSE_SCORE = 0.7
_CLOSE_MATCH = 0.08
_ALIKE = 0.7
_EDITIONS = 12
_SHORT_NAME = 4

_WORD = re.compile(rf"[{HAN}]+|[^\W_{HAN}]+")
_ABBREVIATION = re.compile(r"(?<![A-Za-z])[A-Z]{3,5}(?![A-Za-z])")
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
            tuple(_ABBREVIATION.findall(text)),
            frozenset(years_in(text) | {str(span.start.year) for span in relative}),
        )

    def dates(self, hit: Hit) -> bool:
        """Whether it has the document's year."""
        if not self.years:
            return False
        labels = f"{_profile(hit).get('date', '')} {hit.details['document']} {hit.heading.partition(' > ')[0]}"
        return not self.years.isdisjoint(years_in(labels))

    def names(self, hit: Hit) -> float:
        """How surely it names the document's organisation, from 0 to 1."""
        if not (whole := "".join(words := _name_words(hit))):
            return 0
        if not whole.isascii():
            return float(_has_short_name(self.squeezed, whole))
        if whole in self.words:
            return 1
        # "Verizon" names Verizon Communications, but "general" does not name General Mills.
        is_first_word = len(words[0]) > 3 and words[0] in self.proper_names
        return _IN_SHORT * (is_first_word or any(_abbreviates(short, hit) for short in self.abbreviations))


def by_document(hits: Sequence[Hit], mentions: Mentions, now: datetime) -> list[Hit]:
    """The hits with their final scores, best first."""
    documents = {hit.owner: hit for hit in hits}
    named = {id: mentions.names(hit) for id, hit in documents.items()}
    dated = {id: mentions.dates(hit) for id, hit in documents.items()}
    surest, is_any_dated = max(named.values(), default=0), any(dated.values())
    losses = {
        id: _OTHER_NAME * (surest - named[id]) * (1 if "organisation" in _profile(hit) else _UNKNOWN)
        + _OTHER_YEAR * (is_any_dated and not dated[id]) * (1 if "date" in _profile(hit) else _UNKNOWN)
        for id, hit in documents.items()
    }
    scored = [_scored(hit, hit.score - losses[hit.owner] * abs(hit.score)) for hit in hits]
    scored = sorted(_spread_over_pages(sorted(scored, key=lambda hit: -hit.score)), key=lambda hit: -hit.score)
    scored[:_EDITIONS] = _wanted_edition_first(scored[:_EDITIONS], mentions, now.date().isoformat())
    return sorted(scored, key=lambda hit: -hit.score)


def narrowed_by_name(hits: Sequence[Hit], mentions: Mentions, question: str) -> tuple[list[str], str] | None:
    """If it names an organisation: the documents that are no other's, and the question without the name."""
    documents = {hit.owner: hit for hit in hits}.values()
    if not (named := [hit for hit in documents if mentions.names(hit)]):
        return None
    rest = question[:2000]
    for hit in named:
        rest = _without_name(rest, hit)
    others = [hit for hit in documents if "organisation" not in _profile(hit)]
    return [str(hit.details["document"]) for hit in (*named, *others)], rest if query_terms(rest) else question


def with_narrowed(hits: Sequence[Hit], narrowed: Sequence[Hit], mentions: Mentions) -> list[Hit]:
    """In an organisation's own documents its name tells no page from another, so they count as found without it.

    A document of no known organisation may be its own too. It gets the better score, but no more confidence.
    """
    scores = {hit.id: hit.score for hit in narrowed}
    own = [hit for hit in narrowed if mentions.names(hit) and "answer" not in hit.details]
    others = [hit for hit in hits if not mentions.names(hit) or "answer" in hit.details]
    return [*own, *(_scored(hit, max(hit.score, scores.get(hit.id, hit.score))) for hit in others)]


def _without_name(question: str, hit: Hit) -> str:
    words = _name_words(hit)
    if not (whole := "".join(words)).isascii():
        _, start, size = SequenceMatcher(None, whole, folded(question), autojunk=False).find_longest_match()
        return f"{question[:start]} {question[start + size :]}" if size >= min(_SHORT_NAME, len(whole)) else question
    # Its later words go only along with its first, since "Acme Travel" may be asked about travel.
    in_full = "".join(rf"(?:\W{{0,3}}{word}" for word in words[1:]) + ")?" * len(words[1:])
    short = [rf"(?-i:{found})" for found in _ABBREVIATION.findall(question) if _abbreviates(found, hit)]
    names = "|".join([words[0] + in_full, *short])
    return re.sub(rf"(?i)(?<![a-z0-9])(?:{names})(?![a-z0-9])(?:['’]s?)?", "", question)


def _name_words(hit: Hit) -> list[str]:
    return [word for word in _WORD.findall(normalise(_profile(hit).get("organisation", ""))) if word != "the"]


def _spread_over_pages(hits: Sequence[Hit]) -> Iterator[Hit]:
    """A page's best passage already leads there, so its others give way to other pages that are nearly as good."""
    seen = set()
    for hit in hits:
        place = hit.owner, hit.details.get("page")
        yield _scored(hit, hit.score - _SAME_PAGE * abs(hit.score)) if place[1] and place in seen else hit
        seen.add(place)


def _wanted_edition_first(hits: Sequence[Hit], mentions: Mentions, today: str) -> list[Hit]:
    """Puts a passage just behind its like in the edition of the year that is asked for, or else in the current one."""

    def merit(hit: Hit) -> tuple[bool, str]:
        date = _profile(hit)["date"]
        return mentions.dates(hit), date if date <= today else ""  # what is not yet in force comes last

    dated = sorted(((merit(hit), hit) for hit in hits if "date" in _profile(hit)), key=lambda one: one[0], reverse=True)
    scores = {hit.id: hit.score for hit in hits}
    for own, hit in dated:
        close = (rival for better, rival in dated if better > own and _is_close(rival, hit))
        if rivals := [scores[rival.id] for rival in close if _are_editions(hit, rival)]:
            scores[hit.id] = min(hit.score, max(rivals) - 0.001)
    return [_scored(hit, scores[hit.id]) for hit in hits]


def _is_close(rival: Hit, hit: Hit) -> bool:
    lags = (hit.coverage - rival.coverage, (hit.similarity or 0) - (rival.similarity or 0))
    return rival.score >= _CLOSE_SCORE * hit.score and max(lags) <= _CLOSE_MATCH


def _are_editions(*pair: Hit) -> bool:
    """Whether their documents have one name but for years and versions, or the passages one subject."""
    organisations = {"".join(_name_words(hit)) for hit in pair}
    if len(organisations - {""}) > 1:
        return False
    if len(series := set(map(_series, pair))) == 1 and "" not in series:
        return True
    sections = {re.sub(r"\d", "", str(hit.details.get("section") or "")).rpartition(" > ")[2] for hit in pair}
    if len(sections) == 1 and "" not in sections | organisations:
        return True
    first, second = ({term for term in terms(hit.text) if not term[0].isdigit()} for hit in pair)
    return len(first & second) > _ALIKE * len(first | second)


def _series(hit: Hit) -> str:
    series = _EDITION_MARK.sub("", normalise(PurePosixPath(str(hit.details["document"])).stem))
    return series if len(series) >= (3 if series.isascii() else 2) else ""


def _scored(hit: Hit, score: float) -> Hit:
    return hit if score == hit.score else hit.model_copy(update={"score": score})


def _profile(hit: Hit) -> Any:
    return hit.details.get("profile") or {}


def _squeezed(text: str) -> str:
    return "".join(_WORD.findall(normalise(text)))


def _runs(words: Sequence[str]) -> frozenset[str]:
    """Each word, and each run of a few written as one."""
    return frozenset("".join(words[at : at + size]) for size in range(1, 6) for at in range(len(words)))


def _has_short_name(question: str, name: str) -> bool:
    """A Chinese company is called by some four characters of its full name, as 东北电气 for 东北电气发展."""
    size = min(_SHORT_NAME, len(name))
    return any(name[at : at + size] in question for at in range(min(_SHORT_NAME, len(name) - size + 1)))


def _abbreviates(short: str, hit: Hit) -> bool:
    """Whether it is made of the start of each word, as AMEX is, or is the capitals that the name begins with."""
    words = _name_words(hit)
    if len(words) > 1 and re.fullmatch("".join(f"(?:{w[:3]}|{w[:2]}|{w[0]})" for w in words[:5]), short.lower()):
        return True
    return bool(re.match(f"{short}[a-z]", _profile(hit)["organisation"]))
