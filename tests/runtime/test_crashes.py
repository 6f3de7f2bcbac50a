import signal
import subprocess
import sys
from pathlib import Path

import pytest

from mishu.store import tables
from tests.support import saga
from tests.support.recordings import restore

POINTS = {"done": 46, "failed": 66}
SAMPLED = 13


def pytest_generate_tests(metafunc):
    if "point" in metafunc.fixturenames:
        stride = 1 if metafunc.config.getoption("--all-crash-points") else SAMPLED
        cases = [(ending, point) for ending, last in POINTS.items() for point in range(last, 0, -stride)]
        metafunc.parametrize(("ending", "point"), cases)


def victim(url, folder, ending, point):
    command = [sys.executable, "-m", "tests.support.saga", url, folder, ending, str(point)]
    return subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True, timeout=60)


@pytest.mark.parametrize("ending", POINTS)
@pytest.mark.slow
def test_the_suite_knows_every_point(database_url, tmp_path, ending):
    # Two tasks may both try to claim a run, and the loser's empty commit adds points.
    assert 0 <= int(victim(database_url, tmp_path, ending, 0).stdout) - POINTS[ending] <= 4


async def test_a_kill_repeats_no_effect_and_loses_no_event(database, database_url, tmp_path, stack, ending, point):
    killed = victim(database_url, tmp_path, ending, point)
    assert killed.returncode == -signal.SIGKILL, killed.stderr

    world = saga.Ledger(tmp_path / "world")
    runtime = saga.runtime_for(database, world)
    stack.push_async_callback(runtime.close)
    state, doubts = await saga.see_through(runtime, world, ending)

    assert state.status == ending
    done = [name for what, name, _ in world.read() if what == "do"]
    assert sorted(name for name in done if name != "notify") == ["book", "pay", "reserve"]
    assert len({key for _, name, key in world.read() if name == "notify"}) == 1
    assert set(doubts) <= {"reserve", "pay", "book"}
    undone = list(dict.fromkeys(name for what, name, _ in world.read() if what == "undo"))
    assert (undone[:1], sorted(undone)) == ((["pay"], ["book", "pay", "reserve"]) if ending == "failed" else ([], []))
    rows = await database.read(lambda connection: connection.execute(tables.events.select()).all())
    stored = [[row.seq, row.kind, row.key] for row in rows]
    assert [event for event in saga.Ledger(tmp_path / "acknowledged").read() if event not in stored] == []


@pytest.mark.blank_database
async def test_a_chat_turn_recorded_by_an_earlier_commit_is_finished(workspace, database_url):
    await restore("interrupted-chat", database_url, workspace.path)
    async with workspace.open() as app:
        ann = app.user("ann")
        interrupted, finished = await ann.runs.all()
        assert (await ann.runs.wait(interrupted.id)).status == "done"
        assert [message.role for message in await ann.history("s1")] == ["user", "assistant"] * 2
        assert (await ann.runs.get(finished.id)).output == (await ann.history("s1"))[1].content
