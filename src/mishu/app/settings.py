"""What can be set."""

from typing import Self

from pydantic import Field, SecretStr, model_validator

from mishu.app.limits import Limits
from mishu.chat import ChatSettings, IntentSettings
from mishu.cluster.settings import ClusterSettings
from mishu.core import Name, Value
from mishu.core.fields import Zone
from mishu.directory import SsoSettings
from mishu.guards import ModerationSettings
from mishu.knowledge import KnowledgeSettings
from mishu.memory import MemorySettings
from mishu.models import EmbedderSettings, EndpointSettings, LlmSettings, OwnModelSettings, Quotas, RerankerSettings
from mishu.retention import RetentionSettings
from mishu.review import ReviewSettings
from mishu.search import SearchSettings
from mishu.store import RedisSettings, StorageSettings
from mishu.telemetry import TelemetrySettings


class DatabaseSettings(Value):
    url: SecretStr = Field(
        default=SecretStr("sqlite:///.mishu/mishu.db"),
        description="A SQLite file, relative to the workspace, or a PostgreSQL URL.",
    )


class Settings(Value):
    timezone: Zone = Field(
        default="Asia/Shanghai", description="The zone of dates in replies and of times without one."
    )
    database: DatabaseSettings = Field(default=DatabaseSettings(), description="Where Mishu keeps its state.")
    cluster: ClusterSettings = Field(
        default=ClusterSettings(), description="Servers and workers that share one PostgreSQL."
    )
    redis: RedisSettings = Field(
        default=RedisSettings(), description="A Redis that processes share, for limits and a cache."
    )
    storage: StorageSettings = Field(default=StorageSettings(), description="An S3 bucket for uploaded originals.")
    llm: LlmSettings = Field(default=LlmSettings(), description="The language model that answers.")
    small_llm: LlmSettings = Field(
        default=LlmSettings(), description="A cheaper model for screening, summaries and extraction."
    )
    fallback_llms: list[LlmSettings] = Field(default=[], description="Models that are tried in order when `llm` fails.")
    own_models: OwnModelSettings = Field(
        default=OwnModelSettings(), description="Models that people may use with their own keys."
    )
    configuration: Name | None = Field(default=None, description="An earlier version of the prompts and models to use.")
    second_llm: LlmSettings = Field(default=LlmSettings(), description="The model that gives a second opinion.")
    embedder: EmbedderSettings = Field(
        default=EmbedderSettings(), description="The model that finds text by its meaning."
    )
    reranker: RerankerSettings = Field(
        default=RerankerSettings(), description="The model that reorders search results."
    )
    vision: EndpointSettings = Field(
        default=EndpointSettings(), description="An OpenAI-compatible endpoint for pictures."
    )
    transcription: EndpointSettings = Field(
        default=EndpointSettings(), description="An OpenAI-compatible endpoint for speech."
    )
    memory: MemorySettings = Field(default=MemorySettings(), description="What is remembered about each person.")
    search: SearchSettings = Field(default=SearchSettings(), description="How passages are found and trusted.")
    knowledge: KnowledgeSettings = Field(
        default=KnowledgeSettings(), description="Knowledge bases and their documents."
    )
    chat: ChatSettings = Field(default=ChatSettings(), description="The budget and the tools of one turn.")
    intents: dict[Name, IntentSettings] = Field(default={}, description="Kinds of message, and what handles each.")
    limits: Limits = Field(default=Limits(), description="Limits on HTTP requests.")
    quotas: Quotas = Field(default=Quotas(), description="Limits on the use of language models.")
    moderation: ModerationSettings = Field(
        default=ModerationSettings(), description="Rules for what may be asked and said."
    )
    review: ReviewSettings = Field(default=ReviewSettings(), description="The queue of replies that a person looks at.")
    sso: SsoSettings = Field(default=SsoSettings(), description="Single sign-on with an identity provider's tokens.")
    telemetry: TelemetrySettings = Field(default=TelemetrySettings(), description="Where traces are sent.")
    retention: RetentionSettings = Field(default=RetentionSettings(), description="How long records are kept.")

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
