"""Endpoints and their quirks."""

from typing import Protocol

from pydantic_ai.models import Model

from mishu.models.settings import LlmSettings

_CONNECT_SECONDS = 5


class Client(Protocol):
    async def close(self) -> None: ...


def connect(settings: LlmSettings) -> tuple[Model, Client]:
    # With no key the clients would read one from their vendor's variable, and send it to whatever endpoint is set.
    key = settings.api_key.get_secret_value() or "none"
    return (_anthropic if settings.provider == "anthropic" else _openai_compatible)(settings, key)


def _anthropic(settings: LlmSettings, key: str) -> tuple[Model, Client]:
    from anthropic import AsyncAnthropic, Timeout
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    timeout = Timeout(settings.timeout, connect=_CONNECT_SECONDS)
    client = AsyncAnthropic(api_key=key, base_url=settings.endpoint, timeout=timeout, max_retries=0)
    return AnthropicModel(str(settings.model), provider=AnthropicProvider(anthropic_client=client)), client


def _openai_compatible(settings: LlmSettings, key: str) -> tuple[Model, Client]:
    from openai import AsyncOpenAI, DefaultAsyncHttpxClient, Timeout
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.profiles.openai import OpenAIModelProfile
    from pydantic_ai.providers import Provider
    from pydantic_ai.providers.alibaba import AlibabaProvider
    from pydantic_ai.providers.deepseek import DeepSeekProvider
    from pydantic_ai.providers.ollama import OllamaProvider
    from pydantic_ai.providers.openai import OpenAIProvider
    from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider

    from mishu.models.merging import merge_tokens

    timeout = Timeout(settings.timeout, connect=_CONNECT_SECONDS)
    http = DefaultAsyncHttpxClient(timeout=timeout, event_hooks={"response": [merge_tokens]})
    client = AsyncOpenAI(api_key=key, base_url=settings.endpoint, timeout=timeout, max_retries=0, http_client=http)
    is_openai = settings.provider == "openai" or client.base_url.host == "api.openai.com"
    provider: Provider[AsyncOpenAI]
    if is_openai:
        provider = OpenAIProvider(openai_client=client)
    elif settings.provider == "deepseek":
        provider = DeepSeekProvider(openai_client=client)
    elif settings.provider == "qwen":
        provider = AlibabaProvider(openai_client=client)
    elif settings.provider == "ollama":
        provider = OllamaProvider(openai_client=client)
    else:
        provider = OpenAICompatibleProvider("openai-compatible", openai_client=client)
    profile = OpenAIModelProfile(
        # Otherwise a stream that breaks off passes for a whole answer.
        openai_chat_streaming_requires_finish_reason=True,
        openai_chat_supports_max_completion_tokens=is_openai,
    )
    return OpenAIChatModel(str(settings.model), provider=provider, profile=profile), client
