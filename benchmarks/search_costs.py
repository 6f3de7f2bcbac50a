"""What a chunk costs to keep and search, in PostgreSQL and in the engines, beside the embedded store.

usage: scripts/with-postgres [scripts/with-opensearch scripts/with-milvus] python benchmarks/search_costs.py DATA

DATA, the chunks and the queries are as for search_scale.py. Recall is of the first 10, against the embedded store's
with ten times the usual candidates, also when vectors alone or keywords alone rank.
With `--partitions`, the chunks are shared out as large documents would
be, and roles filter too. With `--cpu`, times are CPU time in Mishu and PostgreSQL, which suits a busy machine.
An engine's bytes are its own count for OpenSearch, and for Milvus the files of the server that with-milvus started.
"""

import argparse
import asyncio
import os
import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import mean

import httpx
from search_scale import DOCUMENTS, SCOPES, build, chunks, material_in, opened, scope_of, timed
from servers import cpu_clock, engines, filled, new_postgres, vacuum

from mishu.store import batches, tables

TABLES = ("entries", *tables.postgres_metadata.tables)
WRITTEN, PER_DOCUMENT = 1000, 20
BY_TAG = {**SCOPES, "3 documents": scope_of(tags=[list(DOCUMENTS)])}
BY_ROLE = {"10% by role": scope_of(roles=("10%",)), "1 partition by role": scope_of(roles=("only 1",))}


def recall_of(found, wanted):
    return mean(len(a & b) / len(b) for a, b in zip(found, wanted, strict=True) if b)


async def side_by_side(store, url, queries, scopes, by_cpu, with_vectors=True, **settings):
    """For each filter: the embedded store's time and the other's, and then the other's recall and the embedded store's.

    The two take turns, a filter at a time, so that a change in the machine's load meets both.
    """
    known, weight = queries if with_vectors else None, {"vector_weight": settings.pop("vector_weight", 0.5)}
    both = [await opened(store, known, **weight), await opened(store, known, url, **weight, **settings)]
    clocks, figures = [cpu_clock(database) if by_cpu else time.perf_counter for database, _ in both], {}
    for name, scope in scopes.items():
        (embedded, its_own), (taken, found) = [
            await timed(index, queries, {name: scope}, clock) for (_, index), clock in zip(both, clocks, strict=True)
        ]
        index, usual = both[0][1], both[0][1].settings
        index.settings = usual.model_copy(update={"candidates": 10 * usual.candidates})
        _, wanted = await timed(index, queries, {name: scope})
        index.settings = usual
        recalls = [recall_of(one[name], wanted[name]) for one in (found, its_own)]
        figures[name] = embedded[name] * 1000, taken[name] * 1000, *recalls
    for database, index in both:
        await index.close()
        await database.close()
    return figures


async def compare(name, store, url, queries, scopes, by_cpu, **settings):
    run = partial(side_by_side, store, url, queries, scopes, by_cpu, **settings)
    keywords, vectors, hybrid = await run(with_vectors=False), await run(vector_weight=1), await run()
    for allowed, (embedded, taken, recall, its_own) in hybrid.items():
        print(
            f"  {name}, {allowed} allowed: {taken:.1f} ms, {taken / embedded:.1f} times the embedded store's "
            f"{embedded:.1f} ms, recall {recall:.3f} against {its_own:.3f}; by vectors alone "
            f"{vectors[allowed][2]:.3f}; by keywords alone "
            f"{keywords[allowed][2]:.3f}, in {keywords[allowed][1]:.1f} ms against {keywords[allowed][0]:.1f}",
            flush=True,
        )


