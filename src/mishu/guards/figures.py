"""The figures of a text: each number with its scale, its unit and how exactly it is given."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from mishu.guards.dates import Clock, Day, take_dates
from mishu.guards.units import NAME, SCALES, currency_before, family, unit_after
from mishu.text import find_amounts, folded, plain_numerals

_DIGITS = re.compile(
    r"(?:\d{1,3}(?:,\d{3}(?!\d)){1,8}|\d{1,30})(?:\.\d{1,45}(?:e[+-]?\d\d?)?)?|(?<![\w.])\.\d{1,30}", re.ASCII
)
_SCALE = re.compile(
    r"\)?(?:[ -]?[多余]?(万亿|[十百千]万|十亿|[万亿]|[百千](?![米克瓦分])|(?:hundred|thousand|million|billion"
    r"|trillion)(?=s?\b))s?"
    r"|(k|bn|mn)(?![a-z])| ?(mm|m|b|bn|mn)(?![a-z]))?[多余+]?"
)
_TYPED_WAN = re.compile(r"w(?![a-z])")  # as in 20w, in Chinese text
_PHRASE = re.compile(
    r"(?P<half>半(?=[天年]|个?(?:月|小时))|\bhalf(?: an?)?(?=[ -](?:hour|day|month|year)))"
    r"|\ba (?P<scale>hundred|thousand|million|billion|dozen)\b"
)
_HAS_WORDS = re.compile(
    r"[一二两三四五六七八九十]|\b(?:one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|thir|fif|twenty"
    r"|forty)"
)
_AND_A_HALF = re.compile(r"个半(?=月|小时)| and a half")
_RANGE = re.compile(r" ?(?:[-–—~至到或]|to(?: under)?|or|and) ?")
_HEDGE = re.compile(
    r"(?:about|around|approx\S*|roughly|nearly|almost|over|under|than|some|close to|[~≈约近]|大概|超过|约为|逾) ?\Z"
)
_HEDGE_AFTER = re.compile(r"[多余+]|左右")
_NAMED = re.compile(r"(?:[A-Za-z_]|[A-Z]-|\d\.|第 ?|\b(?i:pages?|p\.|section|chapter|article|clause|version|grade) )\Z")
_NAMING = re.compile(r"(?![sx]\b)[A-Za-z]|-[A-Z]\b|\.\d")


@dataclass(frozen=True)
class Figure:
    """ "$1.5 million" has the number 1.5, the scale 1e6 and the step 0.1. Signs are not read."""

    number: float
    unit: str | None = None
    scale: float = 1
    step: float = 0
    start: int = 0
    end: int = 0
    in_words: bool = False
    is_hedged: bool = False
    is_year: bool = False

    @property
    def value(self) -> float:
        return self.number * self.scale

    @property
    def grain(self) -> float:
        """The place of its last digit that is not 0: 100 for 1,500."""
        grain = self.step or 1
        while grain >= 1 and self.number and self.number % (grain * 10) == 0:
            grain *= 10
        return grain

    @property
    def slack(self) -> float:
        """How far a number may be from this one and still be written so."""
        if self.is_hedged:
            return max(min(self.grain, self.number * 0.06), self.step / 2)
        is_exact = (
            self.is_year
            or self.unit == NAME
            or (self.unit is None and self.scale == self.step == 1 and self.number < 10)
        )
        return self.number * 1e-12 + (0 if is_exact else self.step * 0.500001)


@dataclass(frozen=True)
class TextFigures:
    text: str
    """Folded, with every character in its place."""
    figures: list[Figure]
    days: list[Day]
    clocks: list[Clock]


def fold(text: str) -> str:
    """The full-width comma parts two numbers, so it must not fold into the one that groups digits."""
    return text.lower() if text.isascii() else folded(plain_numerals(text).replace("，", "、"))


def read(written: str) -> TextFigures:
    text = fold(written)
    days, clocks, rest = take_dates(text, written)
    found = [_in_digits(digits, rest, written) for digits in _DIGITS.finditer(rest)]
    figures: list[Figure] = []
    for figure in sorted([*found, *_in_words(rest)], key=lambda one: one.start):
        if figures and figure.start < figures[-1].end and figure.in_words:
            continue
        if figures and (whole := _joined(figures[-1], figure, rest)):
            figures[-1] = whole
            continue
        is_open = figures and (rest[figures[-1].end - 1].isdigit() or not figures[-1].unit)
        if is_open and _RANGE.fullmatch(rest, figures[-1].end, figure.start):
            figures[-1], figure = _as_range(figures[-1], figure)
        figures.append(figure)
    return TextFigures(text, figures, days, clocks)


def _in_digits(digits: re.Match[str], text: str, written: str) -> Figure:
    start, end = digits.span()
    number, step = float(digits[0].replace(",", "")), 10.0 ** -len(digits[0].partition(".")[2])
    currency, first = currency_before(text, start)
    is_year = len(digits[0]) == 4 and 1900 <= number < 2100 and not currency
    if (
        not currency
        and _NAMED.search(written, max(0, start - 9), start)
        and not re.search(r"[\d ]x\Z", text[max(0, start - 2) : start])
    ):
        if text.endswith("fy", 0, start) and number < 100:
            number, is_year = number + 2000, True
        return Figure(number, None if is_year else NAME, 1, step, start, end, is_year=is_year)
    scale, scaled = 1.0, _SCALE.match(text, end)
    # Only money, or a capital, makes "m" a million and not a metre.
    if scaled and (not scaled[3] or currency or scaled[3] in ("bn", "mn") or written[end] in "MB"):
        scale, end = SCALES.get(scaled[scaled.lastindex or 0], 1), scaled.end()
    if scale == 1 and _TYPED_WAN.match(text, end) and not text.isascii():
        scale, end = SCALES["万"], end + 1
    figure = _with_unit(Figure(number, currency, scale, step, first, end), text)
    if (
        is_year
        and scale == 1
        and (
            figure.unit in (None, "year")
            or (family(figure.unit) == "count" and number % 100 and text[end : end + 1] == " ")
        )
    ):
        return Figure(number, None, 1, step, start, digits.end(), is_year=True)
    if figure.unit is None and scale == 1 and _NAMING.match(written, digits.end()):
        return replace(figure, unit=NAME)
    return figure


def _in_words(text: str) -> Iterator[Figure]:
    for phrase in _PHRASE.finditer(text):
        number = 0.5 if phrase["half"] else SCALES.get(phrase["scale"], 12)
        yield _with_unit(Figure(number, None, 1, 0, *phrase.span(), in_words=True), text)
    for (start, end), value in find_amounts(text) if _HAS_WORDS.search(text) else ():
        if text[start].isdigit() or (
            text[start - 1 : start] in tuple("第周期每同任那这哪某另上下唯统之几数")
            and not text.endswith("百分之", 0, start)
        ):
            continue
        is_a_year = len(text[start:end]) == 4 and text.startswith("年", end) and value > 1000
        if value < 1e30:
            figure = Figure(
                float(value), None, 1, 0 if value < 100 else 1, start, end, in_words=True, is_year=is_a_year
            )
            yield figure if is_a_year else _with_unit(figure, text)


def _with_unit(figure: Figure, text: str) -> Figure:
    start, end, number = figure.start, figure.end, figure.number
    lead = text[max(0, start - 14) : start]
    if half := _AND_A_HALF.match(text, end):
        number, end = number + 0.5, half.end()
    unit, end = unit_after(text, end)
    if text.startswith("半", end) and unit in ("day", "year"):
        number, end = number + 0.5, end + 1
    if figure.unit:
        unit, end = figure.unit, end if unit == figure.unit else figure.end
    elif lead.endswith("百分之"):
        unit = "percent"
    elif unit is None and number < 10 and re.match("[成折](?![本员功为立长果交旧算扣])", text[end : end + 2]):
        return replace(figure, number=number * 10, unit="percent", end=end + 1)
    elif (family(unit) == "count" and (lead.endswith("the ") or figure.value % 1)) or (
        text[end - 1] == "日" and (lead.rstrip().endswith("月") or _is_a_deadline(text, figure.end, end))
    ):
        unit = None
    is_hedged = bool(_HEDGE.search(lead) or _HEDGE_AFTER.search(text, figure.end - 1, end + 2))
    return Figure(number, unit, figure.scale, figure.step, start, end, figure.in_words, is_hedged)


def _is_a_deadline(text: str, start: int, end: int) -> bool:
    """25日前 is "before the 25th" as often as it is 25 days earlier."""
    return text[start:end].strip() == "日" and text.startswith(("前", "之前", "以前"), end)


def _joined(first: Figure, second: Figure, text: str) -> Figure | None:
    """1亿2000万 and 3万5 are one figure each."""
    if first.end != second.start or text[first.end - 1] not in "万亿" or second.value >= first.scale:
        return None
    scale = first.scale / 10 if second.scale == 1 and second.number < 10 else second.scale
    return replace(second, number=first.value / scale + second.number, scale=scale, start=first.start)


def _as_range(low: Figure, high: Figure) -> tuple[Figure, Figure]:
    """In "3 to 5 million yuan" the first has the scale and unit of the second, and 2014-15 ends in a year."""
    if low.is_year and high.unit is None and high.number == (low.number + 1) % 100:
        return low, replace(high, number=low.number + 1, is_year=True)
    if low.is_year or high.is_year or low.number > high.number or (low.unit not in (None, high.unit) and high.unit):
        return low, high
    scale = high.scale if low.scale == 1 and low.unit != NAME else low.scale
    return replace(low, unit=low.unit or high.unit, scale=scale), high
