"""The sample's course booking, in a process that kills itself before or after a commit, or inside a tool."""

import asyncio
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import mishu.workspace
from mishu.agents import RunRequest
from mishu.core import Principal
from mishu.workspace import open_services
from tests.support.saga import Ledger, make_mortal

RUN = "run_booking"
OWNER = Principal(user_id="ann")
TASKS = {"booked": "I want to book a course", "waiting": "我要报名公众演讲"}


def install(workspace):
    for name in ("graphs/course_booking.py", "tools/courses.py"):
        workspace.write(name, (Path(mishu.workspace.__file__).with_name("sample") / name).read_bytes())


def bookings(folder):
    with closing(sqlite3.connect(folder / "courses.db")) as books:
        return books.execute("SELECT course, person, status, paid FROM bookings ORDER BY number").fetchall()


def watch(services, point=lambda: None):
    """Notes each finished call, since the sample's tools would turn a repeated one away by themselves."""
    calls = Ledger(services.workspace / "calls")

    def watched(tool):
        async def call(context, arguments):
            point()
            result = await tool.call(context, arguments)
            calls.add(tool.name)
            point()
            return result

        return replace(tool, call=call)

    tools = services.toolbox._tools
    tools.update({name: watched(tools[name]) for name in ("course_book", "course_wait")})
    return calls


async def see_through(services, ending):
    """Plays the person, who names a course and agrees."""
    await services.agents.start(OWNER, RunRequest(flow="course_booking", input=TASKS[ending]), RUN)
    while (state := await services.runtime.wait(RUN)).status == "paused":
        [pause] = state.pauses
        await services.runtime.answer(RUN, pause.id, OWNER, {"approval": True, "clarification": "Python"}[pause.kind])
    return state


async def _live(folder, ending, fatal):
    async with open_services(folder) as services:
        points, point = make_mortal(services.database, folder, fatal)
        watch(services, point)
        await see_through(services, ending)
        (folder / "points").write_text(str(next(points) - 1))


def live(folder, ending, fatal):
    asyncio.run(_live(folder, ending, fatal))


def start(folder, flow):
    """For a graph that kills its own process."""

    async def main():
        async with open_services(folder) as services:
            await services.runtime.wait(await services.agents.start(OWNER, RunRequest(flow=flow, input="Go."), RUN))

    asyncio.run(main())
