"""Import and search beside mem0, with the same ONNX embedder and no language model, and how search grows.

usage: python benchmarks/memory_speed.py CONVERSATIONS.jsonl PYTHON

PYTHON is an interpreter that has mem0ai and fastembed, whose requirements clash with Mishu's.
"""

import asyncio
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median


def person_in(file):
    with Path(file).open(encoding="utf-8") as lines:
        person = json.loads(next(lines))
    return person["sessions"], list(dict.fromkeys(question["question"] for question in person["questions"]))[:100]


def peer(file, folder, onnx, tokenizer_file):
    os.environ.update(MEM0_TELEMETRY="False", ORT_DISABLE_TELEMETRY="1", OPENAI_API_KEY="unused", MEM0_DIR=folder)
    from mem0 import Memory
    from peer_embedder import SameEmbedder

    embedder = SameEmbedder(onnx, tokenizer_file)
    store = {"path": f"{folder}/qdrant", "on_disk": True, "embedding_model_dims": len(embedder.embed("width"))}
    memory = Memory.from_config({"vector_store": {"provider": "qdrant", "config": store}})
    memory.embedding_model = embedder
    memory.add("warm up", user_id="other", infer=False)
    sessions, questions = person_in(file)
    start = time.perf_counter()
    for one in sessions:
        memory.add(one["messages"], user_id="ann", infer=False)
    imported, times = time.perf_counter() - start, []
    for question in questions:
        start = time.perf_counter()
        assert memory.search(question, filters={"user_id": "ann"}, top_k=10, threshold=0)["results"]
        times.append(time.perf_counter() - start)
    print(json.dumps({"import": imported, "search": median(times), "bm25": bool(memory.vector_store._bm25_encoder)}))


async def ours(file, folder):
    import mishu

    sessions, questions = person_in(file)

    async def load(user, copy):
        for one in sessions:
            messages = [{**message, "id": f"{copy} {message['id']}"} for message in one["messages"]]
            await app.user(user).memory.add(f"{copy} {one['id']}", messages)

    async def search(user, k):
        """Each round has another `k`, so that none is served from the cache."""
        memory, times = app.user(user, roles=[]).memory, []
        for question in questions:
            start = time.perf_counter()
            assert await memory.search(question, k=k)
            times.append(time.perf_counter() - start)
        return median(times)

    async with mishu.Mishu.open(folder) as app:
        await app.user("other").memory.add("s", [{"role": "user", "content": "warm up yesterday"}])
        start = time.perf_counter()
        await load("ann", 0)
        figures = {"import": time.perf_counter() - start, "search": await search("ann", 10)}
        for copy in range(10):
            await load("bob", copy)
        return {**figures, "among others": await search("ann", 9), "ten times": await search("bob", 10)}


def main(file, python):
    from mishu.models.model_files import obtain
    from mishu.models.settings import DEFAULT_EMBEDDER

    with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
        files = obtain(DEFAULT_EMBEDDER, Path(first))
        command = [python, __file__, "--peer", file, first, files.onnx, files.tokenizer]
        theirs = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.splitlines()[-1])
        mine = asyncio.run(ours(file, second))
    for name, unit, scale in (("import", "s", 1), ("search", "ms", 1000)):
        ratio = theirs[name] / mine[name]
        print(
            f"{name}: Mishu {scale * mine[name]:.1f} {unit}, mem0 {scale * theirs[name]:.1f} {unit}, {ratio:.1f} "
            f"times as fast"
        )
    print(f"mem0's BM25 was {'on' if theirs['bm25'] else 'off'}")
    for name in ("ten times", "among others"):
        print(f"search, {name}: {mine[name] / mine['search']:.2f} of the time")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--peer"]:
        peer(*sys.argv[2:])
    elif len(sys.argv) == 3:
        main(*sys.argv[1:])
    else:
        print(__doc__)
