"""Working a figure out again from others, without letting an invented one pass by chance."""

import ast
import operator
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import accumulate, combinations, pairwise, product
from math import prod

from mishu.guards.figures import Figure
from mishu.guards.sources import Table
from mishu.guards.units import family, fits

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


def down_columns(tables: Sequence[Table], figures: Sequence[Figure], unit: str | None) -> Iterator[float]:
    """One step from a cell that a sentence names to its neighbours, and to its column's total."""
    for figure, column in product(figures, [column for table in tables[:3] for column in table.columns[:8]]):
        for at, cell in enumerate(column[: 2 * _MOST_CELLS]):
            if abs(cell.value - figure.value) <= figure.slack * figure.scale:
                total = Figure(sum(one.value for one in column[:_MOST_ROWS]), cell.unit)
                yield from one_step(
                    product([cell], [*column[max(0, at - 1) : at], *column[at + 1 : at + 2], total]), unit
                )


def within_tables(tables: Sequence[Table], unit: str | None) -> Iterator[float]:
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
