"""Figures and dates that follow from those that stand, in a sentence or earlier in its answer."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import date
from functools import cached_property
from heapq import nsmallest
from itertools import combinations, product

from mishu.guards import arithmetic
from mishu.guards.arithmetic import Worked
from mishu.guards.dates import Clock, Day, days_apart, is_one_of, named_days, shifted
from mishu.guards.figures import Figure
from mishu.guards.finding import Basis, Finding, Stated, is_operand, is_small
from mishu.guards.sources import ReadSource, Values
from mishu.guards.units import NAME, family

_Attempt = tuple[Iterable[float], float, Basis]

_EQUALS = re.compile(r"[ )]*[=≈][ *]*[-(]?")
_DERIVING = re.compile(
    r"\b(?:total\w*|in all|together|combined|sum|left|remain\w*|differen\w+|gap|more|less|fewer|higher|lower|up(?! to)"
    r"|down"
    r"|gr[eo]w\w*|rose|fell|[id][ne]crease\w*|drop\w*|declin\w+|change\w*|share|accounts?|average|of the|margin"
    r"|ratio)\b"
    r"|[共剩增降减占差均涨跌比]|合计|总|(?<!最)[多少高低]"
)
_DURATIONS = ("day", "week", "month", "year")
_REMEMBERED = 40
_OPERANDS = 12
# The most that an invented figure's chance of passing may be, as the operands get further from the sentence.
_CHANCE_IN_SENTENCE, _CHANCE_IN_ANSWER, _CHANCE_IN_SOURCES = 0.5, 0.15, 0.08


class Derivations:
    """`said` is the question, and then what the person said before, latest first."""

    def __init__(self, sources: Sequence[ReadSource], said: Sequence[ReadSource], today: date | None) -> None:
        self.scales: set[float] = set()
        """Those that the answer has used."""
        self._sources, self._said, self._question, self._today = sources, said, said[0], today
        self._figures: dict[tuple[float, str | None], tuple[Figure, Basis | None]] = {}
        self._days: list[Day] = []
        self._worked: list[Values] = []

    def keep(self, finding: Finding) -> None:
        """The sentence is shown, so later ones may build on what stands in it."""
        text = finding.reading.text
        figures = [one for one in finding.reading.figures if one in finding.standing and is_operand(one)]
        for figure in figures:
            self.scales |= {figure.scale} - {1}
            if not arithmetic.is_constant(figure, text):
                self._figures.pop((figure.value, figure.unit), None)
                basis = None if figure in finding.only_asked else finding.standing[figure]
                self._figures[figure.value, figure.unit] = figure, basis
        self._figures = dict(list(self._figures.items())[-_REMEMBERED:])
        self._days = [*self._days, *(one for one in finding.standing if isinstance(one, Day))][-4:]
        if finding.worked:
            self._worked.append(Values(finding.worked, self.scales if finding.is_formula else ()))
        for value, used in list(self._written_out(finding))[:_OPERANDS] if finding.is_formula else ():
            self._worked.append(Values([Figure(value)], self.scales if all(one.scale == 1 for one in used) else ()))
        del self._worked[: -2 * _REMEMBERED]

    def restated(self, figure: Figure, finding: Finding) -> Basis | None:
        """What it rests on, if it has stood in the answer before and is not the asker's alone."""
        if any(values.has(reading) for values in self._worked for reading in self.readings(figure, finding)):
            return ()
        _, basis = self._figures.get((figure.value, figure.unit), (None, None))
        return () if basis and (finding.cited or is_small(figure)) else basis

    def readings(self, figure: Figure, finding: Finding) -> list[Figure]:
        """A formula or a table's row leaves out the scale that the answer gave before."""
        is_bare = figure.scale == 1 and (finding.is_formula or finding.reading.text.lstrip().startswith("|"))
        if not is_bare or figure.is_year or family(figure.unit) not in (None, "money"):
            return [figure]
        return [
            figure,
            *(replace(figure, scale=scale) for scale in sorted(self.scales | self._question.values.scales)),
        ]

    def follows(self, one: Stated, finding: Finding) -> bool:
        """Whether a figure of the asker's can also be worked out from the sentence's others."""
        if not isinstance(one, Figure):
            return False
        others = [
            other for other in finding.reading.figures[:_OPERANDS] if other != one and other not in finding.worked
        ]
        worked = arithmetic.one_step(combinations(filter(finding.standing.__contains__, others), 2), one.unit)
        return arithmetic.is_among(one, worked, [one.scale], _CHANCE_IN_SENTENCE)

    def worked_out(self, one: Stated, finding: Finding, order: Sequence[int]) -> Basis | None:
        """With no `order` of sources to try, only from what the answer and the asker have said."""
        if not isinstance(one, Figure):
            return () if isinstance(one, Day) and is_one_of(one, self._reachable_days(finding)) else None
        if finding.is_formula and arithmetic.is_constant(one, finding.reading.text):
            return ()
        if one.is_year and any(day.year == one.number for day in self._reachable_days(finding)):
            return ()
        if one.unit == NAME or (one.is_year and not finding.is_formula):
            return None
        if any(abs(one.value - length) <= one.slack for length in self.durations(finding, family(one.unit))):
            finding.worked.append(one)
            return ()
        scales = [reading.scale for reading in self.readings(one, finding)]
        for worked, chance, basis in self._attempts(one, finding, order):
            # Operands that are bare, as under a heading, give a result that is bare.
            headings = self._sources[basis[0]].values.scales if basis else self.scales if finding.is_formula else ()
            tried = [*scales, *(one.scale / scale for scale in sorted(headings) if one.scale > 1)]
            if arithmetic.is_among(one, worked, tried, chance):
                finding.worked.append(one)
                return basis
        return None

    def _attempts(self, figure: Figure, finding: Finding, order: Sequence[int]) -> Iterator[_Attempt]:
        """Ways to the figure, from the plainest to the most far-fetched."""
        unit, text = figure.unit, finding.reading.text
        written = list(self._written_out(finding))
        yield [value * factor for value, _ in written for factor in (1, 100 if unit == "percent" else 1)], 1, ()
        if any(_EQUALS.fullmatch(text, max(one.end for one in used), figure.start) for _, used in written):
            return  # the sentence says how it was reached, and it was not
        own = [one for one in finding.standing if isinstance(one, Figure) and is_operand(one)]
        own = sorted(
            nsmallest(_OPERANDS, own, key=lambda one: abs(one.start - figure.start)), key=lambda one: one.start
        )
        asked = [one for source in self._said[:3] for one in source.figures[:6] if is_operand(one)][:4]
        asked += [Figure(days, "day") for days in sorted(self.durations(finding, "day"))[:3] if days]
        earlier = [one for one, _ in self._figures.values()]
        words = text + self._question.folded[:500]
        yield arithmetic.steps(own, unit, words), _CHANCE_IN_SENTENCE, ()
        is_derived = bool(_DERIVING.search(text))
        yield (
            arithmetic.steps(_distinct([*earlier[-3:], *asked, *own]), unit, words),
            _CHANCE_IN_ANSWER * (1 + is_derived),
            (),
        )
        if not order:
            return
        few = own if len(own) > 2 else _distinct([*earlier[-2:], *asked[:3], *own])
        yield arithmetic.products(few[-5:], unit), _CHANCE_IN_SENTENCE, ()
        yield arithmetic.two_steps(few[-5:], unit), _CHANCE_IN_ANSWER, ()
        if is_small(figure) and not (asked or is_derived):
            return
        yield arithmetic.steps(_distinct([*earlier[-2 * _OPERANDS :], *own]), unit, words), _CHANCE_IN_SOURCES, ()
        results = [at for at in order if self._sources[at].kind == "result"]
        for at in list(dict.fromkeys([*(finding.cited or order[:1]), *results]))[:4]:
            source = self._sources[at]
            yield [one.value for one in source.column_totals if arithmetic.yields(one, unit)], _CHANCE_IN_ANSWER, (at,)
            yield arithmetic.down_columns(source.tables, own[:3], unit), _CHANCE_IN_ANSWER, (at,)
            near = source.figures
            if len(near) > _OPERANDS:
                near = [one for span in source.alike(finding.topic, 0.3) for one in source.figures_in(*span)]
            near = _distinct(filter(is_operand, near))[:_OPERANDS]
            yield arithmetic.one_step(product(_distinct([*asked, *own[:4]]), near), unit), _CHANCE_IN_SOURCES, (at,)
            if not is_small(figure) or is_derived:
                yield arithmetic.within_tables(source.tables, unit), _CHANCE_IN_SOURCES, (at,)
                yield arithmetic.steps(near, unit, words), _CHANCE_IN_SOURCES, (at,)

    def _written_out(self, finding: Finding) -> Iterator[Worked]:
        text, figures = finding.reading.text, finding.reading.figures[:100]
        sourced = {one for one in figures if one in finding.standing}
        constants = {one for one in figures if arithmetic.is_constant(one, text)}
        worked = arithmetic.written_out(text[: figures[-1].end + 20], figures, sourced | constants) if figures else ()
        return ((value, used) for value, used in worked if not constants.issuperset(used))

    @cached_property
    def _asked_days(self) -> set[date]:
        if not self._today:
            return set()
        return {day for source in self._said[:3] for day in named_days(source.source.text, self._today)}

    def _given_days(self, finding: Finding) -> list[date]:
        own = [one for one in finding.standing if isinstance(one, Day)][:4]
        days = [*own, *self._days, *(day for source in self._said[:3] for day in source.reading.days[:3])]
        return list(dict.fromkeys(found for day in days if (found := day.near(self._today))))

    def durations(self, finding: Finding, unit: str | None) -> set[float]:
        """How long it is between the dates, years or times of day that stand."""
        today = [self._today] if self._today else []
        if unit == "day":
            days = self._given_days(finding)[:4]
            from_today = {abs((day - now).days) for day in days[:2] for now in today if day != now}
            if len(days) < 2:
                days = sorted(self._asked_days)[:3] if not days and len(self._asked_days) > 1 else days + today
            return {*from_today, *(apart for pair in combinations(days, 2) for apart in days_apart(*pair))}
        if unit == "year":
            stated = [*finding.standing, *self._question.figures[:6], *self._question.reading.days[:3], *self._days]
            years = {one.number for one in stated if isinstance(one, Figure) and one.is_year}
            years |= {one.year for one in stated if isinstance(one, Day) and one.year}
            pairs = combinations([*sorted(years)[:4], *(day.year for day in today)], 2)
            ages = {abs(day - now).days / 365.25 for day in self._given_days(finding)[:2] for now in today}
            return {*(abs(one - other) for one, other in pairs), *ages, *(age // 1 for age in ages)}
        if unit == "month":
            ends = [*self._given_days(finding)[:3], *today]
            return {(abs(one - other).days + 2) // 30.44 for one, other in combinations(ends, 2)} - {0}
        if unit in ("hour", "minute"):
            clocks = [one for one in (*finding.standing, *self._question.reading.clocks) if isinstance(one, Clock)][:4]
            apart = {abs(min(one.minutes) - min(other.minutes)) for one, other in combinations(clocks, 2)}
            return {minutes / (60 if unit == "hour" else 1) for minutes in apart}
        return set()

    def _reachable_days(self, finding: Finding) -> set[date]:
        """Those that the words name, such as "next Monday", and those a stated time from a date that stands."""
        days = set(self._asked_days)
        if self._today:
            # A date that is written out must not bear itself out.
            text = re.sub(r"\d{4}", ";;;;", finding.reading.text[:1000])
            for day in finding.reading.days:
                text = f"{text[: day.start]}{';' * (day.end - day.start)}{text[day.end :]}"
            days |= named_days(text, self._today)
        starts = self._given_days(finding) or sorted(days)[:4] or ([self._today] if self._today else [])
        spans = [
            *finding.standing,
            *self._question.figures[:6],
            *(figure for figure, _ in list(self._figures.values())[-4:]),
        ]
        lengths = [one for one in spans if isinstance(one, Figure) and family(one.unit) in _DURATIONS]
        for length in lengths[:4]:
            days.update(shifted(starts[:4], int(length.value), length.unit or ""))
        return days


def _distinct(figures: Iterable[Figure]) -> list[Figure]:
    return list({(figure.value, figure.unit): figure for figure in figures}.values())
