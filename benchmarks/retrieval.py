"""Search and quoted answers on public sets, with default settings and no language model.

usage: python benchmarks/retrieval.py DATA [SET ...] [--keep FOLDER] [--rerank N]

DATA holds a folder for each set, with corpus.jsonl (id, title, text) and queries.jsonl (question, relevant, and for
XQuAD also language and answer). A SET may also be a path such as ../filings: a folder of PDFs with questions.jsonl
(question, document, pages).
"""

import argparse
import asyncio
import json
import math
import random
import tempfile
from pathlib import Path
from statistics import mean

import mishu


def rows(file):
    return [json.loads(line) for line in file.read_text(encoding="utf-8").split("\n") if line]


def ndcg(found, relevant):
    gains = sum(1 / math.log2(rank + 2) for rank, name in enumerate(found[:10]) if name in relevant)
    return gains / sum(1 / math.log2(rank + 2) for rank in range(min(len(relevant), 10)))


def across(folder, queries):
    """Those that can be answered; for XQuAD, those asked in the other language."""
    return [query for query in queries if query["relevant"] and not folder.name.endswith(query.get("language", " "))]


async def load(app, corpus):
    admin = app.user("admin", roles=["admin"])
    try:
        present = {document.name for document in await admin.knowledge.documents("set")}
    except mishu.NotFound:
        present = set()
    for row in corpus:
        if row["id"] not in present:
            await admin.knowledge.add_text("set", row["id"], row["text"], title=row.get("title"))


async def ranking(app, queries, rerank=False):
    scores = []
    for query in queries:
        hits = await app.user("reader").knowledge.search(query["question"], k=20, rerank=rerank)
        scores.append(ndcg(list(dict.fromkeys(hit.document for hit in hits)), query["relevant"]))
    return {"nDCG@10": mean(scores)}


async def answering(app, queries):
    """Each question comes from a new person and is routed like any message."""
    cited, held, declined = [], [], []
    for query in queries:
        asker = app.user("asker")
        reply = await asker.chat(query["question"])
        await asker.memory.erase(all=True)
        if query["relevant"]:
            cited.append(bool(set(reply.sources[:3]) & set(query["relevant"])))
            held.append(query["answer"] in reply.answer[:500])
        else:
            declined.append(not reply.sources)
    return {"right source in first 3": mean(cited), "answer in reply": mean(held), "others declined": mean(declined)}


async def reranking(app, queries, size):
    sample = random.Random(0).sample(queries, min(size, len(queries)))
    before, after = [(await ranking(app, sample, rerank))["nDCG@10"] for rerank in (False, True)]
    return {f"nDCG@10 of {len(sample)}": before, "reranked": after}


async def filings(folder, workspace, rerank):
    async with mishu.Mishu.open(workspace) as app:
        for file in sorted(folder.glob("*.pdf")):
            await app.user("admin", roles=["admin"]).knowledge.add_file("set", file)
        documents, pages = [], []
        for query in rows(folder / "questions.jsonl"):
            hits = await app.user("reader").knowledge.search(query["question"], k=10, rerank=bool(rerank))
            documents.append(hits[0].document == query["document"])
            pages.append(any(hit.document == query["document"] and hit.page in query["pages"] for hit in hits))
    return {"right document first": mean(documents), "right page in first 10": mean(pages)}


async def measure(folder, workspace, rerank):
    workspace.mkdir(parents=True, exist_ok=True)
    if (folder / "questions.jsonl").exists():
        return await filings(folder, workspace, rerank)
    queries = rows(folder / "queries.jsonl")
    async with mishu.Mishu.open(workspace) as app:
        await load(app, rows(folder / "corpus.jsonl"))
        answerable = across(folder, queries)
        if rerank:
            return await reranking(app, answerable, rerank)
        if "language" not in queries[0]:
            return await ranking(app, queries)
        own = [query for query in queries if folder.name.endswith(query["language"])]
        return {"nDCG@10 across languages": (await ranking(app, answerable))["nDCG@10"], **await answering(app, own)}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("sets", nargs="*")
    parser.add_argument("--keep", type=Path, help="keep the workspaces here, so that the next run need not index")
    parser.add_argument("--rerank", type=int, metavar="N", help="compare N questions without and with the reranker")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in arguments.sets or sorted(file.parent.name for file in arguments.data.glob("*/queries.jsonl")):
            figures = asyncio.run(
                measure(arguments.data / name, (arguments.keep or Path(scratch)) / Path(name).name, arguments.rerank)
            )
            print(name, *(f"{metric}: {value:.3f}" for metric, value in figures.items()), sep="  ", flush=True)


if __name__ == "__main__":
    main()
