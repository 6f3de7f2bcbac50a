"""Whether a sentence's figures stand: in a source, or worked out from figures that do."""

import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from heapq import nsmallest
from itertools import chain, combinations, product

from mishu.guards import arithmetic, claims
from mishu.guards.arithmetic import Worked
from mishu.guards.dates import Clock, Day, days_apart, named_days, shifted
from mishu.guards.figures import Figure, Reading, read
from mishu.guards.sources import ReadSource, Source, Values, topic
from mishu.guards.units import NAME, QUANTITY, family, heading_scales
from mishu.text import is_mostly_chinese

Stated = Figure | Day | Clock
Basis = tuple[int, ...]
"""The sources that something rests on, by their places."""
_Attempt = tuple[Iterable[float], float, Basis]

_FORMULA = re.compile(r"[=≈×÷]|\\frac|\d\)? [-+*/] [($\d]")
_EQUALS = re.compile(r"[ )]*[=≈][ *]*[-(]?")
_DERIVING = re.compile(
    r"\b(?:total\w*|in all|together|combined|sum|left|remain\w*|differen\w+|gap|more|less|fewer|higher|lower|up(?! to)|down"
    r"|gr[eo]w\w*|rose|fell|[id][ne]crease\w*|drop\w*|declin\w+|change\w*|share|accounts?|average|of the|margin|ratio)\b"
    r"|[共剩增降减占差均涨跌比]|合计|总|(?<!最)[多少高低]"
)
_MOST_UNSETTLED = 20
_DURATIONS = ("day", "week", "month", "year")
_RANKS = {"result": 0, "document": 0, "memory": 1, "context": 2}
_REMEMBERED = 40
_OPERANDS = 12
# The most that an invented figure's chance of passing may be, as the operands get further from the sentence.
_CHANCE_IN_SENTENCE, _CHANCE_IN_ANSWER, _CHANCE_IN_SOURCES = 0.5, 0.15, 0.08


@dataclass
class Finding:
    """What is known of one sentence. `cited` are the sources that its markers name."""

    reading: Reading
    topic: set[str]
    cited: Sequence[int]
    is_formula: bool = False
    standing: dict[Stated, Basis] = field(default_factory=dict)
    lacking: list[Stated] = field(default_factory=list)
    only_asked: list[Stated] = field(default_factory=list)
    """Those of `standing` that nobody but the asker gave."""
    worked: list[Figure] = field(default_factory=list)

    @cached_property
    def stated(self) -> list[Stated]:
        figures = [figure for figure in self.reading.figures if claims.is_stated(figure, self.reading)]
        return [*figures, *self.reading.days, *self.reading.clocks]

    @property
    def basis(self) -> list[int]:
        return list(dict.fromkeys(at for basis in self.standing.values() for at in basis))


