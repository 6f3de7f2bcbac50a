"""What a turn costs for someone with 1,000 facts, as a multiple of its cost for someone with none.

usage: python benchmarks/turns_facts.py [--embedder]

Three people take turns with one server and an instant model. One has no facts, one has added them, and one has told
them in messages. The figures are the server's CPU. Without `--embedder` a turn is cheapest, so facts weigh most.
"""

import argparse
import asyncio
import os
import random
import sys
import tempfile
from pathlib import Path

from rig import model_served, served, turn

from mishu.capabilities.knowledge import NewDocument
from mishu.core import Principal
from mishu.sdk import Mishu
from mishu.workspace import open_services

FACTS, DOCUMENTS, ROUNDS, TURNS = 1000, 200, 5, 20
PEOPLE = ("none", "added", "told")
_random = random.Random(0)
WORDS = ["".join(_random.choices("abcdefghijklmnopqrstuvwxyz", k=7)) for _ in range(5000)]


def subject(n):
    return " ".join(WORDS[3 * n : 3 * n + 3])


async def build(folder):
    async with open_services(folder) as services:
        admin, app = Principal(user_id="admin", roles=("admin",)), Mishu(services)
        new = [
            NewDocument(name=f"{n}", text=f"The limit for {subject(n)} is {n + 100} yuan.") for n in range(DOCUMENTS)
        ]
        await services.knowledge.ingestion.add(admin, "library", new, wait=True)
        for n in range(FACTS):
            await app.user("added").memory.add_fact(f"I like {subject(n)}.", kind=("fact", "preference")[n % 2])
        await app.user("added").memory.add("before", [{"role": "user", "content": "Hello."}], wait=True)
        told = [{"role": "user", "content": f"I like {subject(n)}."} for n in range(FACTS)]
        await app.user("told").memory.add("before", told, wait=True)
        assert [len(await app.user(name).memory.facts()) for name in PEOPLE] == [0, FACTS, FACTS]
        return {name: (await services.keys.create("default", name, [], False)).key for name in PEOPLE}


async def measure(server, keys):
    """The first round only warms up. Every other message is no bare question, and so joins the person's memory."""
    seconds = dict.fromkeys(keys, 0.0)
    for at in range(ROUNDS + 1):
        for name, key in keys.items():
            before = server.cpu_seconds()
            for n in range(at * TURNS, (at + 1) * TURNS):
                asked = f"What is the limit for {subject(n)}?" if n % 2 else f"The limit for {subject(n)}, please."
                assert (await turn(server.port, key, f"s{n // 5}", asked))["citations"]
            seconds[name] += (server.cpu_seconds() - before) * bool(at)
    print(f"{'facts':8}{'CPU ms a turn':>15}{'ratio':>8}")
    for name, spent in seconds.items():
        print(f"{name:8}{1000 * spent / ROUNDS / TURNS:15.1f}{spent / seconds['none']:8.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--embedder", action="store_true", help="use the default embedder")
    with tempfile.TemporaryDirectory() as scratch, model_served(scratch) as model:
        folder = Path(scratch)
        (folder / "mishu.yaml").write_text("" if parser.parse_args().embedder else "embedder: {provider: none}")
        keys = asyncio.run(build(folder))
        settings = {"MISHU_LLM_BASE_URL": f"http://127.0.0.1:{model.port}/v1", "MISHU_LLM_MODEL": "scripted"}
        command = [sys.executable, "-m", "mishu", "serve", "--port", 0, "--workspace", folder]
        with served(command, folder / "log", env=os.environ | settings) as server:
            asyncio.run(measure(server, keys))
