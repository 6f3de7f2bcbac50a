"""Agents' runs, and the runs behind chat turns."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import Field, JsonValue

from mishu.agents import RunRequest
from mishu.core import Name, Principal, Value
from mishu.gateway.caller import Acting, BodyUser, CurrentRequest, CurrentUser
from mishu.gateway.dependencies import AgentsDep, DeskDep
from mishu.gateway.sse import STREAM_RESPONSE, LastEventId, ServerEvent, event_stream
from mishu.gateway.timelines import Timeline, build_timeline
from mishu.runtime import Desk, Replay, RunView, Status

router = APIRouter(tags=["Runs"])


class StartBody(Acting, RunRequest):
    pass


class ResumeBody(Acting):
    pause_id: Name
    answer: JsonValue = Field(description='An approval takes true or false; a doubt takes "done", "retry" or "failed".')


class RunList(Value):
    runs: list[RunView]


class AgentList(Value):
    agents: list[dict[str, str]]


@router.get("/agents")
async def list_agents(agents: AgentsDep, asker: CurrentUser) -> AgentList:
    """The agents that you may use."""
    available = agents.available(asker).items()
    return AgentList(agents=[{"name": name, "description": agent.summary} for name, agent in available])


@router.post("/runs")
async def start_run(body: StartBody, ctx: CurrentRequest, agents: AgentsDep, desk: DeskDep) -> RunView:
    """Returns at once. The run is stored, and goes on across restarts."""
    principal = await ctx.act_for(body.user_id)
    run_id = await agents.start(principal, body, ctx.derived_id("run"))
    ctx.on_repeat = "rerun"
    return await desk.get(principal, run_id)


@router.get("/runs")
async def list_runs(
    desk: DeskDep,
    asker: CurrentUser,
    status: Status | None = None,
    limit: Annotated[int, Query(ge=1, le=200)] = 50,
    offset: Annotated[int, Query(ge=0, lt=2**31)] = 0,
) -> RunList:
    """Your own and those that wait for one of your roles, latest first. An admin sees all, without their content."""
    return RunList(runs=await desk.all(asker, status, limit, offset))


@router.get("/runs/{run_id}")
async def read_run(run_id: Name, desk: DeskDep, asker: CurrentUser) -> RunView:
    """One run, with its status and the pause that it waits on."""
    return await desk.get(asker, run_id)


@router.post("/runs/{run_id}/resume")
async def resume_run(run_id: Name, body: ResumeBody, ctx: CurrentRequest, desk: DeskDep) -> RunView:
    """Answer a pause. Of several answers one is taken, and the others get 409."""
    return await desk.resume(await ctx.act_for(body.user_id), run_id, body.pause_id, body.answer)


@router.post("/runs/{run_id}/cancel")
async def cancel_run(run_id: Name, desk: DeskDep, asker: BodyUser) -> RunView:
    """A call that is under way finishes first. Then the run's effects are undone."""
    return await desk.cancel(asker, run_id)


@router.get("/runs/{run_id}/replay")
async def replay_run(run_id: Name, desk: DeskDep, asker: CurrentUser) -> Replay:
    """Rebuild the run from its log, calling no model and no tool."""
    return await desk.replay(asker, run_id)


@router.get("/runs/{run_id}/timeline")
async def read_timeline(run_id: Name, desk: DeskDep, asker: CurrentUser) -> Timeline:
    """The log so far, with each prompt's budget. The owner gets the `content` that they may still read."""
    run = await desk.get(asker, run_id)
    return build_timeline(run, await desk.events(asker, run_id))


@router.get("/runs/{run_id}/events", response_class=Response, responses=STREAM_RESPONSE)
async def follow_run(run_id: Name, desk: DeskDep, asker: CurrentUser, last_event_id: LastEventId = 0) -> Response:
    """The log as server-sent events, until the run ends or pauses."""
    await desk.get(asker, run_id)
    return event_stream(_events(desk, asker, run_id, last_event_id))


async def _events(desk: Desk, viewer: Principal, run_id: str, after: int) -> AsyncGenerator[ServerEvent]:
    async with aclosing(desk.follow(viewer, run_id, after)) as events:
        async for event in events:
            # A chat client that reconnects here finds `text` and `status` where its own stream had them.
            spoken = event.content if event.kind in ("delta", "status") and isinstance(event.content, dict) else {}
            yield ServerEvent(event.kind, {**event.model_dump(mode="json"), **spoken}, event.seq)
    run = await desk.get(viewer, run_id)
    if run.session_id and run.details:
        yield ServerEvent("reply", {"code": 200, "data": {"answer": run.output, **run.details}})
