"""Whole turns with the model in MISHU_LLM_*, on company filings and on Spider.

usage: python benchmarks/capable.py filings DATA --out FILE [--keep FOLDER]
       python benchmarks/capable.py spider DATA --out FILE [--count 60] [--seed 0]

All questions are asked at once, each by a user of its own, with memory extraction off. FILE gets a JSON line for each.

filings: DATA holds PDFs and questions.jsonl (question, answer, document, pages). All go into one base, which --keep
saves for the next run. Whether a reply agrees with the gold answer is left to a reader of FILE.

spider: DATA holds NAME.sqlite files and questions.jsonl (db, question, question_zh, sql). Every database is drafted as
`mishu datasource add` does, masks included, and opened to everyone. Half of the sample is asked in Chinese. The reply's
first table must have the gold query's rows, in order only if that has ORDER BY, with columns in any order. "right"
allows extra columns, and "strictly right" does not.
"""

import argparse
import asyncio
import json
import os
import random
import tempfile
from itertools import permutations
from pathlib import Path
from statistics import mean

import yaml
from retrieval import rows
from spider import rows_of, same

from mishu.capabilities.data import add_datasource
from mishu.core import MishuError, Principal
from mishu.sdk import Mishu
from mishu.workspace import open_services


async def ask(services, number, question):
    """Gives the reply, or None, and what to record of it."""
    principal = Principal(user_id=f"asker-{number}")
    user = Mishu(services).user(principal.user_id)

    async def calls():
        spent = await services.usage_ledger.report(principal, "feature", None, None)
        return sum(one.calls for one in spent if one.key != "memory")

    await user.memory.erase(all=True)  # a kept workspace remembers the last run
    before = await calls()
    try:
        reply = await user.chat(question)
        said = {"reply": reply.answer, "degraded": reply.degraded, "steps": [step.tool for step in reply.steps]}
        said["notices"] = [notice.type for notice in reply.notices]
    except MishuError as error:
        reply, said = None, {"error": str(error)}
    return reply, {"number": number, "question": question, **said, "model_calls": await calls() - before}


async def filings(arguments, workspace):
    async def one(number, question):
        reply, record = await ask(services, number, question["question"])
        cited = [one.model_dump(include={"n", "document", "page", "quote"}) for one in reply.citations] if reply else []
        gold = {"gold": question["answer"], "gold_document": question["document"], "gold_pages": question["pages"]}
        return record | gold | {"citations": cited}

    async with open_services(workspace) as services:
        admin = Principal(user_id="local", roles=["admin"])
        for file in sorted(arguments.data.glob("*.pdf")):  # one that is there already is not read again
            await services.knowledge.folders.add_file(admin, "filings", file.name, file, None)
        await services.index.embed_now(None)
        questions = rows(arguments.data / "questions.jsonl")
        records = await asyncio.gather(*(one(*numbered) for numbered in enumerate(questions, 1)))
    citing = [any(cited["document"] == one["gold_document"] for cited in one["citations"]) for one in records]
    print(f"cite the right filing: {share(citing)}")
    return records


def sample(questions, count, seed):
    """Spider words most queries twice, so each is taken once."""
    draw = random.Random(seed)
    pool = list({(one["db"], one["sql"]): one for one in draw.sample(questions, len(questions))}.values())
    chinese = draw.sample([one for one in pool if one["question_zh"]], count // 2)
    english = draw.sample([one for one in pool if one not in chinese], count - len(chinese))
    return [(one, "en", one["question"]) for one in english] + [(one, "zh", one["question_zh"]) for one in chinese]


def has_rows(table, gold, sql):
    """Whether some of the table's columns give the gold rows."""
    if not gold or len(table.rows) != len(gold):
        return len(table.rows) == len(gold)
    choices = permutations(range(len(table.columns)), len(gold[0]))
    return any(same([[row[at] for at in chosen] for row in table.rows], gold, sql) for chosen in choices)


async def spider(arguments, workspace):
    async def one(number, question, language, text):
        reply, record = await ask(services, number, text)
        gold, table = rows_of(arguments.data / f"{question['db']}.sqlite", question["sql"]), reply and reply.table
        right = bool(table and has_rows(table, gold, question["sql"]))
        return record | {
            "language": language,
            "db": question["db"],
            "gold_sql": question["sql"],
            "gold_rows": gold[:20],
            "sql": reply and reply.sql,
            "rows": table and table.rows[:20],
            "tables": reply and len(reply.results),
            "right": right,
            "strictly_right": right and (not gold or len(table.columns) == len(gold[0])),
        }

    for database in sorted(arguments.data.glob("*.sqlite")):
        file, _, _ = await add_datasource(workspace, str(database), None)
        opened = yaml.safe_load(file.read_text(encoding="utf-8")) | {"roles": "*", "model_sql": True}
        file.write_text(yaml.safe_dump(opened, allow_unicode=True, sort_keys=False), encoding="utf-8")
    chosen = sample(rows(arguments.data / "questions.jsonl"), arguments.count, arguments.seed)
    async with open_services(workspace) as services:
        records = await asyncio.gather(*(one(number, *asked) for number, asked in enumerate(chosen, 1)))
    for languages in (("en", "zh"), ("en",), ("zh",)):
        own = [record for record in records if record["language"] in languages]
        right, strictly = (share([record[key] for record in own]) for key in ("right", "strictly_right"))
        print(f"{'+'.join(languages)}: right {right}, strictly right {strictly}")
    return records


def share(marks):
    return f"{sum(marks)} of {len(marks)} ({sum(marks) / max(len(marks), 1):.1%})"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["filings", "spider"])
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--keep", type=Path, help="the filings' workspace, so that the next run need not index")
    parser.add_argument("--count", type=int, default=60, help="of Spider's questions")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    if not os.environ.get("MISHU_LLM_MODEL"):
        parser.error("set MISHU_LLM_BASE_URL, MISHU_LLM_MODEL and MISHU_LLM_API_KEY")
    if arguments.keep and arguments.what != "filings":
        parser.error("--keep goes with filings")
    os.environ["MISHU_MEMORY_EXTRACT"] = "false"
    with tempfile.TemporaryDirectory() as scratch, arguments.out.open("w", encoding="utf-8") as out:
        (workspace := arguments.keep or Path(scratch)).mkdir(parents=True, exist_ok=True)
        records = asyncio.run({"filings": filings, "spider": spider}[arguments.what](arguments, workspace))
        out.writelines(json.dumps(record, ensure_ascii=False) + "\n" for record in records)
    print(f"failed or degraded: {share([one.get('degraded', True) for one in records])}")
    print(f"model calls per turn: {mean(one['model_calls'] for one in records):.2f}, {os.environ['MISHU_LLM_MODEL']}")


if __name__ == "__main__":
    main()
