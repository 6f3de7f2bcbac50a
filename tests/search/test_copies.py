import asyncio
import shutil

import pytest

from mishu.sdk import Mishu
from mishu.search import feeds
from mishu.workspace import open_services
from mishu.workspace.storage import take_over
from tests.search.stores import PATIENCE, exists, ids_in, server_url
from tests.support.serving import until


async def fed(services):
    async def feed():
        if not await services.index.work():
            return next((one for one in await services.database.read(feeds.every) if one.place and one.ready), None)

    await services.embedder.identity()
    return await until(feed, PATIENCE)


@pytest.mark.parametrize("engines", [["milvus"], ["opensearch"]], indirect=True, ids=str)
async def test_a_copy_fills_an_index_of_its_own_and_drops_the_first_when_it_takes_over(
    plain_workspace, engines, model, tmp_path
):
    plain_workspace.configure(embedder=model.embedder(), search={f"{name}_url": server_url(name) for name in engines})
    async with open_services(plain_workspace.path) as services:
        for name in ("a", "b"):
            await Mishu(services).user("ann", roles=["admin"]).knowledge.add_text("hr", name, f"About {name}.")
        live = await fed(services)
    async with open_services(shutil.copytree(plain_workspace.path, tmp_path / "trial")) as services:
        await Mishu(services).user("ann", roles=["admin"]).knowledge.delete("hr", "a")
        own = await fed(services)
        assert [await asyncio.to_thread(ids_in, feed) for feed in (live, own)] == [{1, 2}, {2}]
        assert await take_over(services.settings, services.database, services.files) == []
        assert [await asyncio.to_thread(exists, feed) for feed in (live, own)] == [False, True]