async def writing(when, database, index, texts, vectors, clock):
    """Small documents, each in a transaction, into the first partition. They are then removed."""
    documents = dict(enumerate(batches(chunks(WRITTEN, texts[::-1], vectors[::-1]), PER_DOCUMENT)))
    place, began = {"tenant": "default", "collection": "set", "readers": ["only 0", *SCOPES]}, clock()
    for number, rows in documents.items():
        await database.write(partial(index.add, rows=[row.owned_by(f"new {number}") for row in rows], **place))
    added = clock()
    for number in documents:
        await database.write(partial(index.remove, owners=[f"new {number}"]))
    adding, removing = (1000 * taken / WRITTEN for taken in (added - began, clock() - added))
    print(f"  {when}, a chunk takes {adding:.1f} ms to add and {removing:.1f} ms to remove", flush=True)


def bytes_in(feed):
    if feed.kind == "keywords":
        for step in ("_flush", "_forcemerge?max_num_segments=1", "_refresh", "_flush"):
            httpx.post(f"{feed.place}/{feed.name}/{step}", timeout=600).raise_for_status()
        return httpx.get(f"{feed.place}/{feed.name}/_stats/store").json()["_all"]["primaries"]["store"]["size_in_bytes"]
    [folder] = Path(os.environ["MISHU_TEST_MILVUS_RESTART"]).parent.rglob(feed.name)
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())


async def load(store, url, size, partitions, by_cpu, texts, vectors, queries):
    began = time.perf_counter()
    await build(store, size, texts, vectors, queries, url, partitions)
    print(f"  PostgreSQL took {size / (time.perf_counter() - began):.0f} chunks a second", flush=True)
    database, index = await opened(store, queries, url)
    clock = cpu_clock(database) if by_cpu else time.perf_counter
    await writing("without HNSW", database, index, texts, vectors, clock)
    vacuum(database)
    began = time.perf_counter()
    while await index.work():
        pass
    print(f"  its HNSW indexes took {time.perf_counter() - began:.0f} s", flush=True)
    with database.engine.connect() as connection:
        for table in TABLES:
            rows, indexes = connection.exec_driver_sql(
                f"SELECT pg_table_size('{table}'), pg_indexes_size('{table}')"
            ).one()
            print(f"  {table}: {rows / size:.0f} bytes a chunk, and {indexes / size:.0f} of indexes")
    await writing("with HNSW", database, index, texts, vectors, clock)
    await index.close()
    await database.close()


async def measure(size, partitions, by_cpu, folder, url, texts, vectors, queries):
    print(f"{size:,} chunks, of {mean(len(text.encode()) for text in texts) * 5:.0f} bytes of text each", flush=True)
    if not (store := folder / (str(size) if partitions == 1 else f"{size}-{partitions}")).exists():
        await build(store, size, texts, vectors, queries, partitions=partitions)
    await load(store, url, size, partitions, by_cpu, texts, vectors, queries)
    await compare("PostgreSQL", store, url, queries, BY_TAG | (BY_ROLE if partitions > 1 else {}), by_cpu)

    if engines():
        settings = {**engines(), "scan_limit": 0, "engine_timeout": 60}
        database, index = await opened(store, queries, url, **settings)
        began = time.perf_counter()
        async with filled(database, index) as feeds:
            print(f"  the engines took {size / (time.perf_counter() - began):.0f} chunks a second", flush=True)
            await compare("engines", store, url, queries, SCOPES, by_cpu=False, **settings)
            for feed in feeds.values():
                print(f"  {feed.kind} engine: {bytes_in(feed) / size:.0f} bytes a chunk", flush=True)
        await database.close()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sizes", type=int, nargs="*", default=[10_000, 100_000])
    parser.add_argument("--partitions", type=int, default=1)
    parser.add_argument("--cpu", action="store_true")
    parser.add_argument("--keep", type=Path, help="as for search_scale.py")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        (folder := arguments.keep or Path(scratch)).mkdir(parents=True, exist_ok=True)
        material = material_in(arguments.data, folder)
        for size in arguments.sizes:
            with new_postgres() as url:
                asyncio.run(measure(size, arguments.partitions, arguments.cpu, folder, url, *material))


if __name__ == "__main__":
    main()
