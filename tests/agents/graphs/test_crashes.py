import multiprocessing
import signal

import pytest

from mishu.workspace import open_services
from tests.agents.graphs import booking
from tests.support.saga import Ledger

POINTS = {"booked": 72, "waiting": 46}
# Point 60, and 34 of the other ending, come when the booking is made and not yet recorded.
SAMPLE = [("booked", 23), ("booked", 59), ("booked", 60), ("waiting", 34), ("waiting", 38)]


def pytest_generate_tests(metafunc):
    if "point" in metafunc.fixturenames:
        every = [(ending, point) for ending, last in POINTS.items() for point in range(1, last + 1)]
        metafunc.parametrize(("ending", "point"), every if metafunc.config.getoption("--all-crash-points") else SAMPLE)


def victim(workspace, ending, point):
    booking.install(workspace)
    return exit_code(booking.live, workspace.path, ending, point)


def exit_code(target, *arguments):
    """Forked from a process that has done the imports, which take longer than the run."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["mishu.workspace", "mishu.agents.graphs.executor", "psycopg", "alembic.command"])
    process = context.Process(target=target, args=arguments)
    process.start()
    process.join(60)
    code = process.exitcode
    process.kill()
    process.join()
    return code


@pytest.mark.parametrize("ending", POINTS)
@pytest.mark.slow
def test_the_suite_knows_every_point(workspace, ending):
    assert victim(workspace, ending, 0) == 0
    # Two tasks may both try to claim a run, and the loser's empty commit adds points.
    assert 0 <= int((workspace.path / "points").read_text()) - POINTS[ending] <= 4


@pytest.mark.slow
async def test_a_kill_repeats_no_booking_and_loses_no_event(workspace, ending, point):
    assert victim(workspace, ending, point) == -signal.SIGKILL

    async with open_services(workspace.path) as services:
        calls = booking.watch(services)
        await services.runtime.recover()
        state = await booking.see_through(services, ending)
        stored = [[event.seq, event.kind, event.key] for event in await services.runtime.events(booking.RUN)]
        assert (await services.runtime.replay(booking.RUN)).verdict == "matches"

    assert state.output["state"]["status"] == ending
    assert len(calls.read()) == 1
    row = {"booked": ("python", "ann", "booked", 800), "waiting": ("speaking", "ann", "waiting", 0)}[ending]
    assert booking.bookings(workspace.path) == [row]
    assert [kind for _, kind, _ in stored].count("asked") == {"booked": 2, "waiting": 1}[ending]
    assert [event for event in Ledger(workspace.path / "acknowledged").read() if event not in stored] == []


@pytest.mark.slow
async def test_a_kill_inside_a_payment_with_no_lookup_leaves_a_doubt_and_pays_once(harness_on_each_database):
    harness = harness_on_each_database
    harness.write("""
        def one(amount):
            return {"seen": [mishu.call_tool("pay", amount=amount), mishu.call_tool("pay", amount=amount + 1)]}
        graph = StateGraph(State).add_node(one)
        graph.add_conditional_edges(START, lambda _: [Send("one", 1), Send("one", 137)])
    """)
    assert exit_code(booking.start, harness.workspace.path, "job") == -signal.SIGKILL
    await harness.restart()
    run, doubted = await harness.ann.runs.wait(booking.RUN), []
    while run.pause:
        doubted.append(amount := run.pause.question["arguments"]["amount"])
        run = await harness.answer(run, "done" if ["pay", amount] in harness.ledger else "retry")
    assert (run.status, 137 in doubted) == ("done", True)
    assert sorted(harness.ledger) == [["pay", amount] for amount in (1, 2, 137, 138)]
