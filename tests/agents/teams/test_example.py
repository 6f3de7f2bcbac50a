import json
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from mishu.sdk import Mishu
from mishu.workspace import open_services
from mishu.workspace.folder import create_demo
from tests.agents.teams.victim import AUDITOR, RUN, see_through
from tests.support.model_server import calls
from tests.support.saga import Ledger
from tests.support.serving import ok, serving

POINTS = 92
SAMPLED = 47
MODEL_CALLS = 5
RULE = "单笔贷款金额超过 600 万元，由总行信贷审批委员会审批"


def pytest_generate_tests(metafunc):
    if "point" in metafunc.fixturenames:
        whole = metafunc.config.getoption("--all-crash-points")
        metafunc.parametrize("point", range(POINTS, 0, -1) if whole else range(POINTS - 8, 0, -SAMPLED))


def member(body):
    """It keeps no state, so it serves a resumed run as it does a new one."""
    tools, last = [tool["function"]["name"] for tool in body.get("tools", [])], body["messages"][-1]
    if "data_query" in tools:
        return last["content"] if last["role"] == "tool" else calls("data_query", question="上个月各支行的发放额")
    if "knowledge_search" in tools:
        return f"{RULE}。" if last["role"] == "tool" else calls("knowledge_search", query="房贷 审批权限 单笔贷款金额")
    return "\n".join(re.findall(r"<result .*?>\n(.*?)\n</result>", last["content"], re.DOTALL))


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sample")
    create_demo(folder)
    return folder


@pytest.fixture
async def bank(sample, workspace, llm):
    shutil.copytree(
        sample, workspace.path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("mishu.yaml", "knowledge")
    )
    llm.otherwise = member
    guide = sample / "knowledge/handbook/个人住房贷款业务指引.md"
    workspace.write(f"knowledge/handbook/{guide.name}", guide.read_bytes())
    async with open_services(workspace.path) as services:
        await services.read_folders()
    return workspace.path


@pytest.fixture(scope="module")
def victim():
    command, root = [sys.executable, "-m", "tests.agents.teams.victim"], Path(__file__).parents[3]
    with subprocess.Popen(command, cwd=root, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def live(folder, point):
            print(json.dumps([str(folder), point]), file=process.stdin, flush=True)
            return int(process.stdout.readline())

        yield live


async def check_report(services):
    state = await see_through(services)
    assert state.status == "done", state.error
    report = state.output
    assert (report["degraded"], report["faults"]) == (False, [])
    assert [task["version"] for task in report["tasks"].values()] == [1, 1, 1]
    assert f"{RULE}[1]。" in report["answer"]
    assert re.search(r"支行,\d+", report["answer"]), report["answer"]
    assert [(c["n"], c["document"]) for c in report["citations"]] == [(1, "个人住房贷款业务指引.md")]
    return [RUN, *(task["run_id"] for task in report["tasks"].values())]


@pytest.mark.slow
async def test_the_report_has_figures_and_cited_rules_and_the_suite_knows_every_point(bank, victim, llm):
    assert victim(bank, 0) == 0
    async with open_services(bank) as services:
        await check_report(services)
    assert Ledger(bank / "points").read() == [[POINTS]]
    assert len(llm.requests) == MODEL_CALLS


@pytest.mark.slow
async def test_a_kill_loses_no_event_and_repeats_no_finished_step(bank, victim, llm, point):
    assert victim(bank, point) == -signal.SIGKILL
    async with open_services(bank) as services:
        runs = await check_report(services)
        assert {run.id for run in await Mishu(services).user(AUDITOR.user_id).runs.all()} == set(runs)
        events = [await services.runtime.events(id) for id in runs]
        assert (await services.runtime.replay(RUN)).verdict == "matches"
    stored = [[event.kind, event.key, event.at.isoformat()] for own in events for event in own]
    assert [event for event in Ledger(bank / "acknowledged").read() if event not in stored] == []
    for own in events:
        steps = [event.key for event in own if event.kind == "step"]
        assert len(steps) == len(set(steps))
    # Two members work at once, so at most two calls were under way.
    assert MODEL_CALLS <= len(llm.requests) <= MODEL_CALLS + 2


@pytest.mark.slow
async def test_it_is_started_from_chat_and_over_http(plain_workspace, sample, model, stack):
    shutil.copytree(sample, plain_workspace.path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("mishu.yaml"))
    plain_workspace.configure(llm=model.settings)
    model.otherwise = "Nothing to report."
    api = await stack.enter_async_context(serving(await stack.enter_async_context(open_services(plain_workspace.path))))
    manager, clerk, body = await api.user("M1001", "manager"), await api.user("A9956"), {"flow": "branch_report"}
    assert (await clerk.post("/v1/runs", json={**body, "input": "May"})).status_code == 404
    run = ok(await manager.post("/v1/runs", json={**body, "input": "May"}))
    await api.services.runtime.wait(run["id"])
    assert ok(await manager.get(f"/v1/runs/{run['id']}"))["output"] == "Nothing to report."
    reply = ok(await manager.post("/v1/chat", json={"content": "@branch_report Report on May."}))
    assert reply["data"]["answer"] == "Nothing to report."
