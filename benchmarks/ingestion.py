"""How long a turn and a one-page attachment take during a large ingestion, as multiples of their idle time.

usage: python benchmarks/ingestion.py [SECONDS]

One server runs with the default embedder and an instant scripted model. One person asks a question, attaches a new
one-page PDF, and rests, over and over. Meanwhile an admin adds a 1,000-page PDF, or one text of five million
characters, or 1,000 texts in one request. Each is watched until it is searchable, and for SECONDS more (default 15),
while its vectors are being made. All the text is generated.
"""

import asyncio
import io
import itertools
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median, quantiles

import httpx
from reportlab.pdfgen.canvas import Canvas
from rig import model_served, served, turn

WORDS = [
    "leave",
    "travel",
    "hotel",
    "meal",
    "claim",
    "approve",
    "budget",
    "invoice",
    "branch",
    "loan",
    "rate",
    "audit",
    "staff",
    "quarter",
    "policy",
    "limit",
]
RANDOM, NUMBERS = random.Random(0), itertools.count()
IDLE_ROUNDS, REST = 40, 0.2


def sentence():
    return f"{' '.join(RANDOM.choices(WORDS, k=11)).capitalize()} {RANDOM.randrange(10**5)}."


def text(characters):
    return "\n\n".join(" ".join(sentence() for _ in range(4)) for _ in range(characters // 330))


def pdf(pages):
    canvas = Canvas(file := io.BytesIO())
    for _ in range(pages):
        for line in range(35):
            canvas.drawString(50, 790 - 20 * line, sentence())
        canvas.showPage()
    canvas.save()
    return file.getvalue()


async def one_round(server, key, client, times):
    number, page = next(NUMBERS), pdf(1)
    began = time.perf_counter()
    await turn(server.port, key, f"s{number}", f"What is the limit for a {RANDOM.choice(WORDS)}, case {number}?")
    times["turn"].append(time.perf_counter() - began)
    await asyncio.sleep(REST)
    began = time.perf_counter()
    file = (await client.post("/v1/files", files={"file": (f"{number}.pdf", page)})).raise_for_status().json()
    times["attachment"].append(time.perf_counter() - began)
    (await client.delete(f"/v1/files/{file['id']}")).raise_for_status()
    await asyncio.sleep(REST)


async def ingest(admin, request, seconds):
    route = "/v1/knowledge/library/documents"
    last = (await admin.post(route, **request)).raise_for_status().json()["documents"][-1]
    while last["status"] == "reading":
        await asyncio.sleep(1)
        last = next(one for one in (await admin.get(route)).json()["documents"] if one["id"] == last["id"])
    assert last["status"] in ("indexing", "ready"), last
    await asyncio.sleep(seconds)


async def measure(server, keys, request, seconds):
    idle, busy = ({"turn": [], "attachment": []} for _ in range(2))
    options = {"base_url": f"http://127.0.0.1:{server.port}", "timeout": 900}
    admin, ann = (httpx.AsyncClient(headers={"Authorization": f"Bearer {key}"}, **options) for key in keys)
    async with admin, ann:
        handbook = {"documents": [{"name": "handbook", "text": text(20_000)}], "wait": True}
        (await admin.post("/v1/knowledge/library/documents", json=handbook)).raise_for_status()
        for _ in range(5 + IDLE_ROUNDS):
            await one_round(server, keys[1], ann, idle)
        ingesting = asyncio.create_task(ingest(admin, request, seconds))
        while not ingesting.done():
            await one_round(server, keys[1], ann, busy)
        await ingesting
    return {name: (idle[name][5:], busy[name]) for name in idle}


def main(seconds=15):
    def as_json(count, characters):
        documents = [{"name": f"text-{n}", "text": text(characters)} for n in range(count)]
        return {"content": httpx.Request("POST", "/", json={"documents": documents}).read()}

    loads = {
        "1,000-page PDF": {"files": {"file": ("long.pdf", pdf(1000))}},
        "one long text": as_json(1, 4_900_000),
        "1,000 texts": as_json(1000, 5000),
    }
    print(f"{'':16}{'':12}{'idle ms':>9}{'median':>9}{'95th':>9}{'slowest ms':>12}{'rounds':>8}")
    for name, request in loads.items():
        with tempfile.TemporaryDirectory() as folder, model_served(folder) as model:
            mishu = [sys.executable, "-m", "mishu"]
            keys = [
                subprocess.check_output([*mishu, "keys", "create", *who, "-w", folder], text=True).split()[-1]
                for who in (["--user", "admin", "--role", "admin"], ["--user", "ann"])
            ]
            settings = {"MISHU_LLM_BASE_URL": f"http://127.0.0.1:{model.port}/v1", "MISHU_LLM_MODEL": "scripted"}
            command = [*mishu, "serve", "--port", 0, "--workspace", folder]
            with served(command, Path(folder) / "log", env=os.environ | settings) as server:
                for what, (idle, busy) in asyncio.run(measure(server, keys, request, float(seconds))).items():
                    middle, high = median(busy) / median(idle), quantiles(busy, n=20)[-1] / quantiles(idle, n=20)[-1]
                    figures = f"{1000 * median(idle):9.0f}{middle:9.2f}{high:9.2f}{1000 * max(busy):12.0f}"
                    print(f"{name:16}{what:12}{figures}{len(busy):8}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
