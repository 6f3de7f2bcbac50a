"""The SQL guard and the configured language model on Spider.

usage: python benchmarks/spider.py DATA guard
       python benchmarks/spider.py DATA fanout
       python benchmarks/spider.py DATA sources [--budget TOKENS]
       python benchmarks/spider.py DATA model [--every N]

DATA holds NAME.sqlite files and questions.jsonl (db, question, question_zh, sql).

guard: every table gets a row rule. Each gold query must pass, and give what a copy with only the allowed rows gives.
fanout: how many gold queries would be refused if a model wrote them, because a join repeats rows in a figure.
sources: with every database present and too small a budget for all, how often the right one is shown to the model.
model: execution accuracy of the model in MISHU_LLM_*, over dictionaries that `mishu datasource add` drafts, unmasked.
"""

import argparse
import asyncio
import json
import os
import re
import shutil
import statistics
import tempfile
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

import pysqlite3
import yaml

import mishu
from mishu.capabilities.data import add_datasource
from mishu.core import Principal
from mishu.models import embedding_once
from mishu.text import estimate_tokens
from mishu.tools import ToolContext
from mishu.workspace import open_services

RULE = "rowid % 3 <> 0"


def rows_of(file, sql):
    with closing(pysqlite3.connect(f"file:{file}?mode=ro", uri=True)) as connection:
        connection.text_factory = lambda data: data.decode(errors="replace")
        return connection.execute(sql).fetchall()


def same(ours, gold, sql, any_column_order=False):
    """In order only if the gold query has one."""
    tables = [[tuple(round(v, 6) if isinstance(v, float) else v for v in row) for row in rows] for rows in (ours, gold)]
    if any_column_order:
        tables = [[tuple(sorted(row, key=str)) for row in rows] for rows in tables]
    return (
        tables[0] == tables[1]
        if re.search("order by", sql, re.IGNORECASE)
        else Counter(tables[0]) == Counter(tables[1])
    )


async def guard(file, questions, workspace, counts):
    tables = [name for (name,) in rows_of(file, "SELECT name FROM sqlite_master WHERE type = 'table'")]
    tables = [name for name in tables if not name.startswith("sqlite_")]
    with closing(pysqlite3.connect(copy := shutil.copyfile(file, workspace / "copy.db"))) as connection, connection:
        for name in tables:
            connection.execute(f'DELETE FROM "{name}" WHERE NOT ({RULE})')
    (workspace / "datasources").mkdir()
    said = {"url": f"sqlite:///{file}", "max_rows": 100_000, "tables": {name: {"rows": {"*": RULE}} for name in tables}}
    (workspace / "datasources/db.yaml").write_text(yaml.safe_dump(said))
    async with mishu.Mishu.open(workspace) as app:
        for sql in (question["sql"] for question in questions):
            try:
                ours, gold = (await app.user("reader").sql("db", sql)).rows, rows_of(copy, sql)
                outcome = (
                    "same rows"
                    if same(ours, gold, sql)
                    else "same rows in another order"
                    if same(ours, gold, "")
                    else "other rows"
                )
                if outcome == "other rows" and (whole := re.sub(r"(?i) limit \d+\W*$", "", sql)) != sql:
                    ours, gold = (await app.user("reader").sql("db", whole)).rows, rows_of(copy, whole)
                    outcome = "a tie under LIMIT" if same(ours, gold, "") else outcome
            except mishu.InvalidInput as error:
                outcome = f"refused: {error}"
            counts[outcome] += 1
            if outcome != "same rows":
                print(f"{outcome}: {sql}")


async def fanout(file, questions, workspace, counts):
    await unmasked(file, workspace)
    async with open_services(workspace) as services:
        tool = await services.toolbox.get("data_sql")
        for question in questions:
            is_at_risk = re.search(r"(?is)(?=.*\bjoin\b).*(count|sum|avg) *\(", question["sql"])
            counts["with a join and a sum, mean or count"] += bool(is_at_risk)
            try:
                await tool.call(
                    ToolContext(Principal(user_id="asker"), "", ""), {"source": "db", "sql": question["sql"]}
                )
                counts["answered"] += 1
            except mishu.InvalidInput as error:
                counts["refused"] += 1
                print(f"{question['question']}\n  {question['sql']}\n  {str(error).partition(' Aggregate')[0]}")