class Evidence:
    """The sources of one answer, and the figures that have stood in it so far."""

    def __init__(self, question: str, sources: Sequence[Source], today: date | None) -> None:
        self.sources = [ReadSource(source) for source in sources]
        self._question = ReadSource(Source(question, kind="said"))
        self._said = [self._question, *(source for source in reversed(self.sources) if source.kind == "said")]
        self._today = today
        self._figures: dict[tuple[float, str | None], tuple[Figure, Basis | None]] = {}
        self._days: list[Day] = []
        self._worked: list[Values] = []
        self._calculated: deque[tuple[Values, Basis]] = deque(maxlen=5 * _REMEMBERED)
        self._scales: set[float] = set()
        self._calculations_read = False

    def examine(self, sentence: str, cited: Sequence[int]) -> Finding:
        reading = read(sentence)
        finding = Finding(reading, topic(sentence), cited, bool(_FORMULA.search(reading.text)))
        self._scales |= heading_scales(reading.text)
        if not finding.stated:
            return finding
        self._read_calculations()
        order = self._in_order(finding)
        for one in finding.stated:
            if (basis := self._find(one, finding, order)) is None and self._is_asked(one):
                # What the asker gave stands anyway, so a document need only be in another language to be its source.
                basis = self._find(one, finding, [at for at in order if self._is_foreign(at, finding)], far=True)
                finding.only_asked += [one] * (basis is None)
                basis = basis or ()
            if basis is None:
                finding.lacking.append(one)
            else:
                finding.standing[one] = basis
        # A small number is in many a document by chance, so working it out comes before a document that reads unlike.
        self._settle(finding, lambda one: None if _is_small(one) else self._find(one, finding, order, far=True))
        self._settle(finding, lambda one: self._worked_out(one, finding, ()))
        settled = len(finding.standing)
        self._settle(finding, lambda one: self._worked_out(one, finding, order))
        self._settle(finding, lambda one: self._find(one, finding, order, far=True))
        if len(finding.standing) > settled:  # a total may come before its parts
            self._settle(finding, lambda one: self._worked_out(one, finding, order))
        finding.lacking = [one for one in finding.lacking if self._must_stand(one, finding)]
        for one, basis in finding.standing.items():
            if isinstance(one, Figure) and claims.is_loose(one, reading) and not set(basis) & set(cited):
                finding.standing[one] = ()
        return finding

    def _settle(self, finding: Finding, basis_of: Callable[[Stated], Basis | None]) -> None:
        for one in finding.lacking[:_MOST_UNSETTLED]:
            if (basis := basis_of(one)) is not None:
                finding.standing[one] = basis
        finding.lacking = [one for one in finding.lacking if one not in finding.standing]

    def keep(self, finding: Finding) -> None:
        """The sentence is shown, so later ones may build on what stands in it."""
        text = finding.reading.text
        figures = [one for one in finding.reading.figures if one in finding.standing and _is_operand(one)]
        for figure in figures:
            self._scales |= {figure.scale} - {1}
            if not arithmetic.is_constant(figure, text):
                self._figures.pop((figure.value, figure.unit), None)
                basis = None if figure in finding.only_asked else finding.standing[figure]
                self._figures[figure.value, figure.unit] = figure, basis
        self._figures = dict(list(self._figures.items())[-_REMEMBERED:])
        self._days = [*self._days, *(one for one in finding.standing if isinstance(one, Day))][-4:]
        if finding.worked:
            self._worked.append(Values(finding.worked, self._scales if finding.is_formula else ()))
        for value, used in list(self._written_out(finding))[:_OPERANDS] if finding.is_formula else ():
            self._worked.append(Values([Figure(value)], self._scales if all(one.scale == 1 for one in used) else ()))
        del self._worked[: -2 * _REMEMBERED]

    def calculated(self, expression: str, result: str, cited: Sequence[int] = (), own: Basis = ()) -> Basis | str:
        """Takes in a calculation, and gives what it rests on, or else the operand that does not stand."""
        self._read_calculations()
        reading = read(re.sub(r",(?!\d{3}(?!\d))", ", ", expression))
        finding = Finding(reading, set(), cited, is_formula=True)
        constants = [one for one in reading.figures if arithmetic.is_constant(one, reading.text)]
        operands = {one: self._operand(one, finding) for one in reading.figures if one not in constants}
        for operand, found in operands.items():
            if found is None:
                return reading.text[operand.start : operand.end]
        if not operands and all(self._operand(one, finding) is None for one in constants):
            return expression
        basis = tuple(dict.fromkeys([*own, *(at for found in operands.values() for at in found or ())]))
        scales = {one.number for one in constants if one.number >= 1000 and "/" in expression}
        for one, found in operands.items():
            for source in [self.sources[at] for at in found or ()] or self._said[:1]:
                scales |= self._scales_of(one, source)
        for figure in read(result).figures[:1]:
            if all(figure.number != operand.number for operand in reading.figures):
                self._calculated.appendleft((Values([Figure(figure.number)], scales), basis))
        return basis

    def _operand(self, figure: Figure, finding: Finding) -> Basis | None:
        """An expression has no units, and may give 30% as 0.3, or as the 0.7 that is left."""
        step = figure.step if figure.step < 1 < figure.number else 0
        readings = [replace(figure, unit=None if figure.is_year else figure.unit or QUANTITY, step=step)]
        if figure.unit is None and figure.number < 4 and figure.number % 1:
            readings += [Figure(round(abs(figure.number - base) * 100, 9), "percent") for base in (0, 1)]
        if self._is_of_today(figure) or any(map(self._is_asked, readings)):
            return ()
        order = self._in_order(finding)
        for far, one in product((False, True), readings):
            if (basis := self._find(one, finding, order, far)) is not None:
                return basis
        return () if figure.number in self._durations(finding, "day") else None

    def contradicts(self, one: Stated, finding: Finding, least: float = 0.5) -> bool:
        """Whether the sentence reads like one of a source that has another figure of that unit."""
        for source in self.sources:
            for span in source.alike(finding.topic, least) if source.kind in ("document", "result") else ():
                if isinstance(one, Figure):
                    if any(self._rivals(other, one, finding) for other in source.figures_in(*span)):
                        return True
                elif source.has_one_like(one, *span):
                    return True
        return False

    def follows(self, one: Stated, finding: Finding) -> bool:
        """Whether a figure of the asker's can also be worked out from the sentence's others."""
        if not isinstance(one, Figure):
            return False
        others = [
            other for other in finding.reading.figures[:_OPERANDS] if other != one and other not in finding.worked
        ]
        worked = arithmetic.one_step(combinations(filter(finding.standing.__contains__, others), 2), one.unit)
        return arithmetic.is_among(one, worked, [one.scale], _CHANCE_IN_SENTENCE)

    def repeated(self, finding: Finding, least: float) -> int | None:
        """The source whose words the sentence repeats."""
        own = [at for at, source in enumerate(self.sources) if source.kind in ("document", "memory")]
        own.sort(key=lambda at: -self.sources[at].share(finding.topic))
        return next((at for at in own[:3] if self.sources[at].alike(finding.topic, least)), None)

    def _read_calculations(self) -> None:
        if not self._calculations_read:
            self._calculations_read = True
            for at, source in enumerate(self.sources):
                if source.kind == "calculation":
                    expression, _, result = source.source.text.rpartition("=")
                    self.calculated(expression, result, own=(at,))

    def _in_order(self, finding: Finding) -> list[int]:
        """Those that it cites, and then the others by how much it reads like them."""
        others = [at for at, source in enumerate(self.sources) if source.kind in _RANKS and at not in finding.cited]
        others.sort(key=lambda at: (-self.sources[at].share(finding.topic), _RANKS[self.sources[at].kind]))
        return [*(at for at in finding.cited if self.sources[at].kind in _RANKS), *others]

    def _find(self, one: Stated, finding: Finding, order: Sequence[int], far: bool = False) -> Basis | None:
        """Where it stands as it is. Only with `far` may that be a document that the sentence hardly reads like."""
        holders = (at for at in order if self._has(self.sources[at], one, finding))
        if far:
            return next(((at,) for at in holders if self._may_lend(at, one, finding)), None)
        if (first := next(holders, None)) in finding.cited and first is not None:
            return (first,)
        if isinstance(one, Figure):
            readings = self._readings(one, finding)
            for values, basis in self._calculated:
                if any(map(values.has, readings)):
                    return basis
            if not self._is_gainsaid(one, finding):
                if any(values.has(reading) for values in self._worked for reading in readings):
                    return ()
                if (earlier := self._figures.get((one.value, one.unit))) and earlier[1] is not None:
                    return () if finding.cited or _is_small(one) else earlier[1]
        if (
            self._is_of_today(one)
            and not self._is_gainsaid(one, finding)
            and not (first is not None and self.sources[first].share(finding.topic) >= 0.5)
        ):
            return ()
        for at in chain([first], holders) if first is not None else ():
            source = self.sources[at]
            is_near = source.kind != "document" or source.share(finding.topic or self._asked_topic) >= 0.5
            if is_near and self._may_lend(at, one, finding):
                return (at,)
        return None

    def _readings(self, figure: Figure, finding: Finding) -> list[Figure]:
        """A formula or a table's row leaves out the scale that the answer gave before."""
        is_bare = figure.scale == 1 and (finding.is_formula or finding.reading.text.lstrip().startswith("|"))
        if not is_bare or figure.is_year or family(figure.unit) not in (None, "money"):
            return [figure]
        return [
            figure,
            *(replace(figure, scale=scale) for scale in sorted(self._scales | self._question.values.scales)),
        ]

    def _has(self, source: ReadSource, one: Stated, finding: Finding | None = None) -> bool:
        if isinstance(one, Clock):
            return bool(one.minutes & source.minutes)
        if isinstance(one, Day):
            years = source.years_of(one)
            return bool(years) and (one.year in (None, *years) or (None in years and self._knows_year(one.year)))
        if finding and finding.is_formula and self._scales_of(one, source):
            return True
        return any(map(source.values.has, self._readings(one, finding) if finding else [one]))

    def _scales_of(self, figure: Figure, source: ReadSource) -> set[float]:
        """Those at which the source has exactly this bare number."""
        scales = source.scales - {1} if figure.scale == 1 and not figure.is_year else set()
        return {scale for scale in scales if source.values.has(Figure(figure.number, figure.unit, scale))}

    def _may_lend(self, at: int, one: Stated, finding: Finding) -> bool:
        """Whether a source that the sentence does not cite may be where its figure is from."""
        source, cited = self.sources[at], [self.sources[at] for at in finding.cited]
        if at in finding.cited:
            return True
        # An earlier reply may have done no more than repeat the asker.
        if (source.kind == "context" and cited and self._is_asked(one)) or self._is_gainsaid(one, finding):
            return False
        if source.kind != "document" or not _is_small(one):
            return True
        words = {term for term in finding.topic if len(term) > 1}
        if isinstance(one, Figure) and any(family(one.unit) in map(family, own.units) for own in cited):
            return bool(words.difference(*(own.terms for own in cited)) & source.terms)
        words |= {term for term in self._asked_topic if len(term) > 1}
        return bool(words & source.terms) or len(finding.topic) < 2 or self._is_foreign(at, finding)

    def _is_foreign(self, at: int, finding: Finding) -> bool:
        return is_mostly_chinese(self.sources[at].source.text) != is_mostly_chinese(finding.reading.text)

    def _is_gainsaid(self, one: Stated, finding: Finding) -> bool:
        """Whether the sentence reads like one of a document that it cites, but for this figure."""
        if not isinstance(one, Figure) or (one.unit is None and not one.is_year):
            return False
        for source in (self.sources[at] for at in finding.cited if self.sources[at].kind == "document"):
            for span in source.alike(finding.topic, 0.6):
                theirs = [other for other in source.figures_in(*span) if self._rivals(other, one, finding)]
                if theirs and not any(self._has(source, own) for own in finding.stated[:_OPERANDS]):
                    return True
        return False

    def _rivals(self, other: Figure, one: Figure, finding: Finding) -> bool:
        is_alike = family(other.unit) == family(one.unit) and other.is_year == one.is_year and other.unit != NAME
        return is_alike and all(other.value != own.value for own in finding.reading.figures[:40])

    def _is_asked(self, one: Stated) -> bool:
        return any(self._has(source, one) for source in self._said)

    def _knows_year(self, year: int | None) -> bool:
        figure = Figure(year or 0, is_year=True)
        return self._is_of_today(figure) or any(source.values.has(figure) for source in (self._question, *self.sources))

    def _is_of_today(self, one: Stated) -> bool:
        if self._today and isinstance(one, Figure):
            return (one.is_year or one.unit is None) and abs(one.value - self._today.year) <= 1
        return bool(self._today) and isinstance(one, Day) and _is_among(one, [self._today or date.min])

    def _must_stand(self, one: Stated, finding: Finding) -> bool:
        """ "Two reasons", "one day" and "in March" are often no figures. They count where a source says otherwise."""
        cited = [self.sources[at] for at in finding.cited]
        if isinstance(one, Day) and not (one.year or one.day):
            return any(source.days for source in cited) and not finding.standing
        if not isinstance(one, Figure) or not claims.is_loose(one, finding.reading):
            return True
        if one.unit is None or (one.number == 1 and (finding.standing or family(one.unit) == "count")):
            return False
        is_rivalled = any(one.unit in source.units for source in cited)
        return is_rivalled or (family(one.unit) != "count" and self.contradicts(one, finding))

    def _worked_out(self, one: Stated, finding: Finding, order: Sequence[int]) -> Basis | None:
        """With no `order` of sources to try, only from what the answer and the asker have said."""
        if not isinstance(one, Figure):
            return () if isinstance(one, Day) and _is_among(one, self._reachable_days(finding)) else None
        if finding.is_formula and arithmetic.is_constant(one, finding.reading.text):
            return ()
        if one.is_year and any(day.year == one.number for day in self._reachable_days(finding)):
            return ()
        if one.unit == NAME or (one.is_year and not finding.is_formula):
            return None
        if any(abs(one.value - length) <= one.slack for length in self._durations(finding, family(one.unit))):
            finding.worked.append(one)
            return ()
        scales = [reading.scale for reading in self._readings(one, finding)]
        for worked, chance, basis in self._attempts(one, finding, order):
            # Operands that are bare, as under a heading, give a result that is bare.
            headings = self.sources[basis[0]].values.scales if basis else self._scales if finding.is_formula else ()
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
        own = [one for one in finding.standing if isinstance(one, Figure) and _is_operand(one)]
        own = sorted(
            nsmallest(_OPERANDS, own, key=lambda one: abs(one.start - figure.start)), key=lambda one: one.start
        )
        asked = [one for source in self._said[:3] for one in source.figures[:6] if _is_operand(one)][:4]
        asked += [Figure(days, "day") for days in sorted(self._durations(finding, "day"))[:3] if days]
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
        if _is_small(figure) and not (asked or is_derived):
            return
        yield arithmetic.steps(_distinct([*earlier[-2 * _OPERANDS :], *own]), unit, words), _CHANCE_IN_SOURCES, ()
        results = [at for at in order if self.sources[at].kind == "result" and not self._is_gainsaid(figure, finding)]
        for at in list(dict.fromkeys([*(finding.cited or order[:1]), *results]))[:4]:
            source = self.sources[at]
            yield [one.value for one in source.column_totals if arithmetic.yields(one, unit)], _CHANCE_IN_ANSWER, (at,)
            yield arithmetic.down_columns(source.tables, own[:3], unit), _CHANCE_IN_ANSWER, (at,)
            near = source.figures
            if len(near) > _OPERANDS:
                near = [one for span in source.alike(finding.topic, 0.3) for one in source.figures_in(*span)]
            near = _distinct(filter(_is_operand, near))[:_OPERANDS]
            yield arithmetic.one_step(product(_distinct([*asked, *own[:4]]), near), unit), _CHANCE_IN_SOURCES, (at,)
            if not _is_small(figure) or is_derived:
                yield arithmetic.within_tables(source.tables, unit), _CHANCE_IN_SOURCES, (at,)
                yield arithmetic.steps(near, unit, words), _CHANCE_IN_SOURCES, (at,)

    def _written_out(self, finding: Finding) -> Iterator[Worked]:
        text, figures = finding.reading.text, finding.reading.figures[:100]
        sourced = {one for one in figures if one in finding.standing}
        constants = {one for one in figures if arithmetic.is_constant(one, text)}
        worked = arithmetic.written_out(text[: figures[-1].end + 20], figures, sourced | constants) if figures else ()
        return ((value, used) for value, used in worked if not constants.issuperset(used))

    @cached_property
    def _asked_topic(self) -> set[str]:
        return topic(self._question.source.text[:1000])

    @cached_property
    def _asked_days(self) -> set[date]:
        return (
            {day for source in self._said[:3] for day in named_days(source.source.text, self._today)}
            if self._today
            else set()
        )

    def _given_days(self, finding: Finding) -> list[date]:
        own = [one for one in finding.standing if isinstance(one, Day)][:4]
        days = [*own, *self._days, *(day for source in self._said[:3] for day in source.reading.days[:3])]
        return list(dict.fromkeys(found for day in days if (found := day.near(self._today))))

    def _durations(self, finding: Finding, unit: str | None) -> set[float]:
        """How long it is between the dates, years or times of day that stand."""
        today = [self._today] if self._today else []
        if unit == "day":
            days = self._given_days(finding)[:4]
            days = (
                days
                if len(days) > 1
                else sorted(self._asked_days)[:3]
                if not days and len(self._asked_days) > 1
                else days + today
            )
            return {apart for pair in combinations(days, 2) for apart in days_apart(*pair)} | {
                abs((day - now).days) for day in days[:2] for now in today if day != now
            }
        if unit == "year":
            stated = [*finding.standing, *self._question.figures[:6], *self._question.reading.days[:3], *self._days]
            years = {one.number for one in stated if isinstance(one, Figure) and one.is_year}
            years |= {one.year for one in stated if isinstance(one, Day) and one.year}
            pairs = combinations([*sorted(years)[:4], *(day.year for day in today)], 2)
            ages = {abs(day - now).days / 365.25 for day in self._given_days(finding)[:2] for now in today}
            return {abs(one - other) for one, other in pairs} | ages | {age // 1 for age in ages}
        if unit == "month":
            ends = [*self._given_days(finding)[:3], *today]
            return {int((abs(one - other).days + 2) / 30.44) for one, other in combinations(ends, 2)} - {0}
        if unit in ("hour", "minute"):
            clocks = [one for one in (*finding.standing, *self._question.reading.clocks) if isinstance(one, Clock)][:4]
            apart = {abs(min(one.minutes) - min(other.minutes)) for one, other in combinations(clocks, 2)}
            return {minutes / (60 if unit == "hour" else 1) for minutes in apart}
        return set()

    def _reachable_days(self, finding: Finding) -> set[date]:
        """Those that the words name, such as "next Monday", and those a stated time from a date that stands."""
        days = set(self._asked_days)
        if self._today:
            text = finding.reading.text
            for day in finding.reading.days[:10]:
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


def _is_operand(figure: Figure) -> bool:
    return not (figure.is_year or figure.unit == NAME or (figure.in_words and not figure.unit))


def _is_small(one: Stated) -> bool:
    """Whether it has so few digits that count that it may well be found by chance."""
    return isinstance(one, Figure) and not one.is_year and one.number < 100 * one.grain


def _distinct(figures: Iterable[Figure]) -> list[Figure]:
    return list({(figure.value, figure.unit): figure for figure in figures}.values())


def _is_among(day: Day, dates: Iterable[date]) -> bool:
    return any(day.month == one.month and day.day in (None, one.day) and day.year in (None, one.year) for one in dates)
