"""Search quality on the embedded store, on PostgreSQL, and on PostgreSQL with engines, in one run.

usage: scripts/with-postgres [scripts/with-opensearch scripts/with-milvus] python benchmarks/backends.py DATA [SET ...]

DATA holds `retrieval` and `memory`, as for retrieval.py and memory.py. Each set is embedded once, into SQLite, and then
added to PostgreSQL a document at a time. A filtered question may read its relevant documents and a random share of the
others. Fails if PostgreSQL is more than 0.02 behind.
"""

import argparse
import asyncio
import os
import random
import sys
import tempfile
from contextlib import ExitStack
from itertools import groupby
from pathlib import Path
from statistics import mean
from unittest.mock import patch

import memory
import retrieval
from servers import engines, filled, new_postgres, vacuum

import mishu
from mishu.capabilities.knowledge import KnowledgeQuery
from mishu.core import Principal
from mishu.search import Index, Passage, Row, SearchSettings
from mishu.search.writes import Embedding
from mishu.store import open_database, tables
from mishu.workspace import open_services

SHARES = {"": 1, ", 10% allowed": 0.1, ", 1% allowed": 0.01}
BESIDE_THE_INDEX = ("bases", "documents", "document_versions", "document_tags", "sessions", "messages", "facts")
TOLERANCE = 0.02


async def copy(workspace, url):
    source, target = await open_database("sqlite:///.mishu/mishu.db", workspace), await open_database(url, workspace)
    index = Index(target, None, SearchSettings())
    with source.engine.connect() as reader, target.engine.begin() as writer:
        for table in map(tables.metadata.tables.get, BESIDE_THE_INDEX):
            if rows := reader.execute(table.select()).mappings().all():
                writer.execute(table.insert(), [dict(row) for row in rows])
    with source.engine.connect() as reader:
        places = {row.id: row for row in reader.execute(tables.partitions.select())}
        entries = reader.execute(tables.entries.select().order_by(tables.entries.c.id))
        for (partition_id, _), own in groupby(entries, lambda entry: (entry.partition_id, entry.owner)):
            place, rows = places[partition_id], list(map(row_from, own))
            with target.engine.begin() as writer:
                index.add(writer, place.tenant, place.collection, rows, place.readers, place.scanned)
    vacuum(target)
    await source.close()
    await target.close()


def row_from(entry):
    passage = Passage(**{name: getattr(entry, name) for name in Passage.model_fields})
    return Row(passage, entry.terms, entry.length, Embedding(entry.embedder, entry.vector, entry.windows))


async def ranking(services, folder, every):
    names = [row["id"] for row in retrieval.rows(folder / "corpus.jsonl")]
    queries = retrieval.across(folder, retrieval.rows(folder / "queries.jsonl"))[::every]
    figures, draw, reader = {}, random.Random(0), Principal(user_id="reader")
    for label, share in SHARES.items():
        scores = []
        for query in queries if share * len(names) >= 5 else ():
            allowed = {"document": [*query["relevant"], *draw.sample(names, int(share * len(names)))]}
            wanted = KnowledgeQuery(query=query["question"], k=20, rerank=False, filter=allowed if label else None)
            found = await services.knowledge.search(reader, wanted, None)
            if found.problem:
                sys.exit(found.problem)
            scores.append(retrieval.ndcg(list(dict.fromkeys(hit.document for hit in found.results)), query["relevant"]))
        figures |= {f"nDCG@10{label}": mean(scores)} if scores else {}
    return figures


async def measure(source, workspace, every):
    if source.suffix:
        return await memory.measure(source, workspace, rerank=False, every=every)
    async with open_services(workspace) as services:
        await retrieval.load(mishu.Mishu(services), retrieval.rows(source / "corpus.jsonl"))
        async with filled(services.database, services.index):
            return await ranking(services, source, every)


def compare(source, workspace, every):
    workspace.mkdir(parents=True, exist_ok=True)
    columns = {"embedded": asyncio.run(measure(source, workspace, every))}
    with ExitStack() as stack:
        asyncio.run(copy(workspace, url := stack.enter_context(new_postgres())))
        stack.enter_context(patch.dict(os.environ, MISHU_DATABASE_URL=url))
        columns["PostgreSQL"] = asyncio.run(measure(source, workspace, every))
        if engines() and not source.suffix:  # memory is searched in the process, whatever the engines
            os.environ.update({f"MISHU_SEARCH_{name.upper()}": url for name, url in engines().items()})
            columns["engines"] = asyncio.run(measure(source, workspace, every))
    for metric in columns["embedded"]:
        print(
            source.stem, metric, *(f"{name} {own[metric]:.3f}" for name, own in columns.items()), sep="  ", flush=True
        )
    return max(value - columns["PostgreSQL"][metric] for metric, value in columns["embedded"].items())


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("sets", nargs="*")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="ask only every Nth question")
    parser.add_argument("--keep", type=Path, help="keep the workspaces here, so that the next run need not embed")
    arguments = parser.parse_args()
    sources = [file.parent for file in arguments.data.glob("retrieval/*/queries.jsonl")]
    sources = sorted(sources) + sorted(arguments.data.glob("memory/*.jsonl"))
    if not (chosen := [source for source in sources if source.stem in arguments.sets or not arguments.sets]):
        sys.exit(f"{arguments.data} has no such set.")
    with tempfile.TemporaryDirectory() as scratch:
        worst = max(
            compare(source, (arguments.keep or Path(scratch)) / source.stem, arguments.every) for source in chosen
        )
    print(f"PostgreSQL is at most {max(worst, 0):.3f} behind the embedded store.")
    sys.exit(worst > TOLERANCE)


if __name__ == "__main__":
    main()
