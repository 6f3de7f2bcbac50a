"""What a chat client needs, besides the messages, to draw a conversation as it was left."""

from collections.abc import Sequence
from typing import Any, Literal

import sqlalchemy as sa
from pydantic import Field

from mishu.core import WITHDRAWN, Conflict, Principal, TurnStep, Value
from mishu.knowledge import Knowledge
from mishu.memory import StoredMessage
from mishu.runtime import Desk, Status, run_source
from mishu.store import Database
from mishu.store.tables import contents, events, ratings, run_sources, runs


class AttachedFile(Value):
    id: str
    name: str


class Unfinished(Value):
    """What had been shown of a reply when its turn was stopped or failed."""

    text: str
    steps: list[TurnStep]
    error: str | None
    stale_pause: bool = Field(description="It answered a `pause_id` that was no longer open.")


class TurnView(Value):
    run_id: str
    status: Status
    business_type: str | None = Field(description="As the request gave it.")
    agent: str | None
    attachments: list[AttachedFile] = Field(description="Those of the request's files that you still have.")
    repeatable: bool = Field(description="It answered no pause, began no other work and called no tool that acts.")
    rating: Literal["up", "down"] | None
    in_review: bool = Field(description="Its reply waits for a reviewer.")
    unfinished: Unfinished | None


async def list_turns(
    database: Database, desk: Desk, knowledge: Knowledge, owner: Principal, messages: Sequence[StoredMessage]
) -> list[TurnView]:
    """The turns that these messages belong to, oldest first."""
    ids = list(dict.fromkeys(one.run_id for one in messages if one.run_id))
    own = (runs.c.tenant == owner.tenant, runs.c.user_id == owner.user_id)
    acted = sa.exists().where(events.c.run_id == runs.c.id, events.c.kind == "intent")
    turns = (
        sa.select(runs.c.id, runs.c.status, contents.c.body, ratings.c.rating, acted.label("acted"))
        .outerjoin(contents, (contents.c.run_id == runs.c.id) & (contents.c.seq == 1))
        .outerjoin(ratings, ratings.c.run_id == runs.c.id)
        .where(*own, runs.c.flow == "chat", runs.c.id.in_(ids))
        .order_by(runs.c.created_at)
    )
    derived = (
        sa.select(run_sources.c.source, runs.c.flow, runs.c.status)
        .join(runs)
        .where(*own, run_sources.c.source.in_(map(run_source, ids)))
    )
    children = sa.select(runs.c.parent_id).where(runs.c.parent_id.in_(ids))
    rows, later, parents = await database.read(
        lambda c: (c.execute(turns).all(), c.execute(derived).all(), set(c.scalars(children)))
    )
    handed_over = {one.source for one in later if one.flow not in ("chat", "review")}
    reviewed = {one.source for one in later if one.flow == "review" and one.status in ("running", "paused")}
    working = {one.run_id for one in messages if one.reply and (one.reply.agent_run_id or one.reply.pause)}
    has_files = any(row.body and row.body.get("attachments") for row in rows)
    names = {file.id: file.name for file in await knowledge.attachments.all(owner)} if has_files else {}

    found = []
    for row in rows:
        request, source = row.body or {}, run_source(row.id)
        is_answer = request.get("pause_id") or request.get("form_data")
        has_begun_work = row.id in parents or row.id in working or source in handed_over
        is_cut_off = row.status in ("cancelled", "failed") and row.body
        found.append(
            TurnView(
                run_id=row.id,
                status=row.status,
                business_type=request.get("business_type"),
                agent=request.get("agent"),
                attachments=[
                    AttachedFile(id=id, name=names[id]) for id in request.get("attachments", ()) if id in names
                ],
                # An erased log no longer says what kind of request it was.
                repeatable=bool(request) and not (is_answer or row.acted or has_begun_work),
                rating=None if row.rating is None else "up" if row.rating > 0 else "down",
                in_review=source in reviewed,
                unfinished=await _unfinished(desk, owner, row.id, request) if is_cut_off else None,
            )
        )
    return found


async def _unfinished(desk: Desk, owner: Principal, run_id: str, request: dict[str, Any]) -> Unfinished:
    text, steps = "", list[TurnStep]()
    log = [shown for _, shown in await desk.events(owner, run_id)]
    is_withdrawn = any(event.content == WITHDRAWN for event in log)
    for event in log:
        if is_withdrawn or event.kind not in ("delta", "status") or not isinstance(said := event.content, dict):
            continue
        text = "" if said.get("status") == "restart" else text + str(said.get("text", ""))
        steps += [TurnStep.model_validate(said["step"])] if said.get("step") else []
    error = (await desk.get(owner, run_id)).error
    is_stale = bool(error and error.status == Conflict.status and request.get("pause_id"))
    return Unfinished(text=text, steps=steps, error=error.message if error else None, stale_pause=is_stale)
