"""Hybrid search over many chunks, beside a bare numpy float32 scan of the same vectors.

usage: python benchmarks/search_scale.py DATA [--sizes 100000 1000000] [--keep FOLDER]

DATA is as for retrieval.py. Embedding a million chunks would take hours, so each chunk is five real sentences drawn
from DATA's corpora, and its vector is the mean of theirs. The queries are DATA's questions, embedded beforehand. Each
size is searched in a new process, whose peak memory is reported. Recall is of the first 10, against scoring every
allowed chunk with float32 vectors and all of the query's terms.
"""

import argparse
import asyncio
import json
import multiprocessing
import pickle
import random
import re
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import groupby
from pathlib import Path
from statistics import mean, median

import numpy as np

from mishu.models import Calibration, Embedder, EmbedderSettings
from mishu.models.calibration import KNOWN_EMBEDDERS
from mishu.search import Index, Passage, Scope, SearchSettings, bm25
from mishu.search.ranking import ACROSS_LANGUAGES, TRANSLATED, line_bonus
from mishu.search.writes import Embedding, Row, quantise
from mishu.store import batches, open_database
from mishu.text import is_mostly_chinese, query_terms, sentences, terms

SENTENCES, PER_CHUNK, QUERIES, K = 2000, 5, 50, 10
SETS = ("scifact", "stard_zh")
EMBEDDED = "sqlite:///index.db"
FILTERS = {"100%": 1, "10%": 10, "0.1%": 1000}
DOCUMENTS, DOCUMENT_CHUNKS = ("first", "middle", "last"), 600


def scope_of(**limits):
    return Scope(**{"tenant": "default", "collections": ("set",), "roles": ("100%",), **limits})


SCOPES = {name: scope_of(tags=[[name]] if step > 1 else []) for name, step in FILTERS.items()}


class KnownQueries:
    """Stands in for the embedder, whose time is not being measured."""

    known_identity, problem, window_tokens, is_local = "known/384", None, 128, True
    calibration = Calibration(KNOWN_EMBEDDERS[EmbedderSettings().model].scale)

    def __init__(self, vectors):
        self.vectors = vectors

    def has_made(self, identity):
        return identity == self.known_identity

    async def identity(self):
        return self.known_identity

    async def query(self, text):
        return self.vectors[text]


def column(file, name):
    return [json.loads(line)[name] for line in file.read_text(encoding="utf-8").split("\n") if line]


async def material(data, folder):
    """Sentences, their vectors, and the queries' vectors."""
    draw, texts, questions = random.Random(0), [], []
    for name in SETS:
        every = {one for text in column(data / name / "corpus.jsonl", "text") for one in sentences(text)}
        texts += draw.sample(sorted(one for one in every if len(one) > 20), SENTENCES)
        questions += draw.sample(column(data / name / "queries.jsonl", "question"), QUERIES)
    embedder = Embedder(EmbedderSettings(), folder)
    return texts, await embedder.passages(texts), {text: await embedder.query(text) for text in questions}


def recipes(size):
    """Each chunk's sentences, all in one language."""
    draw = np.random.default_rng(0)
    return draw.integers(SENTENCES, size=(size, PER_CHUNK)) + SENTENCES * draw.integers(len(SETS), size=(size, 1))


def mixed(vectors, chosen):
    total = sum(vectors[chosen[:, at]] for at in range(PER_CHUNK))
    return total / np.linalg.norm(total, axis=1, keepdims=True)


async def opened(folder, queries, url=EMBEDDED, **settings):
    database = await open_database(url, folder)
    return database, Index(database, queries and KnownQueries(queries), SearchSettings(**settings))


def shares_with(number):
    return [name for name, step in FILTERS.items() if number % step == 0]


