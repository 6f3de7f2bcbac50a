"""Runs the sample team in a process that kills itself at its Nth point: before or after a commit.

As a program it loads the libraries once, and then forks one such process for each line of its input.
"""

import asyncio
import itertools
import json
import os
import signal
import sys
import traceback
from importlib import import_module
from pathlib import Path

from mishu.agents import RunRequest
from mishu.core import Principal
from mishu.models.model_files import silence_libraries
from mishu.runtime import Event
from mishu.workspace import open_services
from tests.support.saga import Ledger

RUN = "run_report"
AUDITOR = Principal(user_id="D4001", roles=("auditor",))


async def see_through(services):
    await services.agents.start(AUDITOR, RunRequest(flow="branch_report", input="写一份上个月的支行月报"), RUN)
    return await services.runtime.wait(RUN)


async def _live(workspace, fatal):
    points, acknowledged = itertools.count(1), Ledger(workspace / "acknowledged")
    async with open_services(workspace) as services:
        write = services.database.write

        def point():
            if next(points) == fatal:
                os.kill(os.getpid(), signal.SIGKILL)

        async def mortal_write(work):
            # Renewing leases, batches of the audit log and lost races for a claim would make the count vary.
            if getattr(work, "func", work).__qualname__.startswith(("renew", "AuditLog")):
                return await write(work)
            takes_over = getattr(work, "func", work).__name__ == "take_over"

            def before_commit(connection):
                if (result := work(connection)) or not takes_over:
                    point()
                return result

            if isinstance(result := await write(before_commit), Event):
                acknowledged.add(result.kind, result.key, result.at.isoformat())
            if result or not takes_over:
                point()
            return result

        services.database.write = mortal_write
        await see_through(services)
        await asyncio.sleep(0.2)  # the last commit is seen before its writer reaches the point after it
        services.database.write = write
        Ledger(workspace / "points").add(next(points) - 1)


if __name__ == "__main__":
    silence_libraries()
    for library in (
        "pydantic_ai.direct",
        "pydantic_ai.models.openai",
        "openai.resources",
        "sqlglot",
        "alembic.command",
    ):
        import_module(library)
    for line in sys.stdin:
        folder, fatal = json.loads(line)
        if not (pid := os.fork()):
            signal.alarm(60)
            try:
                asyncio.run(_live(Path(folder), fatal))
            except Exception:  # noqa: BLE001 (a fork must not return to the loop)
                traceback.print_exc()
                os._exit(1)
            os._exit(0)
        print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), flush=True)
