"""Local embedders side by side: chunks a second, the time to start, and the cosines that calibrate them.

usage: python benchmarks/embedders.py DATA [MODEL ...]

DATA is as for retrieval.py. With no MODEL, those that Mishu knows are measured. The ratios are to the last one.
"off topic" is the mean cosine of unrelated texts, which should be a known embedder's `Scale.unrelated`. "answered" is
the median similarity of a question to the paragraph that answers it, which `Scale.full` should bring near 0.6.
"""

import argparse
import asyncio
import tempfile
import time
from pathlib import Path

import numpy as np
from retrieval import rows

from mishu.models import Embedder, EmbedderSettings
from mishu.models.calibration import KNOWN_EMBEDDERS, OFF_TOPIC
from mishu.search.writes import embed, unit_vectors

CHUNKS, ROUNDS, QUESTIONS = 30, 3, 100


async def started(model):
    """With the seconds that it took to convert and load, once the files were downloaded."""
    await Embedder(EmbedderSettings(model=model), Path()).identity()
    with tempfile.TemporaryDirectory() as empty:
        from huggingface_hub import constants

        kept, constants.HF_ASSETS_CACHE, began = constants.HF_ASSETS_CACHE, empty, time.perf_counter()
        await (embedder := Embedder(EmbedderSettings(model=model), Path())).identity()
        constants.HF_ASSETS_CACHE = kept
    return embedder, time.perf_counter() - began


async def calibration(embedder, data):
    off_topic, answered = [], []
    for language in ("en", "zh"):
        folder = data / f"xquad_{language}"
        asked = [row for row in rows(folder / "queries.jsonl") if row["relevant"] and row["language"] == language]
        corpus = rows(folder / "corpus.jsonl")[::3]
        made = await embed(embedder, [("", row["text"]) for row in corpus])
        stored = (np.frombuffer(one.windows or one.vector, np.int8).reshape(-1, len(one.vector)) for one in made)
        windows = dict(zip((row["id"] for row in corpus), map(unit_vectors, stored), strict=True))
        off_topic += [(np.concatenate([*windows.values()]) @ await embedder.query(text)).mean() for text in OFF_TOPIC]
        for row in [row for row in asked if row["relevant"][0] in windows][:QUESTIONS]:
            question = await embedder.query(row["question"])
            answered.append(embedder.similarities(question, windows[row["relevant"][0]]).max())
    return {"off topic": np.mean(off_topic), "answered": np.median(answered)}


async def main(data, models):
    sets = ("scifact", "stard_zh")
    chunks = [
        (row["title"], row["text"][:1200]) for name in sets for row in rows(data / name / "corpus.jsonl")[:CHUNKS]
    ]
    embedders, rates = {model: await started(model) for model in models}, {model: [] for model in models}
    for _ in range(ROUNDS):
        for model, (embedder, _) in embedders.items():
            began = time.perf_counter()
            await embed(embedder, chunks)
            rates[model].append(len(chunks) / (time.perf_counter() - began))
    for model, (embedder, seconds) in embedders.items():
        figures = {
            "chunks a second": np.median(rates[model]),
            "ratio": np.median(rates[model]) / np.median(rates[models[-1]]),
        }
        figures |= {"first start": seconds, "its ratio": seconds / embedders[models[-1]][1]}
        figures |= await calibration(embedder, data)
        print(model, *(f"{name}: {value:.3f}" for name, value in figures.items()), sep="  ", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("models", nargs="*", default=list(KNOWN_EMBEDDERS))
    arguments = parser.parse_args()
    asyncio.run(main(arguments.data, arguments.models))
