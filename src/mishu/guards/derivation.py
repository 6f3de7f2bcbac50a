"""Figures and dates that follow from those that stand, in a sentence or earlier in its answer."""

import ast
import operator
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date
from functools import cached_property
from heapq import nsmallest
from itertools import accumulate, combinations, pairwise, product
from math import prod

from mishu.guards.claims import Basis, SentenceFinding, Stated, is_operand, is_small
from mishu.guards.dates import Clock, Day, days_apart, is_one_of, named_days, shifted
from mishu.guards.figures import Figure
from mishu.guards.sources import ReadSource, SourceTable, Values
from mishu.guards.units import NAME, family, fits

Worked = tuple[float, tuple[Figure, ...]]
"""A value, and the figures that it was made from."""

_CONSTANTS = {0, 1, 7, 12, 24, 52, 60, 360, 365, 366, *(10**power for power in range(2, 13))}
_OPERATORS: dict[type, Callable[[float, float], float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
}
_SPELLED = [
    (re.compile(pattern), symbol)
    for pattern, symbol in (
        (r"\\(?:text|mathrm)\{[^{}]*\}|\\left|\\right|\\[\[\]()]|\*\*|[$¥\\]+(?![a-z])|/[a-z\u4e00-\u9fff]+", ""),
        (r"\\d?frac\{([^{}]*)\}\{([^{}]*)\}", r"((\1)/(\2))"),
        (r"[×·]|\\times|\\cdot|(?<![a-z])x(?![a-z])|\btimes\b|multiplied by|乘以?", "*"),
        (r"÷|\\div|divided by|除以", "/"),
        (r"[−–]|\bminus\b|减去?", "-"),
        (r"\bplus\b|加上", "+"),
        (r"\([^()#]*\)", ""),
        (r"[\[{]", "("),
        (r"[\]}]", ")"),
    )
]
_RUN = re.compile(r"(?:#\d+|[-+*/^() ])+")
_BESIDE = re.compile(r"(?:[-+*/^×÷−]|\\times|\bx|\bby|[乘除]以)[ (]*\Z")
_BESIDE_AFTER = re.compile(r" ?(?:[+*/×÷−]|- |\\times|x )")
_DIVIDING = re.compile(r"(?:[/÷^]|\*\*|divided by|除以|\}\{)[ (]*\Z")
_PLACES = re.compile(r", *\Z")
_AVERAGE = re.compile(r"average|mean\b|均")
_BY_PERIOD = re.compile(r"year|annual|month|[年月]")
_DAYS: dict[str | None, float] = {"day": 1, "week": 7, "month": 30, "year": 365}
_MOST_CELLS = 24
_MOST_ROWS = 1000


def is_constant(figure: Figure, text: str) -> bool:
    """Whether it is a plain factor in a formula, such as 100 or 365, or the small count that an average divides by."""
    lead = text[max(0, figure.start - 14) : figure.start]
    if figure.scale != 1 or family(figure.unit) == "money":
        return False
    if figure.number <= 12 and (_DIVIDING.search(lead) or (_PLACES.search(lead) and "round(" in text)):
        return figure.unit is None
    return figure.number in _CONSTANTS and bool(_BESIDE.search(lead) or _BESIDE_AFTER.match(text, figure.end))


def written_out(text: str, figures: Sequence[Figure], standing: set[Figure]) -> Iterator[Worked]:
    """The values of the formulas in a text, and of their parts, as far as their operands stand."""
    pieces, end = [], 0
    for at, figure in enumerate(figures):
        closes = text[figure.start : figure.end].count(")") - text[figure.start : figure.end].count("(")
        pieces += [text[end : figure.start].replace("#", " "), "(" * -closes, f"#{at} ", ")" * closes]
        end = figure.end
    formula = "".join(pieces) + text[end:].replace("#", " ")
    for pattern, symbol in _SPELLED:
        formula = pattern.sub(symbol, formula)
    for run in _RUN.findall(formula):
        run = run.strip(" -+*/^").rstrip("( ").lstrip(") ") if not re.match(" *-#", run) else run.strip(" +*/^")
        run = "(" * (run.count(")") - run.count("(")) + run + ")" * (run.count("(") - run.count(")"))
        if run.count("#") > 1 and len(run) < 400:
            with suppress(SyntaxError, RecursionError, MemoryError):
                tree = ast.parse(re.sub(r"#(\d+) ?", r"_\1 ", run).replace("^", "**").strip(), mode="eval")
                for node in ast.walk(tree):
                    if isinstance(node, ast.BinOp):
                        yield from _values(node, figures, standing)


def _values(node: ast.expr, figures: Sequence[Figure], standing: set[Figure]) -> Iterator[Worked]:
    used = tuple(figures[int(name.id[1:])] for name in ast.walk(node) if isinstance(name, ast.Name))

    def value(part: ast.expr, percent: float) -> float:
        match part:
            case ast.Name(name):
                figure = figures[int(name[1:])]
                return figure.value * (percent if figure.unit == "percent" else 1)
            case ast.UnaryOp(sign, operand):
                return value(operand, percent) * (-1 if isinstance(sign, ast.USub) else 1)
            case ast.BinOp(left, sign, right):
                return float(_OPERATORS[type(sign)](value(left, percent), value(right, percent)))
        raise TypeError

    if standing.issuperset(used):
        with suppress(ArithmeticError, TypeError, KeyError):
            only_rates = all(one.unit == "percent" or (one.number <= 100 and not one.unit) for one in used)
            yield from {(abs(value(node, percent)), used) for percent in (0.01, 1 if only_rates else 0.01)}


def one_step(pairs: Iterable[tuple[Figure, Figure]], unit: str | None) -> Iterator[float]:
    """Sums, differences, products, shares and growth rates, where the units allow the result to be in `unit`."""
    for one, other in pairs:
        are_alike = fits(family(one.unit), family(other.unit))
        if are_alike and yields(one, unit) and yields(other, unit):
            yield from (one.value + other.value, abs(one.value - other.value))
        for a, b in ((one, other), (other, one)) if one.value and other.value else ():
            if unit == "percent":
                if are_alike and a.unit != "percent" != b.unit:
                    yield from (100 * a.value / b.value, abs(100 * a.value / b.value - 100))
            elif b.unit == "percent":
                yield from (a.value * abs(base + b.value / 100) for base in (0, 1, -1) if yields(a, unit))
            elif are_alike and (unit in (None, "ratio") or family(a.unit) == family(b.unit) == "money" != family(unit)):
                yield a.value / b.value
            is_factor = b.unit != "percent" != unit and family(b.unit) != "money"
            if is_factor and yields(a, unit) and not (a.unit and family(a.unit) == family(b.unit) != "count"):
                yield from (a.value * b.value, a.value / b.value)


def steps(figures: Sequence[Figure], unit: str | None, words: str) -> Iterator[float]:
    """One step over any two, the total of each run of them, and what the `words` around them call for."""
    yield from one_step(combinations(figures, 2), unit)
    alike = [figure.value for figure in figures if yields(figure, unit)]
    is_averaged = bool(_AVERAGE.search(words))
    for first, last in combinations(range(len(alike)), 2):
        total = sum(alike[first : last + 1])
        yield from (total, total / (last + 1 - first)) if is_averaged else (total,)
    if unit == "percent":
        yield from (abs(100 - value) for value in alike)
    elif unit in _DAYS:
        yield from (
            one.value * _DAYS[own] / _DAYS[unit]
            for one in figures
            if (own := family(one.unit)) in _DAYS.keys() - {unit}
        )
    elif family(unit) == "money" and _BY_PERIOD.search(words):
        yield from (value * factor for value in alike for factor in (12, 1 / 12))


def products(figures: Sequence[Figure], unit: str | None) -> Iterator[float]:
    """An amount times two factors, such as 4 hours at 100 yuan and 300%."""
    for three in combinations(figures, 3) if family(unit) == "money" else ():
        if [family(one.unit) for one in three].count("money") == 1:
            yield prod(one.value / (100 if one.unit == "percent" else 1) for one in three)


def two_steps(figures: Sequence[Figure], unit: str | None) -> Iterator[float]:
    """Such as two nights at 550 and three days at 120, or what two nights at 600 exceed a cap of 550 by."""
    for pair in combinations(figures, 2):
        parts = [Figure(value, unit) for value in set(one_step([pair], unit))]
        yield from one_step(product(parts, (figure for figure in figures if figure not in pair)), unit)
    amounts = [pair for pair in pairwise(figures) if [family(one.unit) for one in pair].count("money") == 1]
    for one, other in combinations(amounts, 2):
        if not set(one) & set(other):
            yield one[0].value * one[1].value + other[0].value * other[1].value


def down_columns(tables: Sequence[SourceTable], figures: Sequence[Figure], unit: str | None) -> Iterator[float]:
    """One step from a cell that a sentence names to its neighbours, and to its column's total."""
    for figure, column in product(figures, [column for table in tables[:3] for column in table.columns[:8]]):
        for at, cell in enumerate(column[: 2 * _MOST_CELLS]):
            if abs(cell.value - figure.value) <= figure.slack * figure.scale:
                total = Figure(sum(one.value for one in column[:_MOST_ROWS]), cell.unit)
                yield from one_step(
                    product([cell], [*column[max(0, at - 1) : at], *column[at + 1 : at + 2], total]), unit
                )


def within_tables(tables: Sequence[SourceTable], unit: str | None) -> Iterator[float]:
    """A cell's share of its column, the sum of the first rows, and one step along a row or down a column."""
    for table in tables[:3]:
        for column in (column[:_MOST_ROWS] for column in table.columns[:8]):
            values = [cell.value for cell in column]
            firsts = list(accumulate(values[:5]))
            if unit == "percent" and (total := sum(values)):
                yield from (abs(100 * value / total) for value in (*values[: 2 * _MOST_CELLS], *firsts))
                yield from (100 * abs(a - b) for a, b in pairwise(values[:_MOST_CELLS]) if abs(a) < 1 > abs(b))
            elif yields(column[0], unit):
                yield from map(abs, firsts)
            cells = [cell for cell in column[:_MOST_CELLS] if not cell.is_year]
            pairs = combinations(cells, 2) if len(cells) <= 6 else [*pairwise(cells), (cells[0], cells[-1])]
            yield from one_step(pairs, unit)
        for row in table.rows[:_MOST_CELLS]:
            yield from one_step(combinations([cell for cell in row[:5] if not cell.is_year], 2), unit)


def yields(figure: Figure, unit: str | None) -> bool:
    """Whether adding to it or multiplying it gives something in `unit`."""
    if "percent" in (unit, figure.unit):
        return figure.unit == unit
    return fits(figure.unit, unit) or family(figure.unit) == family(unit) == "day"


def is_among(figure: Figure, worked: Iterable[float], scales: Iterable[float], most_chance: float) -> bool:
    """Whether it is one of the results, unless so many lie around it that an invented figure would be too.

    The chance is the share of figures like it, from half of it to twice it, that would be found among the results.
    """
    results, slack = set(worked), figure.slack
    if figure.step < 1 and figure.number >= 100 * figure.step:
        slack = max(slack, 1.5 * figure.step)  # carried on from rounded parts, its last digit may be off by one
    elif figure.step == figure.scale == 1 and figure.number < 100 and figure.unit != "percent" and not figure.is_hedged:
        slack = 1e-9
    grain = max(figure.grain, 2 * slack)
    for scale in scales:
        near = [value / scale for value in results if figure.number / 2 <= value / scale <= figure.number * 2]
        if any(abs(value - figure.number) <= slack for value in near):
            hit = {round(value / grain) for value in near if abs(value - round(value / grain) * grain) <= slack}
            if (len(hit) - 1) * grain <= most_chance * 1.5 * figure.number:
                return True
    return False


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

    def keep(self, finding: SentenceFinding) -> None:
        """The sentence is shown, so later ones may build on what stands in it."""
        text = finding.reading.text
        figures = [one for one in finding.reading.figures if one in finding.standing and is_operand(one)]
        for figure in figures:
            self.scales |= {figure.scale} - {1}
            if not is_constant(figure, text):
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

    def restated(self, figure: Figure, finding: SentenceFinding) -> Basis | None:
        """What it rests on, if it has stood in the answer before and is not the asker's alone."""
        if any(values.has(reading) for values in self._worked for reading in self.readings(figure, finding)):
            return ()
        _, basis = self._figures.get((figure.value, figure.unit), (None, None))
        return () if basis and (finding.cited or is_small(figure)) else basis

    def readings(self, figure: Figure, finding: SentenceFinding) -> list[Figure]:
        """A formula or a table's row leaves out the scale that the answer gave before."""
        is_bare = figure.scale == 1 and (finding.is_formula or finding.reading.text.lstrip().startswith("|"))
        if not is_bare or figure.is_year or family(figure.unit) not in (None, "money"):
            return [figure]
        return [
            figure,
            *(replace(figure, scale=scale) for scale in sorted(self.scales | self._question.values.scales)),
        ]

    def follows(self, one: Stated, finding: SentenceFinding) -> bool:
        """Whether a figure of the asker's can also be worked out from the sentence's others."""
        if not isinstance(one, Figure):
            return False
        others = [
            other for other in finding.reading.figures[:_OPERANDS] if other != one and other not in finding.worked
        ]
        worked = one_step(combinations(filter(finding.standing.__contains__, others), 2), one.unit)
        return is_among(one, worked, [one.scale], _CHANCE_IN_SENTENCE)

    def worked_out(self, one: Stated, finding: SentenceFinding, order: Sequence[int]) -> Basis | None:
        """With no `order` of sources to try, only from what the answer and the asker have said."""
        if not isinstance(one, Figure):
            return () if isinstance(one, Day) and is_one_of(one, self._reachable_days(finding)) else None
        if finding.is_formula and is_constant(one, finding.reading.text):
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
            if is_among(one, worked, tried, chance):
                finding.worked.append(one)
                return basis
        return None

    def _attempts(self, figure: Figure, finding: SentenceFinding, order: Sequence[int]) -> Iterator[_Attempt]:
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
        yield steps(own, unit, words), _CHANCE_IN_SENTENCE, ()
        is_derived = bool(_DERIVING.search(text))
        yield (
            steps(_distinct([*earlier[-3:], *asked, *own]), unit, words),
            _CHANCE_IN_ANSWER * (1 + is_derived),
            (),
        )
        if not order:
            return
        few = own if len(own) > 2 else _distinct([*earlier[-2:], *asked[:3], *own])
        yield products(few[-5:], unit), _CHANCE_IN_SENTENCE, ()
        yield two_steps(few[-5:], unit), _CHANCE_IN_ANSWER, ()
        if is_small(figure) and not (asked or is_derived):
            return
        yield steps(_distinct([*earlier[-2 * _OPERANDS :], *own]), unit, words), _CHANCE_IN_SOURCES, ()
        results = [at for at in order if self._sources[at].kind == "result"]
        for at in list(dict.fromkeys([*(finding.cited or order[:1]), *results]))[:4]:
            source = self._sources[at]
            yield [one.value for one in source.column_totals if yields(one, unit)], _CHANCE_IN_ANSWER, (at,)
            yield down_columns(source.tables, own[:3], unit), _CHANCE_IN_ANSWER, (at,)
            near = source.figures
            if len(near) > _OPERANDS:
                near = [one for span in source.alike(finding.topic, 0.3) for one in source.figures_in(*span)]
            near = _distinct(filter(is_operand, near))[:_OPERANDS]
            yield one_step(product(_distinct([*asked, *own[:4]]), near), unit), _CHANCE_IN_SOURCES, (at,)
            if not is_small(figure) or is_derived:
                yield within_tables(source.tables, unit), _CHANCE_IN_SOURCES, (at,)
                yield steps(near, unit, words), _CHANCE_IN_SOURCES, (at,)

    def _written_out(self, finding: SentenceFinding) -> Iterator[Worked]:
        text, figures = finding.reading.text, finding.reading.figures[:100]
        sourced = {one for one in figures if one in finding.standing}
        constants = {one for one in figures if is_constant(one, text)}
        worked = written_out(text[: figures[-1].end + 20], figures, sourced | constants) if figures else ()
        return ((value, used) for value, used in worked if not constants.issuperset(used))

    @cached_property
    def _asked_days(self) -> set[date]:
        if not self._today:
            return set()
        return {day for source in self._said[:3] for day in named_days(source.source.text, self._today)}

    def _given_days(self, finding: SentenceFinding) -> list[date]:
        own = [one for one in finding.standing if isinstance(one, Day)][:4]
        days = [*own, *self._days, *(day for source in self._said[:3] for day in source.reading.days[:3])]
        return list(dict.fromkeys(found for day in days if (found := day.near(self._today))))

    def durations(self, finding: SentenceFinding, unit: str | None) -> set[float]:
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

    def _reachable_days(self, finding: SentenceFinding) -> set[date]:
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
