"""Intent accuracy in scope and recall out of scope, with the default threshold and no language model.

usage: python benchmarks/intents.py DATA [--no-embedder]

DATA holds clinc_examples.jsonl (intent, examples) and clinc_questions.jsonl (text, and intent or null). A question in
scope that is rejected counts as wrong. The constants were chosen on the even rows.
"""

import argparse
import asyncio
import json
import time
from pathlib import Path
from statistics import mean, median

from mishu.chat.intents import FITS, Classifier, Intent
from mishu.models import Embedder, EmbedderSettings


def rows(file):
    return [json.loads(line) for line in file.read_text(encoding="utf-8").split("\n") if line]


def report(title, pairs):
    inside = [found == wanted for found, wanted in pairs if wanted]
    outside = [found is None for found, wanted in pairs if not wanted]
    print(
        f"{title:10} accuracy in scope {mean(inside):.3f} of {len(inside)}, "
        f"recall out of scope {mean(outside):.3f} of {len(outside)}"
    )


async def main(data, embedder):
    intents = [Intent(name=row["intent"], examples=row["examples"]) for row in rows(data / "clinc_examples.jsonl")]
    classifier = Classifier(intents, embedder)
    if embedder:
        # Without this a missing model would be scored, in silence, by words alone.
        await embedder.identity()
    start = time.perf_counter()
    await classifier.rank("hello")
    print(f"learned {len(intents)} intents in {time.perf_counter() - start:.1f} s")
    pairs, seconds = [], []
    for question in rows(data / "clinc_questions.jsonl"):
        start = time.perf_counter()
        matches = await classifier.rank(question["text"])
        seconds.append(time.perf_counter() - start)
        pairs.append((matches[0].intent if matches and matches[0].score >= FITS else None, question["intent"]))
    print(f"median query {median(seconds) * 1000:.1f} ms")
    report("all", pairs)
    report("even rows", pairs[::2])
    report("odd rows", pairs[1::2])
    if embedder:
        await embedder.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--no-embedder", action="store_true")
    arguments = parser.parse_args()
    asyncio.run(main(arguments.data, None if arguments.no_embedder else Embedder(EmbedderSettings(), Path.cwd())))
