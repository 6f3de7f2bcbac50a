"""`mishu reindex` as a real process, beside a live workspace."""

import asyncio
import sys

import pytest

from mishu.capabilities.knowledge import KnowledgeQuery
from mishu.core import Conflict, Principal
from mishu.sdk import Mishu
from mishu.store import tables
from mishu.workspace import open_services
from tests.search.stores import PATIENCE, on
from tests.support.model_server import ModelServer
from tests.support.relay import Relay
from tests.support.serving import until

DOCUMENTS = 50


async def finds_by_meaning(services):
    """The misspelt word is no keyword of any document."""
    found = await services.knowledge.search(Principal(user_id="ann"), KnowledgeQuery(query="reimbursment", k=1), None)
    recalled = await Mishu(services).user("ann").memory.search("peanutallergy", k=1)
    return found.problem is None and [hit.text for hit in (*found.results, *recalled)] == [
        "reimbursement",
        "peanut allergy",
    ]


@on("postgres", "both-on-sqlite")
async def test_a_killed_reindex_goes_on_where_it_stopped_while_searches_go_on(
    store, workspace, model, processes, stack
):
    def reindex(*arguments):
        return asyncio.to_thread(processes.run, "reindex", *arguments, "-w", workspace.path, **changed)

    model.width, other = 128, stack.enter_context(ModelServer())
    other.width, relay = 256, stack.enter_context(Relay(other.url))
    changed = {"MISHU_EMBEDDER_MODEL": "b", "MISHU_EMBEDDER_BASE_URL": f"{relay.url}/v1"}
    workspace.configure(embedder=model.embedder("a"), search=store.settings)
    async with open_services(workspace.path) as live:
        admin = Mishu(live).user("admin", roles=["admin"])
        for number, text in enumerate(["reimbursement", *(f"Notice {n}" for n in range(DOCUMENTS - 1))]):
            await admin.knowledge.add_text("kb", str(number), text)
        said = [{"role": "user", "content": text} for text in ("peanut allergy", "the weather is fine")]
        await Mishu(live).user("ann").memory.add("s", said)
        assert await finds_by_meaning(live)

        relay.hangs = lambda sent: sent.count(b"POST ") > 5  # its width, and one batch
        process, log = processes.start(sys.executable, "-m", "mishu", "reindex", "-w", workspace.path, **changed)
        await until(lambda: relay.hangs(relay.sent) or process.poll() is not None, PATIENCE)
        assert "Keywords: " in log.read_text() and "Vectors: 0 of" in log.read_text()
        with pytest.raises(Conflict, match="Another `mishu reindex` is running"):
            await live.index.rebuild().run(print)
        process.kill()
        process.wait()
        kept = await live.database.read(lambda connection: connection.execute(tables.spare_vectors.select()).all())
        total = len(await live.database.read(lambda connection: connection.execute(tables.entries.select()).all()))
        assert 0 < len(kept) < total

        relay.mend()
        resuming = asyncio.create_task(reindex())
        while not resuming.done():
            assert await finds_by_meaning(live)
            await asyncio.wait([resuming], timeout=0.05)
        done, left = resuming.result(), total - len(kept)
        assert done.returncode == 0 and "--prune" in done.stdout
        assert done.stderr.startswith(f"Keywords: {total} of {total}") and f"Vectors: {left} of {left}" in done.stderr

    workspace.configure(embedder=other.embedder("b"))
    async with open_services(workspace.path) as restarted:
        assert await finds_by_meaning(restarted)
        assert (await reindex("--prune")).returncode == 0
        assert await restarted.index.rebuild().unused() == []
        assert await finds_by_meaning(restarted)
