"""Evaluation reports."""

import asyncio
from itertools import islice
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Depends, Query

from mishu.core import DEFAULT_TENANT, Forbidden, Name, NotFound, Value
from mishu.gateway.caller import CurrentUser
from mishu.gateway.dependencies import WorkspaceDep
from mishu.gateway.reports import BASELINE, Report, ReportSummary, read_reports, report_files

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
