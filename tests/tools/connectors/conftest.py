import pytest

from mishu.core import Principal
from mishu.tools import ToolContext
from mishu.tools.connectors import ConnectorSettings, open_connector


@pytest.fixture
def connect(tmp_path, stack):
    def connect(**settings):
        source = open_connector("office", ConnectorSettings(**settings), tmp_path)
        stack.push_async_callback(source.close)
        return source

    return connect


@pytest.fixture
def call():
    """Checks the arguments first, as an agent does."""
    context = ToolContext(Principal(user_id="张 三", roles=("hr", "a,b")), "run_1", "key-1")

    async def call(source, name, /, **arguments):
        tool = {tool.name: tool for tool in await source.tools()}[f"office_{name}"]
        return await tool.call(context, tool.checked(arguments))

    return call
