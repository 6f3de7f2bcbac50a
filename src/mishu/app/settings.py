"""What can be set."""

from typing import Self

from pydantic import SecretStr, model_validator

from mishu.app.cluster_settings import ClusterSettings
from mishu.app.limits import Limits
from mishu.app.retention import RetentionSettings
from mishu.chat import ChatSettings, ReviewSettings
from mishu.core import Name, Offer, Value
from mishu.core.fields import Zone
from mishu.directory import SsoSettings
from mishu.guards import ModerationSettings
from mishu.knowledge import KnowledgeSettings
from mishu.memory import MemorySettings
from mishu.models import EmbedderSettings, EndpointSettings, LlmSettings, OwnModelSettings, Quotas, RerankerSettings
from mishu.search import SearchSettings
from mishu.store import RedisSettings, StorageSettings
from mishu.telemetry import TelemetrySettings


class DatabaseSettings(Value):
    url: SecretStr = SecretStr("sqlite:///.mishu/mishu.db")


class IntentSettings(Offer):
    handler: Name = "rag_qa"
    patterns: list[str] = []
    domain: Name | None = None


class Settings(Value):
    timezone: Zone = "Asia/Shanghai"
    database: DatabaseSettings = DatabaseSettings()
    cluster: ClusterSettings = ClusterSettings()
    redis: RedisSettings = RedisSettings()
    storage: StorageSettings = StorageSettings()
    llm: LlmSettings = LlmSettings()
    small_llm: LlmSettings = LlmSettings()
    fallback_llms: list[LlmSettings] = []
    own_models: OwnModelSettings = OwnModelSettings()
    configuration: Name | None = None
    second_llm: LlmSettings = LlmSettings()
    embedder: EmbedderSettings = EmbedderSettings()
    reranker: RerankerSettings = RerankerSettings()
    vision: EndpointSettings = EndpointSettings()
    transcription: EndpointSettings = EndpointSettings()
    memory: MemorySettings = MemorySettings()
    search: SearchSettings = SearchSettings()
    knowledge: KnowledgeSettings = KnowledgeSettings()
    chat: ChatSettings = ChatSettings()
    intents: dict[Name, IntentSettings] = {}
    limits: Limits = Limits()
    quotas: Quotas = Quotas()
    moderation: ModerationSettings = ModerationSettings()
    review: ReviewSettings = ReviewSettings()
    sso: SsoSettings = SsoSettings()
    telemetry: TelemetrySettings = TelemetrySettings()
    retention: RetentionSettings = RetentionSettings()

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if not self.llm.model and (
            self.small_llm.model or self.fallback_llms or self.own_models.choices or self.moderation.screen
        ):
            raise ValueError("`small_llm`, `fallback_llms`, `own_models` and `moderation.screen` need `llm` to be set")
        if not all(one.model for one in self.fallback_llms):
            raise ValueError("each of `fallback_llms` needs `base_url` and `model`")
        if not self.second_llm.model and any(base.second_opinion for base in self.knowledge.bases.values()):
            raise ValueError("a base asks for a `second_opinion`, so set `second_llm.base_url` and `second_llm.model`")
        return self
