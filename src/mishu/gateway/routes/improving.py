"""Feedback and the review queue."""

from typing import Annotated

from fastapi import APIRouter, Query

from mishu.app import Feedback, Thanks, Verdict, decide, give_feedback
from mishu.core import Name, Value
from mishu.gateway.caller import Acting, Asker, ThisCall
from mishu.runtime import Awaiting, RunView

router = APIRouter(tags=["Feedback and review"])


class FeedbackBody(Acting, Feedback):
    pass


class VerdictBody(Acting, Verdict):
    pass


class ReviewList(Value):
    reviews: list[Awaiting]


@router.post("/runs/{id}/feedback")
async def rate_reply(id: Name, body: FeedbackBody, call: ThisCall) -> Thanks:
    """On the reply with this `run_id`. A later rating replaces an earlier one."""
    return await give_feedback(call.services, await call.act_for(body.user_id), id, body)


@router.get("/reviews")
async def list_reviews(call: ThisCall, asker: Asker, limit: Annotated[int, Query(ge=1, le=500)] = 100) -> ReviewList:
    """What waits for you, oldest first."""
    return ReviewList(reviews=await call.services.desk.awaiting(asker, limit))


@router.post("/reviews/{id}")
async def settle_review(id: Name, body: VerdictBody, call: ThisCall) -> RunView:
    return await decide(call.services, await call.act_for(body.user_id), id, body)
