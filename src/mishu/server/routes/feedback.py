"""Feedback and the review queue."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field

from mishu.capabilities.knowledge import Document, HeldAnswer, Revision
from mishu.capabilities.review import Feedback, FeedbackReceipt, ReviewVerdict
from mishu.core import Name, Value
from mishu.runtime import Awaiting, RunView
from mishu.server.dependencies import Acting, CurrentRequest, CurrentUser, FeedbackDep, KnowledgeDep

router = APIRouter(tags=["Feedback and review"])


class FeedbackBody(Acting, Feedback):
    pass


class VerdictBody(Acting, ReviewVerdict):
    pass


class RevisionBody(Acting, Revision):
    pass


class ReviewList(Value):
    reviews: list[Awaiting]
    held: list[HeldAnswer] = Field(description="Curated answers that are out of search until an editor keeps them.")


@router.post("/runs/{id}/feedback")
async def rate_reply(id: Name, body: FeedbackBody, ctx: CurrentRequest, feedback: FeedbackDep) -> FeedbackReceipt:
    """On the reply with this `run_id`. A later rating replaces an earlier one."""
    return await feedback.give(await ctx.act_for(body.user_id), id, body)


@router.get("/reviews")
async def list_reviews(
    knowledge: KnowledgeDep, feedback: FeedbackDep, asker: CurrentUser, limit: Annotated[int, Query(ge=1, le=500)] = 100
) -> ReviewList:
    """What waits for you, oldest first."""
    held = await knowledge.curated.held(asker, limit)
    return ReviewList(reviews=await feedback.awaiting(asker, limit), held=held)


@router.post("/reviews/{id}")
async def settle_review(id: Name, body: VerdictBody, ctx: CurrentRequest, feedback: FeedbackDep) -> RunView:
    """Answer an item of the review queue."""
    return await feedback.decide(await ctx.act_for(body.user_id), id, body)


@router.post("/curated/{id}")
async def keep_curated_answer(id: Name, body: RevisionBody, ctx: CurrentRequest, knowledge: KnowledgeDep) -> Document:
    """Put a held answer back in search, as it is or edited. Deleting its document drops it."""
    return await knowledge.curated.keep(await ctx.act_for(body.user_id), id, body)
