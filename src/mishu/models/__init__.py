"""Chat models and embedders. The libraries behind them load on first use."""

from mishu.models.chat import ChatModel, Completion, Listener, Usage
from mishu.models.counting import Tokens
from mishu.models.embedder import Embedder, Vectors
from mishu.models.objects import read_object
from mishu.models.reranker import Reranker
from mishu.models.senses import Senses, data_url
from mishu.models.settings import EmbedderSettings, EndpointSettings, LlmSettings, RerankerSettings

__all__ = [
    "ChatModel",
    "Completion",
    "Embedder",
    "EmbedderSettings",
    "EndpointSettings",
    "Listener",
    "LlmSettings",
    "Reranker",
    "RerankerSettings",
    "Senses",
    "Tokens",
    "Usage",
    "Vectors",
    "data_url",
    "read_object",
]
