import pytest

from mishu.workspace import create_demo, open_services
from tests.support.serving import serving
from tests.support.workspaces import Workspace


@pytest.fixture
def serve(plain_workspace, stack):
    """Starts a server on SQLite with these settings."""

    async def start(**settings):
        plain_workspace.configure(**settings)
        services = await stack.enter_async_context(open_services(plain_workspace.path, recover=True))
        return await stack.enter_async_context(serving(services))

    return start


@pytest.fixture
def serve_demo(tmp_path, database_url, stack):
    """Starts the sample company's server, on each database in turn."""

    async def start(**settings):
        create_demo(tmp_path / "demo")
        bases = {"bases": {"hr": {"roles": ["hr"]}}}
        workspace = Workspace(tmp_path / "demo", database={"url": database_url}, knowledge=bases, **settings)
        services = await stack.enter_async_context(open_services(workspace.path, recover=True))
        return await stack.enter_async_context(serving(services))

    return start
