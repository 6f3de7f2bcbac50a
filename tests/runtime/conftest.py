import pytest

from mishu.core import Principal
from mishu.runtime import Flow, Runtime
from mishu.store import open_database

ANN = Principal(user_id="ann")


async def value(result):
    return result


@pytest.fixture
def worker(database_url, tmp_path, stack):
    """Starts a runtime with a connection of its own, as another process would have."""

    async def start(body, effects=None, child=None, **options):
        database = await open_database(database_url, tmp_path)
        stack.push_async_callback(database.close)
        runtime = Runtime(database, lambda name: value(effects[name]), **options)
        stack.push_async_callback(runtime.close)
        runtime.register(Flow("flow", "1", body))
        if child:
            runtime.register(Flow("child", "1", child))
        return runtime

    return start
