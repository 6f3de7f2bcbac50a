"""Chat models and embedders. The libraries behind them load on first use."""

from mishu.models.accounts import Accounts, Grouping, Quotas, Spending
from mishu.models.chat import ChatModel, Listener
from mishu.models.counting import Tokens
from mishu.models.embedder import Embedder, embedding_once
from mishu.models.objects import read_object
from mishu.models.own import OwnChoice, OwnModel, OwnModels, OwnModelSettings
from mishu.models.reranker import Reranker
from mishu.models.senses import Senses, data_url
from mishu.models.service import Models
from mishu.models.settings import EmbedderSettings, EndpointSettings, LlmSettings, RerankerSettings
from mishu.models.values import Completion, Usage, Vectors

__all__ = [
    "Accounts",
    "ChatModel",
    "Completion",
    "Embedder",
    "EmbedderSettings",
    "EndpointSettings",
    "Grouping",
    "Listener",
    "LlmSettings",
    "Models",
    "OwnChoice",
    "OwnModel",
    "OwnModelSettings",
    "OwnModels",
    "Quotas",
    "Reranker",
    "RerankerSettings",
    "Senses",
    "Spending",
    "Tokens",
    "Usage",
    "Vectors",
    "data_url",
    "embedding_once",
    "read_object",
]
