"""A durable step's cost beside LangGraph's, both on SQLite, and what paused runs cost while they wait.

usage: python benchmarks/steps.py [--steps N] [--rounds N]      (needs langgraph and langgraph-checkpoint-sqlite)
"""

import argparse
import asyncio
import multiprocessing
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median
from typing import TypedDict

from mishu.core import Principal
from mishu.runtime import Flow, Runtime
from mishu.store import open_database

ANN = Principal(user_id="ann")


class State(TypedDict):
    n: int


async def with_runtime(folder, body, work):
    database = await open_database("sqlite:///mishu.db", folder)
    runtime = Runtime(database)
    runtime.register(Flow("flow", "1", body))
    runtime.open(recover=True)
    try:
        return await work(runtime)
    finally:
        await runtime.close()
        await database.close()


async def ours(folder, steps):
    async def body(run, n):
        for at in range(steps):
            n = await run.step(str(at), lambda n=n: asyncio.sleep(0, n + 1), int)
        return n

    async def work(runtime):
        start = time.perf_counter()
        assert (await runtime.wait(await runtime.start("flow", ANN, 0))).output == steps
        return time.perf_counter() - start

    return await with_runtime(folder, body, work)


async def theirs(folder, steps):
    from langgraph.checkpoint.sqlite import SqliteSaver
    from langgraph.graph import END, START, StateGraph

    graph = StateGraph(State).add_node("add", lambda state: {"n": state["n"] + 1}).add_edge(START, "add")
    graph.add_conditional_edges("add", lambda state: END if state["n"] == steps else "add")
    with SqliteSaver.from_conn_string(str(folder / "langgraph.db")) as saver:
        saver.setup()
        compiled = graph.compile(checkpointer=saver)
        settings = {"configurable": {"thread_id": "t"}, "recursion_limit": steps + 9}
        start = time.perf_counter()
        assert compiled.invoke({"n": 0}, settings, durability="sync")["n"] == steps
        return time.perf_counter() - start


async def idle(folder, paused, seconds=10):
    async def work(runtime):
        for _ in range(paused):
            assert (await runtime.wait(await runtime.start("flow", ANN, None))).status == "paused"
        await asyncio.sleep(1)
        start = time.process_time()
        await asyncio.sleep(seconds)
        return (time.process_time() - start) / seconds

    return await with_runtime(folder, lambda run, _: run.ask("q", "approval", "Go on?"), work)


def measure(what, size):
    with tempfile.TemporaryDirectory() as folder:
        return asyncio.run(what(Path(folder), size))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--steps", type=int, default=500)
    parser.add_argument("--rounds", type=int, default=7)
    arguments = parser.parse_args()
    # LangGraph gets a process of its own, since it brings another SQLite library.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as apart:
        rounds = [
            (measure(ours, arguments.steps), apart.submit(measure, theirs, arguments.steps).result())
            for _ in range(arguments.rounds)
        ]
    mishu, langgraph = (1000 * median(times) / arguments.steps for times in zip(*rounds, strict=True))
    print(f"a step: Mishu {mishu:.2f} ms, LangGraph {langgraph:.2f} ms, ratio {mishu / langgraph:.2f}")
    print(f"idle CPU: {measure(idle, 0):.2%} of a core with no runs, {measure(idle, 1000):.2%} with 1,000 paused")


if __name__ == "__main__":
    main()
