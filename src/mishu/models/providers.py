"""The client and the pydantic-ai model for a vendor."""

from typing import TYPE_CHECKING, cast

import httpx
from pydantic_ai.models import Model
from pydantic_ai.profiles import ModelProfile

from mishu.models.settings import CONNECT_SECONDS, LlmSettings, Vendor

if TYPE_CHECKING:
    from anthropic import AsyncAnthropic
    from openai import AsyncAzureOpenAI, AsyncOpenAI
    from pydantic_ai.providers import Provider


def connect(settings: LlmSettings) -> "AsyncAnthropic | AsyncOpenAI":
    # With no key the clients would read one from their vendor's variable, and send it to whatever endpoint is set.
    key, address = settings.api_key.get_secret_value() or "none", settings.endpoint
    if settings.vendor.name == "anthropic":
        import anthropic

        patience = anthropic.Timeout(settings.timeout, connect=CONNECT_SECONDS)
        address = address.removesuffix("/v1")
        return anthropic.AsyncAnthropic(api_key=key, base_url=address, timeout=patience, max_retries=0)
    import openai

    from mishu.models.chat_completions import merge_tokens

    if settings.vendor.name == "azure" and httpx.URL(address).path == "/":  # as its portal shows it
        address += "/openai/v1"
    timeout = openai.Timeout(settings.timeout, connect=CONNECT_SECONDS)
    http = openai.DefaultAsyncHttpxClient(timeout=timeout, event_hooks={"response": [merge_tokens]})
    return openai.AsyncOpenAI(api_key=key, base_url=address, timeout=timeout, max_retries=0, http_client=http)


def model_for(name: str, vendor: Vendor, client: "AsyncAnthropic | AsyncOpenAI", overrides: ModelProfile) -> Model:
    if vendor.name != "anthropic":
        return _openai_model(name, vendor, cast("AsyncOpenAI", client), overrides)
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    provider = AnthropicProvider(anthropic_client=cast("AsyncAnthropic", client))
    return AnthropicModel(name, provider=provider, profile=overrides)


def _openai_model(name: str, vendor: Vendor, client: "AsyncOpenAI", overrides: ModelProfile) -> Model:
    from pydantic_ai.models.openai import OpenAIResponsesModel
    from pydantic_ai.profiles.openai import OpenAIModelProfile
    from pydantic_ai.providers.openai import OpenAIProvider

    from mishu.models.chat_completions import ChatCompletionsModel

    provider, profile = _provider(vendor, client), cast(OpenAIModelProfile, dict(overrides))
    at_openai = OpenAIProvider.model_profile(name) or {} if vendor.name in ("openai", "azure") else {}
    if vendor.responses_api or at_openai.get("openai_chat_function_tools_require_reasoning_off"):
        # Nothing is stored there, so reasoning has to travel with the conversation.
        profile["openai_supports_encrypted_reasoning_content"] = True
        return OpenAIResponsesModel(name, provider=provider, profile=profile, settings={"openai_store": False})  # type: ignore[arg-type]
    # Otherwise a stream that breaks off passes for a whole answer.
    profile["openai_chat_streaming_requires_finish_reason"] = True
    if vendor.name != "azure":  # whose profile knows which of its models differ
        profile["openai_chat_supports_max_completion_tokens"] = vendor.max_completion_tokens
    return ChatCompletionsModel(name, vendor, provider, profile)


def _provider(vendor: Vendor, client: "AsyncOpenAI") -> "Provider[AsyncOpenAI]":
    from pydantic_ai.providers.alibaba import AlibabaProvider
    from pydantic_ai.providers.azure import AzureProvider
    from pydantic_ai.providers.deepseek import DeepSeekProvider
    from pydantic_ai.providers.ollama import OllamaProvider
    from pydantic_ai.providers.openai import OpenAIProvider
    from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider

    match vendor.name:
        case "openai":
            return OpenAIProvider(openai_client=client)
        case "azure":  # its v1 API takes the plain client
            return AzureProvider(openai_client=cast("AsyncAzureOpenAI", client))
        case "deepseek":
            return DeepSeekProvider(openai_client=client)
        case "qwen":
            return AlibabaProvider(openai_client=client)
        case "ollama":
            return OllamaProvider(openai_client=client)
    return OpenAICompatibleProvider(vendor.name, openai_client=client)
