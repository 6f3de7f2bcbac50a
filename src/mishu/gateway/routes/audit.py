"""The audit log."""

from typing import Annotated

from fastapi import APIRouter, Query

from mishu.directory import AuditLog, AuditPage, AuditQuery
from mishu.gateway.caller import ThisCall

router = APIRouter(tags=["Audit"])


@router.get("/audit")
async def read_audit(call: ThisCall, query: Annotated[AuditQuery, Query()]) -> AuditPage:
    """Who read and changed what in your tenant, latest first. For `admin`."""
    return await AuditLog(call.services.database).read(await call.act_for(None), query)
