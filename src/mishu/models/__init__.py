"""Chat models and embedders. The libraries behind them load on first use."""

from mishu.models.chat import ChatModel, Completion, Listener, Usage
from mishu.models.counting import tokens_in
from mishu.models.embedder import Embedder, Vectors
from mishu.models.settings import EmbedderSettings, LlmSettings

__all__ = [
    "ChatModel",
    "Completion",
    "Embedder",
    "EmbedderSettings",
    "Listener",
    "LlmSettings",
    "Usage",
    "Vectors",
    "tokens_in",
]
