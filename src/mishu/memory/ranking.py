"""Scoring every entry of a person's memory for one question.

The weights are rounded from a fit on public conversations; docs/benchmarks.md says how they did on those left out.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from mishu.memory.layout import Layout, code
from mishu.search import Floats, Statistics
from mishu.text import TimeSpan, normalise, parse_times

_DAY = 86400.0
_PEAK = 4
_NEIGHBOURS = {-1: 0.25, 1: 0.1, -2: 0.1, 2: 0.1}
_WHEN = re.compile(r"^\W*(when|how long)\b|\bwh(at|ich) (year|month|day|date)\b|什么时候|哪一?[天年]|几月|几号|何时")


@dataclass(frozen=True)
class Question:
    """`text` is what is searched for: the question as its one named speaker would have put it."""

    text: str
    speaker: float
    times: Sequence[TimeSpan]
    asks_when: bool

    @classmethod
    def of(cls, text: str, speakers: Sequence[str], moment: datetime) -> "Question":
        text, named = text[:2000], []
        asks_when, times = bool(_WHEN.search(normalise(text))), parse_times(text, moment, prefer="past")
        for name in (name for name in speakers if name.lower() in text.lower()):
            pattern = rf"(?<![A-Za-z]){re.escape(name)}(?![A-Za-z])(['’]s\b)?"
            own = ("I", "my") if name.isascii() else ("我", "我的")
            text, count = re.subn(pattern, lambda found: own[bool(found[1])], text, flags=re.IGNORECASE)  # noqa: B023
            named += [name] * bool(count)
        return cls(text, code(named[0]) if len(named) == 1 else 0, times, asks_when)


def relevance(keywords: Floats, statistics: Statistics, cosines: Floats | None, allowed: np.ndarray) -> Floats:
    """Keywords and meaning on one scale, on which the best match is near 4."""
    by_words = scaled(statistics.rarity @ keywords * allowed)
    if cosines is None or not (known := allowed & ~np.isnan(cosines)).any():
        return by_words
    # Among a handful of entries, the spread of the cosines says little.
    by_meaning = (cosines - cosines[known].mean()) / max(0.1, cosines[known].std())
    both: Floats = np.where(known, (by_words + by_meaning) / 2, by_words)
    return both


def scaled(scores: Floats) -> Floats:
    return _PEAK * scores / max(float(scores.max(initial=0)), 1e-9)


def in_context(layout: Layout, question: Question, base: Floats, keywords: Floats, rarity: Floats) -> Floats:
    """A turn often answers what its neighbours ask, in a session that is about the subject."""
    positive = np.maximum(base, 0)
    scores = 0.9 * base + sum(share * layout.beside(positive, distance) for distance, share in _NEIGHBOURS.items())
    scores += 0.2 * layout.beside(positive * (layout.asks > 0), -1)
    best_in_session = np.zeros(len(base))
    np.maximum.at(best_in_session, layout.session_index, positive)
    scores += 0.9 * best_in_session[layout.session_index]
    nearby = keywords + sum(layout.beside(keywords, distance) for distance in (-2, -1, 1))
    scores += 0.7 * _PEAK * (rarity @ (nearby > 0)) / max(rarity.sum(), 1e-9)
    scores += 0.3 * layout.substance - (layout.asks > 1) + 0.5 * (layout.seq == 0)
    if question.speaker:
        scores += 2.3 * (layout.speaker == question.speaker)
    if question.asks_when:
        scores += 1.4 * ~np.isnan(layout.event_start)
    return scores


def timeliness(layout: Layout, question: Question) -> Floats:
    """People tell of things on the day or soon after, or name the day."""
    scores = np.zeros(len(layout.at))
    for span in question.times[:4]:
        start, end = span.start.timestamp(), span.end.timestamp()
        days_off = np.maximum(start - layout.at, 0) / (2 * _DAY) + np.maximum(layout.at - end, 0) / (7 * _DAY)
        names_it = (layout.event_start < end) & (layout.event_end > start)
        scores = np.maximum(scores, 2 * np.exp(-np.minimum(days_off, 50)) + 1.2 * names_it)
    return scores


def weighed(layout: Layout, scores: Floats, allowed: np.ndarray, preset: str, moment: datetime) -> Floats:
    recency = np.exp(-np.clip((moment.timestamp() - layout.at) / (30 * _DAY), 0, 50))
    if preset == "balanced":
        similarity = np.maximum(scores, 0) / max(scores[allowed].max(), 1e-9)
        balanced: Floats = 0.6 * similarity + 0.3 * recency + 0.1 * layout.importance
        return balanced
    # Here they only part entries that match about equally well.
    slight: Floats = (scores + 0.1 * recency + 0.5 * (layout.importance - 0.5)) / (3 * _PEAK)
    return slight
