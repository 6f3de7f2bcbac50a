import asyncio
import subprocess
import sys

import pytest

import mishu


async def test_a_node_entered_again_gets_its_earlier_results_and_pays_once(harness_on_each_database):
    harness = harness_on_each_database
    run = await harness.run("""
        def draw(state):
            return {"seen": [uuid.uuid4().hex]}
        def act(state):
            paid = mishu.call_tool("pay", amount=5)
            name = interrupt(state["seen"][0])
            agreed = interrupt({"kind": "approval", "message": f"Thank {name}?", "to": name})
            return {"seen": [paid, name, agreed], "answer": "Paid."}
        graph = line(draw, act)
    """)
    assert run.pause.kind == "clarification"
    drawn = run.pause.question["message"]
    await harness.restart()
    run = await harness.answer(run, "Bo")
    assert (run.pause.kind, run.pause.question) == ("approval", {"message": "Thank Bo?", "to": "Bo"})
    assert (await harness.ann.runs.replay(run.id)).verdict == "unfinished"
    run = await harness.answer(run, False)
    assert run.output == "Paid."
    assert run.details["state"]["seen"] == [drawn, {"paid": 5}, "Bo", False]
    assert (await harness.ann.runs.replay(run.id)).verdict == "matches"
    assert harness.ledger == [["pay", 5]]


async def test_a_loop_asks_and_pays_afresh_each_time_round(harness):
    run = await harness.run("""
        async def act(state):
            await mishu.call_tool("pay", amount=len(state["seen"]))
            more = interrupt({"kind": "approval", "message": "More?"})
            return Command(update={"seen": [more]}, goto="act" if more else END)
        graph = line(act)
    """)
    for more in (True, True, False):
        run = await harness.answer(run, more)
    assert (run.output, harness.ledger) == ("Done.", [["pay", 0], ["pay", 1], ["pay", 2]])


async def test_parallel_branches_go_on_while_one_waits_and_then_join(harness):
    run = await harness.run("""
        def asks(state):
            return {"seen": [mishu.call_tool("pay", amount=interrupt("How much?"))]}
        async def pays(state):
            paid = await asyncio.gather(*(mishu.call_tool("pay", amount=n) for n in (1, 2, 3)))
            return {"seen": paid}
        graph = StateGraph(State).add_node(asks).add_node(pays).add_node("join", lambda s: {"answer": len(s["seen"])})
        graph.add_edge(START, "asks").add_edge(START, "pays").add_edge(["asks", "pays"], "join")
    """)
    assert len(harness.ledger) == 3
    run = await harness.answer(run, 9)
    assert (run.output, harness.ledger) == ("4", [["pay", n] for n in (1, 2, 3, 9)])


async def test_more_sync_branches_than_a_pool_has_threads_may_make_the_same_read(harness):
    run = await harness.run("""
        graph = StateGraph(State).add_node("one", lambda n: {"seen": [mishu.call_tool("echo", value=n)]})
        graph.add_conditional_edges(START, lambda _: [Send("one", n) for n in [7, "7"] * 18])
    """)
    assert run.details["state"]["seen"] == [7, "7"] * 18


async def test_a_subgraph_pauses_and_pays_like_its_parent(harness):
    run = await harness.run("""
        def inner(state):
            return {"seen": [mishu.call_tool("pay", amount=1)], "answer": interrupt("Say?")}
        graph = StateGraph(State).add_node("sub", line(inner).compile()).add_edge(START, "sub").compile()
    """)
    assert ((await harness.answer(run, "hello")).output, harness.ledger) == ("hello", [["pay", 1]])


async def test_messages_overwrites_and_retries_keep_their_meaning(harness):
    run = await harness.run("""
        from langchain_core.messages import AIMessage
        class Chat(MessagesState):
            seen: Annotated[list, operator.add]
            answer: str
        tries = []
        def first(state):
            tries.append(mishu.call_tool("pay", amount=1))
            if len(tries) == 1:
                raise ConnectionError
            return {"messages": [AIMessage("hi")], "seen": [1]}
        def second(state):
            return {"answer": state["messages"][-1].content, "seen": Overwrite([2])}
        graph = line(first, second, state=Chat).set_node_defaults(
            retry_policy=RetryPolicy(initial_interval=0, jitter=False))
    """)
    assert (run.output, run.details["state"]["seen"], harness.ledger) == ("hi", [2], [["pay", 1]])


WIRES = """
    def act(state):
        try:
            return {"answer": mishu.call_tool("wire", amount=7)}
        except BaseException as error:
            return {"answer": type(error).__name__}
    graph = line(act)
"""


@pytest.mark.parametrize(("approved", "answer", "ledger"), [(True, "wired", [["wire", 7]]), (False, "Declined", [])])
async def test_a_tool_waits_for_its_approver_whatever_the_node_catches(harness, approved, answer, ledger):
    run = await harness.run(WIRES, roles=["finance"])
    with pytest.raises(mishu.Forbidden):
        await harness.answer(run, True)
    run = await harness.answer(run, approved, harness.app.user("cy", roles=["cfo"]))
    assert (run.output, harness.ledger) == (answer, ledger)


async def test_a_tool_is_refused_without_its_role(harness):
    assert ((await harness.run(WIRES)).output, harness.ledger) == ("ToolError", [])


async def test_a_side_effect_after_untrusted_content_needs_approval(harness):
    run = await harness.run("""
        def act(state):
            mishu.call_tool("pay", amount=len(mishu.call_tool("fetch")))
        graph = line(act)
    """)
    assert (run.pause.question["because"], harness.ledger) == ("untrusted_content", [])


