"""A flow with an approval, parallel branches, a child run and compensation, whose outside world is a file.

As a program it kills itself at its Nth point: before or after a commit, or inside an effect.
usage: python -m tests.support.saga URL FOLDER ENDING N
"""

import asyncio
import itertools
import json
import os
import signal
import sys
from pathlib import Path

from mishu.core import Conflict, Principal
from mishu.runtime import Effect, Event, Flow, Found, Runtime
from mishu.store import open_database

RUN = "run_saga"
OWNER = Principal(user_id="ann")


class Ledger:
    def __init__(self, file):
        self._file = file

    def add(self, *entry):
        with self._file.open("a") as file:
            file.write(json.dumps(entry) + "\n")

    def read(self):
        return [json.loads(line) for line in self._file.read_text().splitlines()] if self._file.exists() else []


def runtime_for(database, world, point=lambda: None):
    async def resolve(name):
        async def act(what, call):
            point()
            world.add(what, name, call.key)
            point()
            return f"{name} receipt"

        async def lookup(call):
            return Found(f"{name} receipt") if ["do", name, call.key] in world.read() else None

        return Effect(
            lambda call: act("do", call),
            idempotent=name == "notify",
            lookup=lookup if name == "book" else None,
            compensate=None if name == "notify" else lambda call, _: act("undo", call),
        )

    async def prepare():
        return 100

    async def saga(run, ending):
        amount = await run.step("prepare", prepare, int)
        await run.ask("approve", "approval", {"amount": amount})
        await run.parallel(
            [
                lambda: run.effect("reserve", "reserve", {}),
                lambda: run.effect("notify", "notify", {}),
                lambda: run.spawn("travel", "travel", None),
            ]
        )
        await run.effect("pay", "pay", {"amount": amount})
        if ending == "failed":
            raise Conflict("The office refused.")
        return "paid"

    runtime = Runtime(database, resolve)
    runtime.register(Flow("saga", "1", saga))
    runtime.register(Flow("travel", "1", lambda run, _: run.effect("book", "book", {})))
    return runtime


async def see_through(runtime, world, ending):
    """Plays the person, who approves, and settles a doubt by looking. Returns the last state and the doubts."""
    doubts = []
    await runtime.start("saga", OWNER, ending, id=RUN)
    while (state := await runtime.wait(RUN)).status == "paused":
        pause, answer = state.pauses[0], True
        if pause.kind == "in_doubt":
            doubts.append(pause.question["tool"])
            answer = "done" if ["do", pause.question["tool"], pause.question["key"]] in world.read() else "retry"
        await runtime.answer(RUN, pause.id, OWNER, answer)
    return state, doubts


def make_mortal(database, folder, fatal):
    """Puts a point before and after each commit. Returns the points' counter, and `point`, which kills at `fatal`."""
    points, acknowledged, write = itertools.count(1), Ledger(folder / "acknowledged"), database.write

    def point():
        if next(points) == fatal:
            os.kill(os.getpid(), signal.SIGKILL)

    async def mortal_write(work):
        def before_commit(connection):
            result = work(connection)
            point()
            return result

        if isinstance(result := await write(before_commit), Event):
            acknowledged.add(result.seq, result.kind, result.key)
        point()
        return result

    database.write = mortal_write
    return points, point


async def _main(url, folder, ending, fatal):
    database, world = await open_database(url, folder), Ledger(folder / "world")
    points, point = make_mortal(database, folder, fatal)
    await see_through(runtime_for(database, world, point), world, ending)
    print(next(points) - 1)
    await database.close()


if __name__ == "__main__":
    asyncio.run(_main(sys.argv[1], Path(sys.argv[2]), sys.argv[3], int(sys.argv[4])))
