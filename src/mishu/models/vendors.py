"""Where each vendor is, and its quirks beyond those that pydantic-ai's profiles know."""

import re
from dataclasses import dataclass, replace
from typing import Any

import httpx


@dataclass(frozen=True)
class Vendor:
    name: str = "openai-compatible"
    address: str | None = None
    hosts: str | None = None
    """A pattern for the host and port by which it is recognised."""
    max_completion_tokens: bool = False
    """It refuses `max_tokens`."""
    responses_api: bool = False
    always_streams: bool = False
    reasoning_tokens: int = 0
    """Added to the output limit of a model that reasons, since the vendor counts reasoning against it."""
    reasoning_in_history: bool = False
    """Every earlier reply must have `reasoning_content`, though it may be empty."""
    cuts_prompts: bool = False
    """It has shown itself to be Ollama, which drops what does not fit its window and says nothing."""


_REASONING_TOKENS = 16384

VENDORS = {
    vendor.name: vendor
    for vendor in (
        Vendor(
            "openai",
            "https://api.openai.com/v1",
            r"(.+\.)?api\.openai\.com",
            max_completion_tokens=True,
            reasoning_tokens=_REASONING_TOKENS,
        ),
        Vendor(
            "azure",
            None,
            r".+\.(openai|cognitiveservices|services\.ai)\.azure\.(com|cn|us)",
            max_completion_tokens=True,
            reasoning_tokens=_REASONING_TOKENS,
        ),
        Vendor(
            "deepseek",
            "https://api.deepseek.com",
            r"api\.deepseek\.com",
            reasoning_tokens=_REASONING_TOKENS,
            reasoning_in_history=True,
        ),
        Vendor(
            "qwen",
            "https://dashscope.aliyuncs.com/compatible-mode/v1",
            r"(.+\.)?(dashscope[\w-]*|maas)\.aliyuncs\.com",
            always_streams=True,
        ),
        Vendor("ollama", "http://127.0.0.1:11434/v1", r".+:11434|ollama(:\d+)?"),
        Vendor("anthropic", "https://api.anthropic.com", r"api\.anthropic\.com", reasoning_tokens=_REASONING_TOKENS),
    )
}

# A gateway hides the vendor, and an Azure deployment the model, until a refusal gives them away.
_DEMANDS: list[tuple[str, dict[str, Any]]] = [
    (r"v1/responses", {"responses_api": True}),
    (r"use \W?max_completion_tokens\W? instead", {"max_completion_tokens": True}),
    (r"for non-streaming calls|only supports? stream", {"always_streams": True}),
    (r"reasoning_content\W? in the thinking mode must be passed back", {"reasoning_in_history": True}),
    (r"max_(completion_)?tokens\W? is too large", {"reasoning_tokens": 0}),
]


def recognise(provider: str | None, address: str | None) -> Vendor:
    """People also write `openai` for anything that speaks its format, so then the address decides."""
    if address and provider in (None, "openai"):
        host = httpx.URL(address).netloc.decode()
        for vendor in VENDORS.values():
            if vendor.hosts and re.fullmatch(vendor.hosts, host):
                return vendor
    return VENDORS[provider] if provider else Vendor()


def as_demanded(vendor: Vendor, refusal: str) -> Vendor:
    for pattern, quirks in _DEMANDS:
        if re.search(pattern, refusal, re.IGNORECASE):
            vendor = replace(vendor, **quirks)
    return vendor
