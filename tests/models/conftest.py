import pytest

from mishu.models import ChatModel, LlmSettings
from mishu.wording import Wording


@pytest.fixture
def connect(model, stack):
    def connect(**settings):
        chat = ChatModel(LlmSettings(**{**model.settings, **settings}), Wording())
        stack.push_async_callback(chat.close)
        return chat

    return connect
