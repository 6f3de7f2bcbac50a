"""What can be set."""

from typing import Annotated, Self
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, Field, SecretStr, model_validator

from mishu.core import Name, Offer, Value
from mishu.knowledge import KnowledgeSettings
from mishu.memory import MemorySettings
from mishu.models import EmbedderSettings, EndpointSettings, LlmSettings, RerankerSettings
from mishu.search import SearchSettings


def _check_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (LookupError, ValueError, OSError):
        raise ValueError("is not a time zone; use a name such as Asia/Shanghai or UTC") from None
    return name


class DatabaseSettings(Value):
    url: SecretStr = SecretStr("sqlite:///.mishu/mishu.db")


class Limits(Value):
    requests_per_minute: int = Field(default=0, ge=0)
    max_body_mb: float = Field(default=10, gt=0)
    max_upload_mb: float = Field(default=50, gt=0)


class IntentSettings(Offer):
    handler: Name = "rag_qa"
    patterns: list[str] = []
    domain: Name | None = None


class Settings(Value):
    timezone: Annotated[str, AfterValidator(_check_zone)] = "Asia/Shanghai"
    database: DatabaseSettings = DatabaseSettings()
    llm: LlmSettings = LlmSettings()
    second_llm: LlmSettings = LlmSettings()
    embedder: EmbedderSettings = EmbedderSettings()
    reranker: RerankerSettings = RerankerSettings()
    vision: EndpointSettings = EndpointSettings()
    transcription: EndpointSettings = EndpointSettings()
    memory: MemorySettings = MemorySettings()
    search: SearchSettings = SearchSettings()
    knowledge: KnowledgeSettings = KnowledgeSettings()
    intents: dict[Name, IntentSettings] = {}
    limits: Limits = Limits()

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if not self.second_llm.model and any(base.second_opinion for base in self.knowledge.bases.values()):
            raise ValueError("a base asks for a `second_opinion`, so set `second_llm.base_url` and `second_llm.model`")
        return self
