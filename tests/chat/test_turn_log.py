import asyncio
import threading

import pytest

from mishu.core import RunFailed
from mishu.runtime.packing import ContentUnpacker
from mishu.store import tables
from tests.support.model_server import Says, calls
from tests.support.serving import until

RULE = 'The hotel limit is 450 yuan a night, and a "suite" needs the approval of the head of finance.'
ROWS = "".join(f"| Hotel in city number {n} | {400 + n} yuan |\n" for n in range(120))
DOCUMENTS = {
    "travel.md": f"# Travel\n\n{RULE}",
    "limits.md": f"# Hotel limits\n\n| Hotel | Limit |\n|---|---|\n{ROWS}",
    "faq.csv": f"question,answer\nWho approves a hotel limit?,{'The head of finance approves it in writing. ' * 2}",
}


def editor(app):
    return app.user("root", roles=["admin"]).knowledge


async def logged(database):
    """What the logs themselves hold, without the texts that they refer to."""

    def read(connection):
        rows = connection.execute(tables.contents.select()).all()
        return [
            ContentUnpacker(connection, row.run_id).decompressed(row).decode() if row.packed else row.body
            for row in rows
        ]

    return str(await database.read(read))


async def replayed(user, reply):
    replay = await user.runs.replay(reply.run_id)
    assert replay.verdict == "matches"
    prompts = [prompt for step in replay.steps for prompt in step.prompts]
    return ["\n".join(message["content"] for message in prompt["messages"]) for prompt in prompts]


async def test_a_log_refers_to_passages_and_rules_and_replays_them_after_a_new_version(app, services, llm, tmp_path):
    for name, text in DOCUMENTS.items():
        (tmp_path / name).write_text(text)
        await editor(app).add_file("handbook", tmp_path / name)
    llm.says(calls("knowledge_search", query="who approves a hotel suite"), "I will ask finance.")
    reply = await (ann := app.user("ann")).chat("What is the hotel limit, and who approves it?")
    sent = [prompt.replace("\nNone\n", "\n\n") for prompt in llm.prompts]

    for words in ("needs the approval of the head", "Hotel in city number", "in writing. The head", "never orders"):
        assert words in sent[0] and words not in await logged(services.database)
    assert await replayed(ann, reply) == sent

    for name in DOCUMENTS:
        await editor(app).add_text("handbook", name, "Nobody travels any more.")
    assert await replayed(ann, reply) == sent


async def test_a_deleted_passage_is_in_no_log_that_only_read_it(app, services, llm, workspace):
    await editor(app).add_text("handbook", "travel.md", RULE)
    reply = await (ann := app.user("ann")).chat("What is the hotel limit?")

    await editor(app).delete("handbook", "travel.md")

    assert (await ann.runs.replay(reply.run_id)).verdict == "matches"
    assert set(await workspace.places_holding("head of finance", services.database)).isdisjoint(tables.metadata.tables)


@pytest.mark.parametrize("is_kept", [True, False])
async def test_an_interrupted_turn_goes_on_only_with_the_very_passages_that_it_found(workspace, llm, is_kept):
    def reword(connection):
        """As a newer reader does to a version that is not the latest."""
        connection.execute(tables.document_versions.update().values(passages=[]))
        connection.execute(tables.entries.update().values(text="Reworded."))

    llm.says(Says([gate := threading.Event(), "Unheard."]), "It is 450 yuan a night [1].")
    async with workspace.open() as app:
        await editor(app).add_text("handbook", "travel.md", RULE)
        asking = asyncio.create_task(app.user("ann").chat("What is the hotel limit?"))
        await until(lambda: len(llm.script) == 1)
        await editor(app).add_text("handbook", "travel.md", "The hotel limit is 500 yuan a night.")
        if not is_kept:
            await app._services.database.write(reword)
        [run] = await app.user("ann").runs.all()
        asking.cancel()
    gate.set()

    async with workspace.open() as app:
        if is_kept:
            assert (await app._services.chat.reply(run.id)).citations[0].version == 1
            assert llm.prompts[1] == llm.prompts[0]
        else:
            with pytest.raises(RunFailed, match="no longer"):
                await app._services.chat.reply(run.id)
            assert len(llm.prompts) == 1
