"""Comparing a person's readings. Code does the arithmetic, and draws no conclusion."""

import re
from collections.abc import Sequence
from decimal import Decimal

from mishu.core import Value
from mishu.knowledge.measurements import Reading
from mishu.text import normalise

# Each substance's names, and how many mg/dL make one mmol/L.
_SUBSTANCES: list[tuple[str, str, str | None]] = [
    ("hba1c", r"糖化血红蛋白|hba1c|\ba1c\b", None),
    ("glucose", r"血糖|葡萄糖|glucose|blood sugar|\b(?:glu|fpg|fbg)\b", "18.016"),
    ("ldl", r"(?<!极)低密度|\bldl\b", "38.67"),
    ("hdl", r"高密度|(?<!non-)\bhdl\b", "38.67"),
    ("cholesterol", r"(?<!蛋白)胆固醇|cholesterol|\b(?:tc|chol)\b", "38.67"),
    ("triglycerides", r"甘油三酯|triglyceride|\btg\b", "88.57"),
    ("uric acid", r"尿酸|uric acid", "16.81"),
    ("creatinine", r"肌酐|creatinine", "11.312"),
    ("haemoglobin", r"^血红蛋白|的血红蛋白|ha?emoglobin|\bhgb\b", None),
    ("weight", r"体重(?!指数)|weight", None),
]
# The same substance, measured another way, is another indicator.
_KINDS = {"after a meal": r"餐后|postprandial|after (a )?meal", "random": r"随机|random", "urine": r"尿(?!酸)|urin"}
_PREFIXES = {"": 0, "k": 3, "d": -1, "m": -3, "u": -6, "μ": -6, "n": -9}
_UNIT = re.compile(r"([kmuμn]?)(mol|g)(?:/([dm]?)l)?")


class Located(Reading):
    document_id: str
    document: str


class Trend(Value):
    """`earlier_value` is in the later reading's unit, and None if the units cannot be converted."""

    earlier: Located | None
    later: Located
    earlier_value: Decimal | None


def trends(question: str, readings: Sequence[Located]) -> list[Trend]:
    """For each indicator that the question names, its last two readings from different days."""
    asked, series = normalise(question), dict[tuple[str, str], dict[object, Located]]()
    names = {name for name, pattern, _ in _SUBSTANCES if re.search(pattern, asked, re.ASCII)}
    for reading in sorted(readings, key=lambda reading: reading.date):
        name, kind = _identity(reading.indicator)
        is_named = name in names or (len(name) > 1 and re.search(rf"(?<![a-z]){re.escape(name)}(?![a-z])", asked))
        if is_named and (_identity(asked)[1] in ("", kind)) and not (kind and "空腹" in asked):
            series.setdefault((name, kind), {})[reading.date] = reading
    found = []
    for (name, _), by_day in series.items():
        *before, later = by_day.values()
        earlier = before[-1] if before else None
        found.append(
            Trend(
                earlier=earlier, later=later, earlier_value=_converted(earlier, later.unit, name) if earlier else None
            )
        )
    return found


def _identity(indicator: str) -> tuple[str, str]:
    plain = normalise(indicator)
    kind = next((kind for kind, pattern in _KINDS.items() if re.search(pattern, plain)), "")
    bare = re.sub(r"\s*\(.*?\)", "", plain).strip()
    return next((name for name, pattern, _ in _SUBSTANCES if re.search(pattern, plain, re.ASCII)), bare), kind


def _converted(reading: Reading, unit: str, name: str) -> Decimal | None:
    if normalise(reading.unit) == normalise(unit):
        return reading.value
    source, target = (_UNIT.fullmatch(normalise(one)) for one in (reading.unit, unit))
    if not source or not target or (source[3] is None) != (target[3] is None):
        return None
    power = _PREFIXES[source[1]] - _PREFIXES[source[3] or ""] - _PREFIXES[target[1]] + _PREFIXES[target[3] or ""]
    value = reading.value.scaleb(power)
    if source[2] != target[2]:
        if not (factor := next((factor for known, _, factor in _SUBSTANCES if known == name), None)):
            return None
        value = value * (Decimal(factor) * 10) ** (1 if source[2] == "mol" else -1)
    return value.quantize(Decimal("0.01"))