async def unmasked(file, workspace):
    written, drafted, _ = await add_datasource(workspace, str(file), "db")
    for column in (column for table in drafted["tables"].values() for column in table.get("columns", {}).values()):
        column.pop("mask", None)
    tables = {name: {**table, "record": []} for name, table in drafted["tables"].items()}
    said = {
        "url": f"sqlite:///{file}",
        "model_sql": True,
        "max_rows": 100_000,
        "tables": tables,
        "joins": drafted["joins"],
    }
    written.write_text(yaml.safe_dump(said, allow_unicode=True), encoding="utf-8")


async def model(file, questions, workspace, counts):
    await unmasked(file, workspace)
    async with mishu.Mishu.open(workspace) as app:
        for question in questions:
            for language, text in (("English", question["question"]), ("Chinese", question["question_zh"])):
                if text:
                    reply = await app.user("asker").chat(text, business_type="data_query")
                    await app.user("asker").memory.erase(all=True)
                    gold = rows_of(file, question["sql"])
                    counts[f"{language}, asked"] += 1
                    counts[f"{language}, right"] += bool(
                        reply.table and same(reply.table.rows, gold, question["sql"], True)
                    )
                    counts[f"{language}, model unavailable"] += reply.degraded


async def sources(folder, questions, workspace, counts, budget):
    for file in sorted(folder.glob("*.sqlite")):
        await add_datasource(workspace, str(file), file.stem)
    async with open_services(workspace) as services:
        asker, seconds = Principal(user_id="asker", roles=("admin",)), []
        for question in questions:
            for language, text in (("English", question["question"]), ("Chinese", question["question_zh"])):
                if text:
                    with embedding_once():  # as in a turn, which embeds the question for its searches anyway
                        overview = await services.data_service.overview(asker, text, budget, estimate_tokens)
                        began = time.perf_counter()
                        await services.data_service.overview(asker, text, budget, estimate_tokens)
                        seconds.append(time.perf_counter() - began)
                    shown = re.findall(r"(?m)^source (\w+)", overview.relevant or overview.stable)
                    counts[f"{language}, asked"] += 1
                    counts[f"{language}, right"] += question["db"] in shown
                    counts[f"{language}, shown first"] += [question["db"]] == shown[:1]
        print(f"A warm overview takes {statistics.median(seconds) * 1000:.2f} ms at the median.")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("what", choices=["guard", "fanout", "sources", "model"])
    parser.add_argument("--budget", type=int, default=1800, help="tokens for the overview")
    parser.add_argument("--every", type=int, default=1, help="take every Nth question")
    arguments = parser.parse_args()
    if arguments.what == "model" and not os.environ.get("MISHU_LLM_MODEL"):
        parser.error("set MISHU_LLM_BASE_URL, MISHU_LLM_MODEL and MISHU_LLM_API_KEY")
    lines = (arguments.data / "questions.jsonl").read_text(encoding="utf-8").splitlines()
    questions, counts = [json.loads(line) for line in lines][:: arguments.every], Counter()
    if arguments.what == "sources":
        with tempfile.TemporaryDirectory() as scratch:
            Path(scratch, "mishu.yaml").write_text("memory: {extract: false}")
            asyncio.run(sources(arguments.data, questions, Path(scratch), counts, arguments.budget))
    for name in sorted({question["db"] for question in questions if arguments.what != "sources"}):
        with tempfile.TemporaryDirectory() as scratch:
            Path(scratch, "mishu.yaml").write_text("embedder: {provider: none}\nmemory: {extract: false}")
            file, own = (arguments.data / f"{name}.sqlite").absolute(), [one for one in questions if one["db"] == name]
            measure = {"guard": guard, "fanout": fanout, "model": model}[arguments.what]
            asyncio.run(measure(file, own, Path(scratch), counts))
    print(f"{len(questions)} questions" + f", model {os.environ.get('MISHU_LLM_MODEL')}" * (arguments.what == "model"))
    for outcome, count in sorted(counts.items()):
        asked = counts.get(outcome.replace("right", "asked")) if outcome.endswith("right") else None
        print(f"  {outcome}: {count}" + (f" ({count / asked:.3f})" if asked else ""))


if __name__ == "__main__":
    main()
