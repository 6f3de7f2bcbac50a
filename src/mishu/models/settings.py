"""The models' sections of the settings."""

import re
from typing import Annotated, Literal, Self

import httpx
from pydantic import AfterValidator, Field, JsonValue, SecretStr, model_validator

from mishu.core import Value
from mishu.models.vendors import Vendor, recognise

CONNECT_SECONDS = 5
DEFAULT_EMBEDDER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


def _check_url(text: str) -> str:
    try:
        url = httpx.URL(text)
        if url.scheme in ("http", "https") and url.host and (url.port or 0) < 65536 and " " not in text:
            return text.rstrip("/")
    except (httpx.InvalidURL, ValueError):
        pass
    raise ValueError("must be an address such as https://api.example.com/v1")


def _check_key(key: SecretStr) -> SecretStr:
    text = key.get_secret_value().strip()
    if not re.fullmatch(r"[ -~]*", text):
        raise ValueError("holds a character that no key has; copy it again")
    return SecretStr(text)


Url = Annotated[str, AfterValidator(_check_url)]
Key = Annotated[SecretStr, AfterValidator(_check_key)]


def shown(url: str) -> str:
    """An address without the credentials that it may carry."""
    return str(httpx.URL(url).copy_with(username=None, password=None, query=None))


class LlmSettings(Value):
    provider: Literal["openai", "azure", "deepseek", "qwen", "ollama", "anthropic"] | None = Field(
        default=None,
        description="Supplies the vendor's quirks, and its address unless it is Azure.",
    )
    base_url: Url | None = Field(default=None, description="The address of an OpenAI-compatible endpoint.")
    model: str | None = Field(default=None, description="The model's name at that endpoint.")
    api_key: Key = Field(default=SecretStr(""), description="The endpoint's key.")
    context_window: int = Field(
        default=32768,
        ge=2048,
        description="The model's window in tokens. Prompts are built to fit it, and Ollama is asked for it.",
    )
    max_output_tokens: int = Field(
        default=4096, ge=16, description="Capped at a quarter of the window. Reasoning gets room of its own."
    )
    temperature: float | None = Field(default=None, ge=0, le=2, description="The model's own if absent.")
    timeout: float = Field(default=120, gt=0, description="Seconds of silence before a call fails.")
    max_seconds: float = Field(default=600, gt=0, description="How long one call may take in all.")
    rest_seconds: float = Field(default=15, ge=0, description="How long a failing model is left alone.")
    input_price: float = Field(default=0, ge=0, description="The price of a million input tokens, in any currency.")
    output_price: float = Field(default=0, ge=0, description="The price of a million output tokens.")
    tokenizer: str | None = Field(default=None, description="The model's tokenizer, for exact token counts.")
    extra_body: dict[str, JsonValue] = Field(
        default={}, description="Sent with each request, such as `{enable_thinking: false}`."
    )

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if (self.provider or self.base_url) and not self.model:
            raise ValueError("names no model; set `llm.model` (MISHU_LLM_MODEL)")
        if self.model and not (self.provider or self.base_url):
            raise ValueError(
                "does not say where the model is; set `llm.base_url` (MISHU_LLM_BASE_URL) or `llm.provider`"
            )
        if self.provider and not self.endpoint:
            raise ValueError(f"needs `llm.base_url` (MISHU_LLM_BASE_URL) for the provider `{self.provider}`")
        return self

    @property
    def vendor(self) -> Vendor:
        return recognise(self.provider, self.base_url)

    @property
    def endpoint(self) -> str:
        return self.base_url or self.vendor.address or ""

    @property
    def output_tokens(self) -> int:
        return min(self.max_output_tokens, self.context_window // 4)

    @property
    def prompt_tokens(self) -> int:
        """The margin covers the provider's own template, and an estimate that falls short."""
        return self.context_window - self.output_tokens - self.context_window // 20


class EmbedderSettings(Value):
    provider: Literal["local", "openai", "none"] = Field(
        default="local", description="`openai` is any `/embeddings` endpoint, and `none` searches by keywords only."
    )
    model: str = Field(default=DEFAULT_EMBEDDER, description="A Hugging Face name, a folder, or the endpoint's model.")
    base_url: Url | None = Field(default=None, description="The endpoint's address, for `openai`.")
    api_key: Key = Field(default=SecretStr(""), description="The endpoint's key.")
    query_prefix: str = Field(default="", description="For a model that wants one, such as E5's `query: `.")
    passage_prefix: str = Field(default="", description="Likewise, such as E5's `passage: `.")
    multimodal: bool = Field(default=False, description="The endpoint also embeds pictures.")
    window_tokens: int = Field(
        default=128, ge=16, description="How much it reads at once. A longer passage gets several vectors."
    )

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if self.provider == "openai" and not (self.base_url and "model" in self.model_fields_set):
            raise ValueError("the provider `openai` needs `embedder.base_url` and `embedder.model`")
        if self.multimodal and self.provider != "openai":
            raise ValueError("can be `multimodal` only with the provider `openai`")
        if self.provider == "local" and self.base_url:
            raise ValueError("has a `base_url`, so set `embedder.provider` to `openai`")
        return self


class EndpointSettings(Value):
    base_url: Url | None = Field(default=None, description="The endpoint's address.")
    model: str = Field(default="", description="The model's name at that endpoint.")
    api_key: Key = Field(default=SecretStr(""), description="The endpoint's key.")

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if bool(self.base_url) != bool(self.model):
            raise ValueError("needs both `base_url` and `model`")
        return self


class RerankerSettings(Value):
    provider: Literal["local", "openai", "none"] = Field(
        default="local", description="`local` is fetched when first used, and `openai` is any `/rerank` endpoint."
    )
    model: str = Field(default="cross-encoder/mmarco-mMiniLMv2-L12-H384-v1", description="The model's name.")
    base_url: Url | None = Field(default=None, description="The endpoint's address, for `openai`.")
    api_key: Key = Field(default=SecretStr(""), description="The endpoint's key.")

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if (self.provider == "openai") != bool(self.base_url):
            raise ValueError("needs `base_url` with the provider `openai`, and only with that")
        return self
