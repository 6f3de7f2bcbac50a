"""Chat models and embedders. The libraries behind them load on first use."""

from mishu.models.calibration import Calibration
from mishu.models.chat import ChatModel, Listener
from mishu.models.embedder import Embedder, embedding_once
from mishu.models.multimodal import Multimodal, data_url
from mishu.models.own_models import OwnChoice, OwnModel, OwnModels, OwnModelSettings
from mishu.models.reranker import Reranker
from mishu.models.service import Models
from mishu.models.settings import EmbedderSettings, EndpointSettings, LlmSettings, RerankerSettings
from mishu.models.tokens import Tokens
from mishu.models.types import Completion, Usage, Vectors, read_object
from mishu.models.usage import Grouping, Quotas, Spending, UsageLedger

__all__ = [
    "Calibration",
    "ChatModel",
    "Completion",
    "Embedder",
    "EmbedderSettings",
    "EndpointSettings",
    "Grouping",
    "Listener",
    "LlmSettings",
    "Models",
    "Multimodal",
    "OwnChoice",
    "OwnModel",
    "OwnModelSettings",
    "OwnModels",
    "Quotas",
    "Reranker",
    "RerankerSettings",
    "Spending",
    "Tokens",
    "Usage",
    "UsageLedger",
    "Vectors",
    "data_url",
    "embedding_once",
    "read_object",
]
