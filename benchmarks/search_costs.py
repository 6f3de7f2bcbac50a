"""What a chunk costs to embed, keep and search, in PostgreSQL and in the engines, beside the embedded store.

usage: scripts/with-postgres [scripts/with-opensearch scripts/with-milvus] python benchmarks/search_costs.py DATA

DATA, the chunks and the queries are as for search_scale.py. Recall is of the first 10, against the embedded store's.
An engine's bytes are its own count for OpenSearch, and for Milvus the files of the server that with-milvus started.
"""

import argparse
import asyncio
import os
import tempfile
import time
from pathlib import Path
from statistics import mean

import httpx
from search_scale import FILTERS, K, build, material_in, opened, recipes, timed
from servers import engines, filled, new_postgres, vacuum

from mishu.search import Passage
from mishu.workspace import open_services

TABLES = ("entries", "entry_terms", "entry_vectors", "term_counts")
EMBEDDED = 500


async def report(name, index, queries, embedded=None):
    times, found = await timed(index, queries)
    for allowed in FILTERS:
        line = f"  {name}, {allowed} allowed: {times[allowed] * 1000:.1f} ms"
        if embedded:
            recall = mean(len(a & b) / K for a, b in zip(found[allowed], embedded[1][allowed], strict=True))
            line += f", {times[allowed] / embedded[0][allowed]:.1f} times the embedded store's, recall {recall:.3f}"
        print(line, flush=True)
    return times, found


def bytes_in(feed):
    if feed.kind == "keywords":
        for step in ("_flush", "_forcemerge?max_num_segments=1", "_refresh", "_flush"):
            httpx.post(f"{feed.place}/{feed.name}/{step}", timeout=600).raise_for_status()
        return httpx.get(f"{feed.place}/{feed.name}/_stats/store").json()["_all"]["primaries"]["store"]["size_in_bytes"]
    [folder] = Path(os.environ["MISHU_TEST_MILVUS_RESTART"]).parent.rglob(feed.name)
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())


async def embedding(workspace, texts):
    """The other chunks have made-up vectors, and none for their windows."""
    passages = [Passage(owner="", text=" ".join(texts[one] for one in own)) for own in recipes(EMBEDDED)]
    async with open_services(workspace) as services:
        await services.index.prepare(passages[:1], True)
        began = time.perf_counter()
        rows = await services.index.prepare(passages, True)
    windows = mean(len(row.embedding.windows or b"") for row in rows)
    print(f"The embedder took {EMBEDDED / (time.perf_counter() - began):.1f} chunks a second", flush=True)
    print(f"  windows: {windows:.0f} more bytes a chunk", flush=True)


async def measure(size, folder, url, texts, vectors, queries):
    print(f"{size:,} chunks, of {mean(len(text.encode()) for text in texts) * 5:.0f} bytes of text each", flush=True)
    if not (store := folder / str(size)).exists():
        await build(store, size, texts, vectors, queries)
    database, index = await opened(store, queries)
    embedded = await report("embedded", index, queries)
    await index.close()
    await database.close()

    began = time.perf_counter()
    await build(store, size, texts, vectors, queries, url)
    print(f"  PostgreSQL took {size / (time.perf_counter() - began):.0f} chunks a second", flush=True)
    database, index = await opened(store, queries, url)
    vacuum(database)
    with database.engine.connect() as connection:
        for table in TABLES:
            rows, indexes = connection.exec_driver_sql(
                f"SELECT pg_table_size('{table}'), pg_indexes_size('{table}')"
            ).one()
            print(f"  {table}: {rows / size:.0f} bytes a chunk, and {indexes / size:.0f} of indexes")
    await report("PostgreSQL", index, queries, embedded)
    await index.close()
    await database.close()

    if engines():
        database, index = await opened(store, queries, url, **engines(), scan_limit=0, engine_timeout=60)
        began = time.perf_counter()
        async with filled(database, index) as feeds:
            print(f"  the engines took {size / (time.perf_counter() - began):.0f} chunks a second", flush=True)
            await report("engines", index, queries, embedded)
            for feed in feeds.values():
                print(f"  {feed.kind} engine: {bytes_in(feed) / size:.0f} bytes a chunk", flush=True)
        await database.close()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sizes", type=int, nargs="*", default=[10_000, 100_000])
    parser.add_argument("--keep", type=Path, help="as for search_scale.py")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        (folder := arguments.keep or Path(scratch)).mkdir(parents=True, exist_ok=True)
        material = material_in(arguments.data, folder)
        asyncio.run(embedding(Path(scratch), material[0]))
        for size in arguments.sizes:
            with new_postgres() as url:
                asyncio.run(measure(size, folder, url, *material))


if __name__ == "__main__":
    main()
