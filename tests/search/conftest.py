from contextlib import ExitStack

import filelock
import pytest

from tests.search.stores import Store, server_url
from tests.support.relay import Relay


@pytest.fixture
def engines(request, lacking, tmp_path_factory):
    """A relay to each engine, by name. A test that restarts them has them to itself."""
    for name in request.param:
        if not server_url(name):
            lacking(f"needs {name}: run scripts/with-postgres scripts/with-{name} scripts/test")
    with ExitStack() as stack:
        if request.param:
            lock = filelock.ReadWriteLock(tmp_path_factory.getbasetemp().parent / "engines.lock", is_singleton=False)
            stack.callback(lock.close)
            stack.enter_context(lock.write_lock() if "restart" in request.fixturenames else lock.read_lock())
        yield {name: stack.enter_context(Relay(server_url(name))) for name in request.param}


@pytest.fixture
async def store(database_url, engines, model, tmp_path):
    yield (store := Store(database_url, tmp_path, engines, model))
    await store.close()
