"""Recall of conversations' evidence, with default settings and no language model.

usage: python benchmarks/memory.py DATA [--rerank] [--ranking balanced] [--every N] [--keep FOLDER]

DATA holds .jsonl files, a person a line: user, sessions (id, messages) and questions (question, evidence).
"""

import argparse
import asyncio
import json
import os
import tempfile
from pathlib import Path
from statistics import mean

import mishu


def people_in(file):
    return [json.loads(line) for line in file.read_text(encoding="utf-8").split("\n") if line]


async def measure(file, workspace, rerank, every):
    workspace.mkdir(parents=True, exist_ok=True)
    recalls = {5: [], 10: []}
    async with mishu.Mishu.open(workspace) as app:
        for person in people_in(file):
            memory = app.user(person["user"]).memory
            for session in person["sessions"]:
                await memory.add(session["id"], session["messages"])
            for question in person["questions"][::every]:
                hits = await memory.search(question["question"], k=10, rerank=rerank)
                found, evidence = (
                    list(dict.fromkeys(id for hit in hits for id in hit.message_ids)),
                    set(question["evidence"]),
                )
                for k, shares in recalls.items():
                    shares.append(len(evidence.intersection(found[:k])) / len(evidence))
    return {f"recall@{k}": mean(shares) for k, shares in recalls.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rerank", action="store_true")
    parser.add_argument("--ranking", default="relevance")
    parser.add_argument("--every", type=int, default=1, help="ask only every Nth question of each person")
    parser.add_argument("--keep", type=Path, help="keep the workspaces here, so that the next run need not index")
    arguments = parser.parse_args()
    os.environ["MISHU_MEMORY_RANKING"] = arguments.ranking
    with tempfile.TemporaryDirectory() as scratch:
        for file in sorted(arguments.data.glob("*.jsonl")):
            workspace = (arguments.keep or Path(scratch)) / file.stem
            figures = asyncio.run(measure(file, workspace, arguments.rerank, arguments.every))
            print(file.stem, *(f"{metric}: {value:.3f}" for metric, value in figures.items()), sep="  ", flush=True)


if __name__ == "__main__":
    main()