def chunks(size, texts, vectors):
    """Each has the tags of the filters that it passes, and three runs of them have those of DOCUMENTS."""
    firsts = dict(zip(DOCUMENTS, (0, size // 2, size - DOCUMENT_CHUNKS), strict=True))
    numbers, chosen = [np.array([bm25.number(term) for term in terms(text)], "<u4") for text in texts], recipes(size)
    for first in range(0, size, 5000):
        batch = chosen[first : first + 5000]
        for at, (own, vector) in enumerate(zip(batch, quantise(mixed(vectors, batch)), strict=True), first):
            found, counts = np.unique(np.concatenate([numbers[one] for one in own]), return_counts=True)
            row = Row(
                Passage(owner=str(at), text=" ".join(texts[one] for one in own)),
                found.tobytes() + counts.clip(max=255).astype(np.uint8).tobytes(),
                int(counts.sum()),
                Embedding(KnownQueries.known_identity, vector.tobytes()),
            )
            inside = [name for name, start in firsts.items() if 0 <= at - start < DOCUMENT_CHUNKS]
            yield row.tagged(shares_with(at)[1:] + inside)


async def build(folder, size, texts, vectors, queries, url=EMBEDDED, partitions=1):
    """A partition's readers are the roles named for the filters that its number passes."""
    folder.mkdir(exist_ok=True)
    database, index = await opened(folder, queries, url)
    for number, own in groupby(chunks(size, texts, vectors), lambda row: int(row.passage.owner) * partitions // size):
        place = {"tenant": "default", "collection": "set", "readers": [f"only {number}", *shares_with(number)]}
        for rows in batches(own):
            await database.write(partial(index.add, rows=rows, **place))
    await database.close()


async def timed(index, queries, scopes=SCOPES, clock=time.perf_counter):
    times, found = {}, {}
    for name, scope in scopes.items():
        await index.search(scope, next(iter(queries)), K)
        for text in queries:
            began = clock()
            result = await index.search(scope, text, K)
            times.setdefault(name, []).append(clock() - began)
            found.setdefault(name, []).append({int(hit.owner) for hit in result.hits})
            if result.problem:
                raise SystemExit(result.problem)
    return {name: median(own) for name, own in times.items()}, found


async def searched(folder, queries):
    database, index = await opened(folder, queries)
    times, found = await timed(index, queries)
    await index.close()
    await database.close()
    peak = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024
    return times, found, peak


def search_alone(folder, queries):
    return asyncio.run(searched(folder, queries))


def bare_scan(matrix, queries):
    times = []
    for vector in queries.values():
        began = time.perf_counter()
        np.argpartition(matrix @ vector, -K)[-K:]
        times.append(time.perf_counter() - began)
    return median(times)


def exact(matrix, chosen, texts, queries):
    """For each filter and query, the best chunks by the formula of mishu.search.ranking."""
    words, settings, best = [terms(text) for text in texts], SearchSettings(), {name: [] for name in FILTERS}
    lengths = np.array([len(own) for own in words])[chosen].sum(axis=1)
    for text, vector in queries.items():
        wanted = sorted(set(query_terms(text)))
        counts = np.array([[own.count(term) for term in wanted] for own in words], np.uint8)[chosen].sum(axis=1)
        rarity = bm25.Statistics(wanted, (counts > 0).sum(axis=0), len(chosen), lengths.mean()).rarity
        keywords = bm25.saturation(counts, lengths[:, None], lengths.mean()) @ rarity / rarity.sum()
        across = (chosen[:, 0] >= SENTENCES) != is_mostly_chinese(text)
        keywords += ACROSS_LANGUAGES * across * (1 - (counts > 0) @ rarity / rarity.sum())
        similarities = KnownQueries.calibration.scale.similarity(matrix @ vector) + TRANSLATED * across
        scores = settings.vector_weight * similarities + (1 - settings.vector_weight) * keywords
        weighed = list(zip(wanted, (rarity / rarity.sum()).tolist(), strict=True))
        for name, step in FILTERS.items():
            near = step * np.argsort(scores[::step])[-10 * K :]
            bonuses = np.array([line_bonus("", " ".join(texts[one] for one in chosen[at]), weighed) for at in near])
            best[name].append(
                set(near[np.argsort(scores[near] + (1 - settings.vector_weight) * bonuses)[-K:]].tolist())
            )
    return best


def material_in(data, folder):
    if not (file := folder / "material").exists():
        file.write_bytes(pickle.dumps(asyncio.run(material(data, folder))))
    return pickle.loads(file.read_bytes())


def measure(data, sizes, folder):
    texts, vectors, queries = material_in(data, folder)
    for size in sizes:
        if not (store := folder / str(size)).exists():
            asyncio.run(build(store, size, texts, vectors, queries))
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            times, found, peak = process.submit(search_alone, store, queries).result()
        matrix = mixed(vectors, recipes(size))
        scan = bare_scan(matrix, queries)
        print(f"{size:,} chunks: bare scan {scan * 1000:.1f} ms, peak memory {peak / 1e9:.2f} GB", flush=True)
        best = exact(matrix, recipes(size), texts, queries) if size == min(sizes) else {}
        for name, taken in times.items():
            shares = [len(a & b) / K for a, b in zip(found[name], best.get(name, ()), strict=False)]
            recall = f", recall {mean(shares):.3f}" if shares else ""
            print(f"  {name} allowed: {taken * 1000:.1f} ms, {taken / scan:.2f} of the scan{recall}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sizes", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--keep", type=Path, help="keep the indexes here, so that the next run need not build them")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        (folder := arguments.keep or Path(scratch)).mkdir(parents=True, exist_ok=True)
        measure(arguments.data, arguments.sizes, folder)


if __name__ == "__main__":
    main()
