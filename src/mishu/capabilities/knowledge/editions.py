"""Which time a question is about, and which edition of a document it therefore wants."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from pathlib import PurePosixPath

from mishu.capabilities.knowledge.profiles import date_of, organisations_of, years_in
from mishu.search import Hit
from mishu.text import normalise, parse_times, terms

# Another edition goes first only if it matches nearly as well, since notes of meetings also look like editions.
_CLOSE_SCORE = 0.7
_CLOSE_MATCH = 0.08
_ALIKE = 0.7
_EDITION_MARK = re.compile(
    r"\d+|(?<![a-z])(?:v|fy|q|rev|version|edition|final|draft|old|new|current|copy|archived?)(?![a-z])|[\W_]"
    r"|修订|试行|最终|[新旧]?版本?|年度?|[月日第]"
)


class TimesInQuestion:
    """Each time is its first and last day. They are ISO 8601 text, as a document's date is."""

    def __init__(self, question: str, now: datetime) -> None:
        spans = parse_times(question, now, prefer="past")
        days = [(span.start.date(), (span.end - timedelta(seconds=1)).date()) for span in spans]
        self._times = [(first.isoformat(), last.isoformat()) for first, last in days]
        years = set(years_in(question)) - {first[:4] for first, _ in self._times}
        self._times += [(f"{year}-01-01", f"{year}-12-31") for year in years]
        self._years = {first[:4] for first, last in self._times if (first[5:], last[5:]) == ("01-01", "12-31")}
        self._until = max((last for _, last in self._times), default=now.date().isoformat())

    def dates(self, hit: Hit) -> bool:
        """Whether the hit's document is of such a time."""
        if (date := date_of(hit)) and any(first[: len(date)] <= date <= last for first, last in self._times):
            return True
        return bool(self._years) and not self._years.isdisjoint(years_in(str(hit.details["document"])))

    def is_told_in(self, hit: Hit) -> bool:
        return any(year in hit.text for year in self._years)

    def precedes(self, hit: Hit) -> bool:
        """Whether the document is later than all of them or, if there are none, not yet in force."""
        return date_of(hit) > self._until


def scores_by_edition(hits: Sequence[Hit], times: TimesInQuestion) -> dict[int, float]:
    """Puts a passage just behind its like in the edition of the time asked about, or else in the current one."""

    def merit(hit: Hit) -> tuple[bool, bool, str]:
        return times.is_told_in(hit), times.dates(hit), "" if times.precedes(hit) else date_of(hit)

    dated = sorted(((merit(hit), hit) for hit in hits if date_of(hit)), key=lambda one: one[0], reverse=True)
    scores: dict[int, float] = {}
    for own, hit in dated:
        close = (rival for better, rival in dated if better > own and _is_close(rival, hit))
        rivals = [scores[rival.id] - 0.001 for rival in close if _are_editions(hit, rival)]
        scores[hit.id] = min(hit.score, max(rivals, default=hit.score))
    return scores


def _is_close(rival: Hit, hit: Hit) -> bool:
    lags = (hit.coverage - rival.coverage, (hit.similarity or 0) - (rival.similarity or 0))
    return rival.score >= _CLOSE_SCORE * hit.score and max(lags) <= _CLOSE_MATCH


def _are_editions(*pair: Hit) -> bool:
    """Whether their documents have one name but for years and versions, or the passages one subject."""
    one, other = ({name.casefold() for name in organisations_of(hit)} for hit in pair)
    if one and other and one != other:
        return False
    if len(series := set(map(_series, pair))) == 1 and "" not in series:
        return True
    sections = {re.sub(r"\d", "", str(hit.details.get("section") or "")).rpartition(" > ")[2] for hit in pair}
    if one and other and len(sections) == 1 and "" not in sections:
        return True
    first, second = ({term for term in terms(hit.text) if not term[0].isdigit()} for hit in pair)
    return len(first & second) > _ALIKE * len(first | second)


def _series(hit: Hit) -> str:
    series = _EDITION_MARK.sub("", normalise(PurePosixPath(str(hit.details["document"])).stem))
    return series if len(series) >= (3 if series.isascii() else 2) else ""
