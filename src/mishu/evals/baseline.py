"""Saved scores, and what has changed since."""

import json
from datetime import datetime
from pathlib import Path

from pydantic import ValidationError

from mishu.core import SettingsError, Value, describe_errors
from mishu.declarations import read_text
from mishu.evals.results import METRICS, CaseResult, Diagnosis, EvalConditions, EvalResult, Metric

_NEVER_NEW = ("error", "forbidden")
_PLACES = 4


class BaselineEntry(Value):
    diagnosis: Diagnosis
    scores: dict[Metric, float]


class Baseline(Value):
    """It holds no question, passage or reply, so it can be committed."""

    at: datetime
    conditions: EvalConditions
    cases: dict[str, BaselineEntry]

    def as_json(self) -> str:
        """A line for each case, so that a diff shows which have moved."""
        head = self.model_dump_json(exclude={"cases"}).removesuffix("}")
        lines = ",\n".join(f"{json.dumps(key)}:{saved.model_dump_json()}" for key, saved in self.cases.items())
        return f'{head},"cases":{{\n{lines}\n}}}}\n'


class MetricChange(Value):
    """Means over the cases that have the metric both times. `lost` counts those that had it only before."""

    before: float | None
    after: float | None
    lost: int
    regressed: bool


class Comparison(Value):
    conditions: EvalConditions
    tolerance: float
    shared: int
    added: int
    absent: int
    changes: dict[Metric, MetricChange]
    worse: list[str]
    broken: list[str]

    @property
    def regressed(self) -> bool:
        return bool(self.broken) or any(change.regressed for change in self.changes.values())


def build_baseline(result: EvalResult) -> Baseline:
    return Baseline(
        at=result.at, conditions=result.conditions, cases={one.case.key: _saved(one) for one in result.outcomes}
    )


def read_baseline(file: Path) -> Baseline:
    try:
        return Baseline.model_validate_json(read_text(file))
    except ValidationError as error:
        raise SettingsError(
            f"{file} is no baseline: {describe_errors(error.errors())}. Write it again with --save-baseline."
        ) from None


def compare(result: EvalResult, baseline: Baseline, tolerance: float) -> Comparison:
    """Over the cases that both have, so that adding a hard case is no regression."""
    current = {one.case.key: one for one in result.outcomes}
    shared = [(baseline.cases[key], one) for key, one in current.items() if key in baseline.cases]
    pairs = [(old, _saved(new)) for old, new in shared]
    moved = [(old, new) for old, new in shared if old.diagnosis != new.diagnosis]
    return Comparison(
        conditions=baseline.conditions,
        tolerance=tolerance,
        shared=len(shared),
        added=len(current) - len(shared),
        absent=len(baseline.cases) - len(shared),
        changes={metric: _change(metric, pairs, tolerance) for metric in METRICS},
        worse=[new.place for old, new in moved if old.diagnosis == "correct"],
        broken=[new.place for _, new in moved if new.diagnosis in _NEVER_NEW],
    )


def _saved(outcome: CaseResult) -> BaselineEntry:
    scores = {metric: round(score.value, _PLACES) for metric, score in outcome.scores.items()}
    return BaselineEntry(diagnosis=outcome.diagnosis, scores=scores)


def _change(metric: Metric, pairs: list[tuple[BaselineEntry, BaselineEntry]], tolerance: float) -> MetricChange:
    had = [(old.scores[metric], new.scores.get(metric)) for old, new in pairs if metric in old.scores]
    both = [(old, new) for old, new in had if new is not None]
    lost = len(had) - len(both)
    before, after = (sum(side) / len(both) for side in zip(*both, strict=True)) if both else (None, None)
    fall = ((before or 0) - (after or 0)) * (-1 if metric == "hallucination" else 1)
    # Or a judge that is down would hide any fall. Faithfulness comes and goes with whether a case is answered.
    unseen = metric != "faithfulness" and lost > tolerance * len(had)
    return MetricChange(before=before, after=after, lost=lost, regressed=round(fall, 9) > tolerance or unseen)
