"""What the load benchmarks ask about, in Mishu and in its peer: 10,000 real passages, and people who have a history."""

import argparse
import asyncio
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path

import numpy as np
import sqlalchemy as sa
from rig import served

from mishu.capabilities.knowledge import NewDocument
from mishu.core import Principal
from mishu.models.model_files import obtain
from mishu.models.settings import DEFAULT_EMBEDDER
from mishu.sdk import Mishu
from mishu.store import open_database
from mishu.store.tables import entries
from mishu.text import sentences
from mishu.workspace import open_services

PEER = Path(__file__).with_name("turns_peer.py")
CHUNKS, PEOPLE, MESSAGES, CHARACTERS = 10_000, 8, 200, 300
SETS = ("stard_zh", "scifact")


def lines(file):
    return [json.loads(line) for line in Path(file).read_text(encoding="utf-8").split("\n") if line]


def questions(data):
    asked = {row["question"][:200] for name in SETS for row in lines(data / "retrieval" / name / "queries.jsonl")}
    return random.Random(0).sample(sorted(asked), len(asked))


def passages(data):
    """The texts that the questions are about come first."""
    for name in SETS:
        wanted = {id for row in lines(data / "retrieval" / name / "queries.jsonl") for id in row["relevant"]}
        for row in sorted(lines(data / "retrieval" / name / "corpus.jsonl"), key=lambda row: row["id"] not in wanted):
            passage = ""
            for sentence in sentences(row["text"]):
                if passage and len(passage) + len(sentence) > CHARACTERS:
                    yield passage[:CHARACTERS]
                    passage = ""
                passage = f"{passage} {' '.join(sentence.split())}".strip()
            yield passage[:CHARACTERS]


def histories(data):
    people = lines(data / "memory" / "locomo.jsonl")
    for n in range(PEOPLE):
        said = chain.from_iterable(session["messages"] for session in people[n % len(people)]["sessions"])
        yield f"p{n}", [{"role": one["role"], "content": one["content"]} for one in islice(said, MESSAGES)]


async def build(data, folder):
    """Once for each folder, since embedding takes minutes. Gives each person's key."""
    if not (folder / "keys.json").exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        async with open_services(folder) as services:
            admin, keys = Principal(tenant="default", user_id="admin", roles=("admin",)), {}
            new = [NewDocument(name=f"{n}", text=text) for n, text in enumerate(islice(passages(data), CHUNKS))]
            for at in range(0, len(new), 1000):
                await services.knowledge.ingestion.add(admin, "library", new[at : at + 1000], wait=True)
            for person, messages in histories(data):
                await Mishu(services).user(person).memory.add("before", messages, wait=True)
                keys[person] = (await services.keys.create("default", person, [], False)).key
        (folder / "keys.json").write_text(json.dumps(keys))
    return list(json.loads((folder / "keys.json").read_text()).values())


async def build_peer(data, kept, command):
    """Its chunks take the vectors that Mishu has made."""
    if (kept / "peer" / "built").exists():
        return
    database = await open_database("sqlite:///.mishu/mishu.db", kept / "mishu")
    chunks = sa.select(entries.c.text, entries.c.vector).where(entries.c.owner.startswith("doc"))
    rows = await database.read(lambda connection: connection.execute(chunks).all())
    await database.close()
    given = {
        "texts": [row.text for row in rows],
        "vectors": [np.frombuffer(row.vector, np.int8).tolist() for row in rows],
    }
    (kept / "given.json").write_text(json.dumps(given | {"histories": dict(histories(data))}))
    shutil.rmtree(kept / "peer", ignore_errors=True)
    subprocess.run(command("build", kept / "peer", kept / "given.json"), check=True)
    (kept / "peer" / "built").touch()


class Stage:
    """Each server runs with its default settings, on a copy of what was built. It comes with its people's keys."""

    def __init__(self, arguments, scratch):
        self.arguments, self.data, self.scratch = arguments, arguments.data, scratch
        self._kept, self._files = arguments.keep or scratch / "kept", obtain(DEFAULT_EMBEDDER, scratch)
        self._keys = asyncio.run(build(self.data, self._kept / "mishu"))
        asyncio.run(build_peer(self.data, self._kept, self._peer_command))

    @contextmanager
    def mishu(self, model):
        copy = self._copy("mishu")
        settings = {"MISHU_LLM_BASE_URL": f"http://127.0.0.1:{model.port}/v1", "MISHU_LLM_MODEL": "scripted"}
        command = [sys.executable, "-m", "mishu", "serve", "--port", 0, "--workspace", copy]
        with served(command, copy / "log", env=os.environ | settings) as server:
            yield server, self._keys

    @contextmanager
    def peer(self, model):
        copy = self._copy("peer")
        with served(self._peer_command("serve", copy, f"http://127.0.0.1:{model.port}/v1"), copy / "log") as server:
            yield server, [f"p{n}" for n in range(PEOPLE)]

    def _copy(self, name):
        return shutil.copytree(self._kept / name, Path(tempfile.mkdtemp(dir=self.scratch), name))

    def _peer_command(self, action, folder, argument):
        return [self.arguments.python, PEER, action, folder, self._files.onnx, self._files.tokenizer, argument]


@contextmanager
def staged(description, **options):
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("python")
    parser.add_argument("--keep", type=Path, help="keep the built stores here, for the next run")
    for name, default in options.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    with tempfile.TemporaryDirectory() as scratch:
        yield Stage(parser.parse_args(), Path(scratch))
