import pytest

from mishu.i18n import Translations
from mishu.models import ChatModel, LlmSettings
from tests.support.vendors import VendorServer


@pytest.fixture
def connect(model, stack):
    def connect(**settings):
        chat = ChatModel(LlmSettings(**{**model.settings, **settings}), Translations())
        stack.push_async_callback(chat.close)
        return chat

    return connect


@pytest.fixture
def meet(connect, stack):
    """Gives a model at a vendor's stand-in, and the requests that it gets."""

    def meet(vendor, **settings):
        server = stack.enter_context(VendorServer(vendor))
        return connect(base_url=server.url, **settings), server.requests

    return meet


class Screen:
    shown = ""

    async def text(self, delta):
        self.shown += delta

    async def restart(self):
        self.shown = ""
