"""Evaluation reports."""

import asyncio
import json
import logging
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from itertools import islice
from pathlib import Path
from statistics import fmean
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query
from pydantic import AwareDatetime, Field, FiniteFloat

from mishu.core import DEFAULT_TENANT, Forbidden, Name, NotFound, Value, storable
from mishu.server.dependencies import CurrentUser, WorkspaceDep

logger = logging.getLogger(__name__)

BASELINE = "baseline"


class ScoredCase(Value):
    place: str
    question: str | None = Field(description="A baseline holds none.")
    diagnosis: str
    scores: dict[str, FiniteFloat]


class MeanScore(Value):
    value: float
    cases: int


class LiveShare(Value):
    count: int
    of: int


class ReportSummary(Value):
    id: str = Field(description="Its folder in .mishu/evals/, or `baseline`.")
    at: AwareDatetime
    conditions: dict[str, str | None]
    written_by: list[str] = Field(description="Who wrote its test sets, where they say: `model` or `person`.")
    metrics: dict[str, MeanScore] = Field(description="Those that could be measured.")
    diagnoses: dict[str, int]
    live: dict[str, LiveShare]


class Report(ReportSummary):
    cases: list[ScoredCase]


def report_files(workspace: Path) -> dict[str, Path]:
    """By id, the latest first and the baseline last."""
    results = sorted((workspace / ".mishu" / "evals").glob("*/result.json"), reverse=True)
    files = {storable(file.parent.name): file for file in results} | {BASELINE: workspace / "evals" / "baseline.json"}
    return {id: file for id, file in files.items() if file.is_file()}


def read_reports(files: dict[str, Path]) -> Iterator[Report]:
    """One that is damaged is logged and left out, so that it does not hide the others."""
    for id, file in files.items():
        try:
            yield _report(id, json.loads(file.read_bytes()))
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            logger.warning("%s is not a report that `mishu eval` wrote (%s)", file, type(error).__name__)


def _report(id: str, written: Any) -> Report:
    if id == BASELINE:
        cases = [ScoredCase(place=key, question=None, **saved) for key, saved in written["cases"].items()]
    else:
        cases = [
            ScoredCase(
                place=one["place"],
                question=one["case"]["question"],
                diagnosis=one["diagnosis"],
                scores={metric: score["value"] for metric, score in one["scores"].items()},
            )
            for one in written["outcomes"]
        ]
    scores: dict[str, list[float]] = {}
    for case in cases:
        for metric, value in case.scores.items():
            scores.setdefault(metric, []).append(value)
    return Report(
        id=id,
        at=datetime.fromisoformat(written["at"]),
        conditions=written["conditions"],
        written_by=sorted({one["written_by"] for one in written.get("sets", ()) if one["written_by"]}),
        metrics={metric: MeanScore(value=fmean(values), cases=len(values)) for metric, values in scores.items()},
        diagnoses=dict(Counter(case.diagnosis for case in cases).most_common()),
        live={name: share for name, share in written.get("live", {}).items() if name != "days"},
        cases=cases,
    )


router = APIRouter(prefix="/evaluations", tags=["Feedback and review"])


class EvaluationList(Value):
    evaluations: list[ReportSummary]


async def _files(workspace: WorkspaceDep, asker: CurrentUser) -> dict[str, Path]:
    if asker.tenant != DEFAULT_TENANT or not asker.is_admin:
        raise Forbidden(f"Reports cover the whole workspace, so they need 'admin' in the tenant '{DEFAULT_TENANT}'.")
    return await asyncio.to_thread(report_files, workspace)


ReportFiles = Annotated[dict[str, Path], Depends(_files)]


@router.get("")
async def list_evaluations(files: ReportFiles, limit: Annotated[int, Query(ge=1, le=100)] = 20) -> EvaluationList:
    """The latest results of `mishu eval`, and then the baseline."""
    latest = set(islice(files, limit)) | {BASELINE}
    reports = await asyncio.to_thread(list, read_reports({id: file for id, file in files.items() if id in latest}))
    return EvaluationList(evaluations=[ReportSummary(**report.model_dump(exclude={"cases"})) for report in reports])


@router.get("/{id}")
async def read_evaluation(id: Name, files: ReportFiles) -> Report:
    """With each case's question, diagnosis and scores. Replies and passages are only in the report's own files."""
    for report in await asyncio.to_thread(list, read_reports({id: files[id]} if id in files else {})):
        return report
    raise NotFound(f"There is no evaluation '{id}' that can be read. GET /v1/evaluations lists them.")
