"""Whole turns a second, beside FastAPI + LangGraph + mem0 + Chroma, with the same embedder and an instant model.

usage: python benchmarks/turns.py DATA PYTHON [--keep FOLDER]

A turn recalls memory, searches 10,000 chunks, streams a cited answer and stores it. Eight people ask at once, five
turns to a session, and no question twice. The servers take turns in rounds, and each round lasts until its server has
gone idle, so that work put off until later is counted.

DATA has retrieval/ and memory/, as for retrieval.py and memory.py. PYTHON is an interpreter with: fastapi
uvicorn[standard] langgraph langgraph-checkpoint-sqlite langchain-openai mem0ai chromadb onnxruntime tokenizers.
"""

import asyncio
import time
from statistics import median

import office
from rig import model_served, turn

ROUNDS, WARM_UP = 3, 80


async def measure(server, keys, questions, name):
    waiting, times, cited, sizes = iter(questions), [], [], []

    async def person(key):
        for n, question in enumerate(waiting):
            began = time.perf_counter()
            cited.append(bool((await turn(server.port, key, f"{name}-{n // 5}", question))["citations"]))
            times.append(time.perf_counter() - began)

    stored, began, cpu = server.stored_bytes(), time.perf_counter(), server.cpu_seconds()
    people = asyncio.gather(*map(person, keys))
    while True:
        sizes.append(server.megabytes())
        busy_until, used, was_done = time.perf_counter(), server.cpu_seconds(), people.done()
        await asyncio.sleep(0.1)
        if was_done and server.cpu_seconds() - used < 0.025:
            break
    await people
    return {
        "turns a second": len(times) / (busy_until - began),
        "CPU ms a turn": 1000 * (server.cpu_seconds() - cpu) / len(times),
        "median ms": 1000 * median(times),
        "peak MB": max(sizes),
        "stored kB a turn": (server.stored_bytes() - stored) / len(times) / 1000,
        "share cited": sum(cited) / len(cited),
    }


async def main(stage):
    questions = office.questions(stage.data)
    with model_served(stage.scratch) as model, stage.mishu(model) as mishu, stage.peer(model) as peer:
        sides = {"Mishu": mishu, "peer": peer}
        rounds = {name: [] for name in sides}
        for n, asked in enumerate([questions[:WARM_UP], *(questions[WARM_UP + at :: ROUNDS] for at in range(ROUNDS))]):
            for name, side in sides.items():
                rounds[name].append(await measure(*side, asked, n))
    print(f"{'':16}{'Mishu':>9}{'peer':>9}{'ratio':>9}  each round's ratio")
    for figure in rounds["peer"][0]:
        ours, theirs = ([one[figure] for one in rounds[name][1:]] for name in sides)
        each = " ".join(f"{a / b:.2f}" for a, b in zip(ours, theirs, strict=True))
        print(f"{figure:16}{median(ours):9.2f}{median(theirs):9.2f}{median(ours) / median(theirs):9.2f}  {each}")


if __name__ == "__main__":
    with office.staged(__doc__) as stage:
        asyncio.run(main(stage))