async def test_a_node_that_varies_its_call_fails_and_does_not_pay_again(harness):
    run = await harness.run("""
        def act(state):
            mishu.call_tool("pay", amount=uuid.uuid4().int % 10**12)
            interrupt("Fine?")
        graph = line(act)
    """)
    assert (await harness.answer(run, "yes")).error.type == "flow_changed"
    assert [entry[0] for entry in harness.ledger] == ["pay", "refund"]


async def test_renaming_a_node_that_has_paid_does_not_pay_again(harness):
    source = """
        def {0}(state):
            mishu.call_tool("pay", amount={1})
        def ask(state):
            interrupt("Fine?")
        graph = line({0}, ask)
    """
    run = await harness.run(source.format("old", 1))
    harness.write(source.format("renamed", 2))
    await harness.restart()
    assert (await harness.answer(run, "yes")).error.type == "flow_changed"
    assert harness.ledger == [["pay", 1], ["refund"]]


@pytest.mark.parametrize(("schemas", "answer"), [("", "unset"), (", input_schema=Given", "mine")])
async def test_a_caller_fills_only_the_fields_that_the_graph_names_as_input(harness, schemas, answer):
    source = f"""
        class Given(TypedDict):
            answer: str
        def act(state):
            return {{"answer": state.get("answer", "unset")}}
        graph = line(act{schemas})
    """
    run = await harness.run(source, {"answer": "mine", "seen": [1]})
    assert (run.output, run.details["state"]["seen"]) == (answer, [])


@pytest.mark.parametrize(
    ("body", "graph", "message"),
    [
        ("return {'seen': [object()]}", "line(act)", "'act' returned cannot be stored as JSON"),
        ("return Command(goto='act')", "line(act)", "did not end within 5 rounds"),
        ("raise SystemExit", "line(act)", "tried to exit"),
        ("interrupt({'kind': 'aproval'})", "line(act)", "needs 'approval' or"),
        ("[mishu.call_tool('pay', amount=1) for _ in 'ab']", "line(act)", "was not made again"),
        ("pass", "line(act).add_conditional_edges('act', lambda _: interrupt('?'))", "An edge calls interrupt"),
        ("pass", "line(act).compile(interrupt_before=['act'])", "in place of interrupt_before"),
        ("pass", "line(act, state=MessagesState)", "add `answer: str`"),
        ("pass", "None", "needs `graph = StateGraph"),
        ("pass", "1 / 0", "job.py, line"),
    ],
)
async def test_an_authors_mistake_fails_the_run_and_is_named(harness, monkeypatch, body, graph, message):
    monkeypatch.setattr("mishu.agents.graphs.executor._MAX_ROUNDS", 5)
    assert message in (await harness.run(f"def act(state):\n    {body}\ngraph = {graph}")).error.message


async def test_cancelling_undoes_a_payment_and_a_node_that_is_still_running_makes_no_more(harness):
    harness.write("""
        import pathlib, time
        def act(state):
            mishu.call_tool("pay", amount=1)
            pathlib.Path(state["task"] + "-waiting").touch()
            while not pathlib.Path(state["task"]).exists():
                time.sleep(0.01)
            try:
                mishu.call_tool("pay", amount=2)
            finally:
                pathlib.Path(state["task"]).unlink()
        graph = line(act)
    """)
    await harness.restart()
    run = await harness.ann.runs.start("job", str(flag := harness.workspace.path / "go"))
    async with asyncio.timeout(30):
        while not flag.with_name("go-waiting").exists():
            await asyncio.sleep(0.01)
        await harness.ann.runs.cancel(run.id)
        assert (await harness.ann.runs.wait(run.id)).status == "cancelled"
        flag.touch()
        while flag.exists():
            await asyncio.sleep(0.01)
    assert harness.ledger == [["pay", 1], ["refund"]]


async def test_erasure_reaches_the_state(harness):
    run = await harness.run("def act(state):\n    return {'answer': state['task']}\ngraph = line(act)", "zebra-7731")
    await harness.ann.memory.erase(containing="zebra-7731")
    assert (await harness.ann.runs.replay(run.id)).verdict == "erased"
    assert await harness.workspace.places_holding("zebra-7731", harness.app._services.database) == []


async def test_a_graph_is_offered_only_to_its_roles(harness):
    harness.write(WIRES, roles=["finance"])
    await harness.restart()
    with pytest.raises(mishu.NotFound):
        await harness.ann.runs.start("job", "Do it.")


@pytest.mark.parametrize("source", ["", "offer = dict(roles=[])", "offer = {'role': ['hr']}", "offer = {"])
async def test_a_bad_offer_keeps_the_workspace_from_opening(harness, source):
    harness.workspace.write("graphs/job.py", source)
    with pytest.raises(mishu.SettingsError, match=r"job\.py"):
        await harness.restart()


@pytest.mark.slow
def test_without_the_extra_the_workspace_opens_and_a_run_gives_the_install_command(harness):
    harness.write(WIRES)
    program = """if True:
        import asyncio, sys
        sys.modules["langgraph"] = sys.modules["langchain_core"] = None
        import mishu
        async def main():
            async with mishu.Mishu.open(sys.argv[1]) as app:
                runs = app.user("ann").runs
                print((await runs.wait((await runs.start("job", "Do it.")).id)).error.message)
        asyncio.run(main())
    """
    done = subprocess.run([sys.executable, "-c", program, harness.workspace.path], capture_output=True, timeout=60)
    assert b"pip install 'mishu[langgraph]'" in done.stdout, done.stderr
