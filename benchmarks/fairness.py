"""How the cost of adding facts grows, and how long another person waits meanwhile.

usage: python benchmarks/fairness.py

It serves a new workspace on SQLite, with no embedder and no model, so that only Mishu's own work is counted. While one
person's heavy request runs, another keeps storing a message, and a third keeps asking /healthz. It fails if ten times
the facts cost more than 12 times the CPU.
"""

import asyncio
import random
import sys
import tempfile
import time
from itertools import count
from pathlib import Path
from statistics import median

from rig import fetch, served

from mishu.workspace import open_services

MOST = 12
choices = random.Random(0).choices
people = (f"p{n}" for n in count())


def word():
    return "".join(choices("bcdfghklmnprstvz", k=4)) + "o"


def hanzi(size):
    return "".join(choices("梅兰竹菊松柏桃李杏枣梨橙柚橘莓瓜豆米麦茶糕饼粥汤鱼虾蟹贝", k=size))


FEW = [word() for _ in range(32)]
KINDS = {
    "unlike": lambda n: f"I like {word()} {word()}.",
    "alike": lambda n: f"I like {' '.join(choices(FEW, k=3))}.",
    "Chinese": lambda n: f"我喜欢{hanzi(5)}。",
    "one key": lambda n: f"I moved to {word().title()}.",
    "conflicting": lambda n: f"Remember that my locker is {n}.",
}


def messages(texts):
    return {"session_id": "s", "messages": [{"role": "user", "content": text} for text in texts]}


def facts(kind, size):
    return list(map(KINDS[kind], range(size)))


class Bench:
    def __init__(self, server, key):
        self.server, self.key = server, key

    async def seconds(self, path, body=None, user=None):
        began = time.perf_counter()
        method, _, path = path.rpartition(" ")
        await fetch(self.server.port, path, self.key, body and {**body, "user_id": user}, method)
        return time.perf_counter() - began

    async def cpu(self, path, body, user):
        """With the work that it leaves for later."""
        before = await self.idle()
        await self.seconds(path, body, user)
        await asyncio.sleep(2)  # until its summary is begun
        return await self.idle() - before

    async def idle(self):
        while True:
            used = self.server.cpu_seconds()
            await asyncio.sleep(0.3)
            if self.server.cpu_seconds() - used < 0.02:
                return used

    async def waits(self, request):
        """How long it took, and the others' times for a write and for a health check meanwhile."""

        async def keep_asking(*asked):
            times = []
            while not task.done():
                times.append(await self.seconds(*asked))
                await asyncio.sleep(0.02)
            return times

        await self.idle()
        task = asyncio.ensure_future(request)
        write = ("/v1/memory/messages", messages(["Good morning"]), next(people))
        return await asyncio.gather(task, keep_asking(*write), keep_asking("/healthz"))

    async def growth(self):
        print(f"{'CPU, by kind of fact':24}{'100':>9}{'1,000':>9}{'ratio':>8}")
        ratios = []
        for kind in KINDS:
            few, many = [
                median(
                    [
                        await self.cpu("/v1/memory/messages", messages(facts(kind, size)), next(people))
                        for _ in range(rounds)
                    ]
                )
                for size, rounds in ((100, 3), (1000, 1))
            ]
            ratios.append(many / few)
            print(f"{kind:24}{few:7.2f} s{many:7.2f} s{ratios[-1]:8.1f}", flush=True)
        return max(ratios)

    async def fairness(self):
        _, *calm = await self.waits(asyncio.sleep(2))
        write, check = (1000 * median(one) for one in calm)
        print(f"\nAt rest a write takes {write:.0f} ms, and a health check {check:.0f} ms.")
        print(f"{'Longest wait, and its share':40}{'request':>9}{'a write':>17}{'a health check':>17}")
        bullets = "\n".join(f"- {fact}" for fact in facts("unlike", 10_000))
        long = [" ".join(word() for _ in range(1600)) for _ in range(1000)]
        for name, path, body, user in (
            ("1,000 messages, each a fact", "/v1/memory/messages", messages(facts("alike", 1000)), "a"),
            ("the same in Chinese", "/v1/memory/messages", messages(facts("Chinese", 1000)), "b"),
            ("deleting a session of 1,000 facts", "DELETE /v1/sessions/s?user_id=a", None, None),
            (
                "one message of 100,000 characters",
                "/v1/memory/messages",
                messages([" ".join(facts("unlike", 4900))]),
                "c",
            ),
            ("1,000 long messages, 9.6 MB", "/v1/memory/messages", messages(long), "d"),
            ("importing 10,000 facts", "/v1/memory/import", {"files": {"MEMORY.md": bullets}}, "e"),
            ("with 10,000 facts: one more", "/v1/memory/facts", {"text": "I hate rain."}, "e"),
            ("  the first search", "/v1/memory/search", {"query": "What do I like?"}, "e"),
            ("  a chat turn that states a fact", "/v1/chat", {"content": "I love rain."}, "e"),
            ("  consolidation", "/v1/memory/consolidations", {"user_id": "e"}, "e"),
            ("  export", "/v1/memory/export?user_id=e", None, None),
        ):
            took, *others = await self.waits(self.seconds(path, body, user))
            waited = "".join(f"{1000 * max(times):8.0f} ms{max(times) / took:6.2f}" for times in others)
            print(f"{name:40}{took:7.2f} s{waited}", flush=True)


async def main(folder):
    (folder / "mishu.yaml").write_text("embedder: {provider: none}\n")
    async with open_services(folder) as services:
        key = (await services.keys.create("default", "service", [], True)).key
    with served([sys.executable, "-m", "mishu", "serve", "--port", 0, "--workspace", folder], folder / "log") as server:
        bench = Bench(server, key)
        await bench.seconds("/v1/chat", {"content": "I like tea. 我喜欢茶。"}, "first")
        await bench.seconds("/v1/memory/messages", messages(facts("alike", 50) + facts("Chinese", 50)), "first")
        worst = await bench.growth()
        await bench.fairness()
    return f"Ten times the facts cost {worst:.1f} times the CPU." if worst > MOST else None


if __name__ == "__main__":
    if sys.argv[1:]:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(asyncio.run(main(Path(scratch))))
