"""The audit log."""

from typing import Annotated

from fastapi import APIRouter, Query

from mishu.auth import AuditPage, AuditQuery
from mishu.server.dependencies import AuditLogDep, CurrentRequest

router = APIRouter(tags=["Audit"])


@router.get("/audit")
async def read_audit(ctx: CurrentRequest, audit_log: AuditLogDep, query: Annotated[AuditQuery, Query()]) -> AuditPage:
    """Who read and changed what in your tenant, latest first. For `admin`."""
    return await audit_log.read(await ctx.act_for(None), query)
