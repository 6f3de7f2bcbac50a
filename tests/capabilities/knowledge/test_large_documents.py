"""Large documents and imports are written in short transactions, and still change at one stroke."""

import asyncio

import pytest
import sqlalchemy as sa

from mishu import Forbidden
from mishu.capabilities.knowledge import NewDocument, governance, ingestion, publishing
from mishu.core import Principal
from mishu.search import staging, writes
from mishu.store.tables import entries
from tests.capabilities.knowledge.test_knowledge import found

ROOT = Principal(user_id="root", roles=["admin"])
MOST = 30


def manual(price, sections=2 * MOST):
    return "".join(f"# Part {n}\n\nWidget w{n}x costs {price} yuan.\n\n" for n in range(sections))


@pytest.fixture(autouse=True)
def written(monkeypatch):
    """How many entries each transaction wrote, under limits that a test can pass quickly."""
    for module in (publishing, ingestion, governance):
        monkeypatch.setattr(module, "MOST_AT_ONCE", MOST)
    monkeypatch.setattr(staging, "_BATCH", 10)
    sizes, add_to = [], writes.add_to
    monkeypatch.setattr(writes, "add_to", lambda *arguments: (sizes.append(len(arguments[3])), add_to(*arguments)))
    return sizes


@pytest.fixture
def held(monkeypatch):
    """Stops once a version's passages have been written ahead, until `go` is set."""
    stage = staging.Staging.stage

    async def held(*arguments):
        staged = await stage(*arguments)
        held.reached.set()
        await held.go.wait()
        return staged

    async def start(work):
        held.reached, held.go = asyncio.Event(), asyncio.Event()
        monkeypatch.setattr(staging.Staging, "stage", held)
        task = asyncio.create_task(work)
        await held.reached.wait()
        return task

    held.start = start
    return held


def count_entries(services):
    return services.database.read(lambda connection: connection.scalar(sa.select(sa.func.count()).select_from(entries)))


async def test_the_old_version_alone_answers_until_the_new_one_is_whole(app, admin, services, held, written):
    ann = app.user("ann")
    await admin.add_text("hr", "a", manual(400))
    adding = await held.start(admin.add_text("hr", "a", manual(550)))
    hits = await ann.knowledge.search("w7x costs", k=50)
    assert hits and "550" not in "".join(hit.model_dump_json(include={"text", "context"}) for hit in hits)
    held.go.set()
    assert (await adding).active_version == 2
    assert "550" in (await found(ann, "w59x"))[0]
    assert (await count_entries(services), max(written)) == (2 * MOST, 10)


async def test_its_readers_change_and_it_is_rolled_back_with_no_long_write(app, admin, services, written):
    ann, hana = app.user("ann"), app.user("hana", roles=["hr"])
    await admin.add_text("hr", "a", manual(400))
    await admin.add_text("hr", "a", manual(550))
    await admin.activate("hr", "a", 1)
    await admin.amend("hr", "a", roles=["hr"])
    assert (await found(ann, "w7x"), "400" in (await found(hana, "w7x"))[0]) == ([], True)
    assert (await count_entries(services), max(written)) == (2 * MOST, 10)
    await admin.amend("hr", "a", enabled=False)
    assert (await found(hana, "w7x"), await count_entries(services)) == ([], 0)


@pytest.mark.parametrize("change", [{"roles": ["admin"]}, {"metadata": {"year": 2026}}, {"pinned": True}])
async def test_a_change_made_while_it_is_written_is_kept(app, admin, services, held, change):
    await admin.add_text("hr", "a", manual(400))
    adding = await held.start(admin.add_text("hr", "a", manual(550)))
    await admin.amend("hr", "a", **change)
    held.go.set()
    assert (await adding).model_dump(include=set(change)) == change
    hits = await admin.search("w59x", kb="hr", filter=change.get("metadata", {}))
    assert "550" in hits[0].text
    assert bool(await found(app.user("ann"), "w59x")) == ("roles" not in change)
    assert await count_entries(services) == 2 * MOST


async def test_what_was_written_ahead_goes_if_it_is_never_published(admin, services, held):
    adding = await held.start(admin.add_text("hr", "a", manual(400)))
    await services.index.staging.sweep()
    assert await count_entries(services) == 2 * MOST
    services.index.staging._in_use.clear()  # as if its process had died
    adding.cancel()
    await services.knowledge.ingestion.resume()
    assert await count_entries(services) == 0


async def test_many_documents_are_accepted_together_and_published_a_few_at_a_time(app, admin, services, monkeypatch):
    batch = [NewDocument(name=f"d{n}", text=f"Gadget g{n}x is blue.") for n in range(40)]
    await admin.add_text("hr", "secret", "Bonus.", users=["hana"])
    editor, commits = Principal(user_id="ed", roles=["editor"]), []
    with pytest.raises(Forbidden):
        await services.knowledge.ingestion.add(editor, "hr", [*batch, NewDocument(name="secret", text="Mine.")])
    assert len(await admin.documents("hr")) == 1

    finish = ingestion.Ingestion._finish_group
    monkeypatch.setattr(ingestion.Ingestion, "_finish_group", lambda it, some: commits.append(some) or finish(it, some))
    added = await services.knowledge.ingestion.add(ROOT, "hr", [*batch, NewDocument(name="d0", text="It is red.")])
    assert {document.status for document in added} == {"ready"}
    assert len(commits) > 3
    assert (await found(app.user("ann"), "g39x"), await found(app.user("ann"), "g0x")) == (["Gadget g39x is blue."], [])
