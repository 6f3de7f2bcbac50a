"""Ollama's own API. Its OpenAI-style one cannot be given a window, and silently cuts what does not fit."""

import json
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import httpx
from pydantic_ai import exceptions
from pydantic_ai import messages as ai
from pydantic_ai.tools import ToolDefinition
from pydantic_ai.usage import RequestUsage

from mishu.core import new_id
from mishu.models.settings import CONNECT_SECONDS, LlmSettings

DEFAULT_WINDOW = 4096
_SAMPLING = ("top_p", "seed", "stop", "frequency_penalty", "presence_penalty")
_ROLES = {"system-prompt": "system", "user-prompt": "user"}


class FoundOllama(Exception):
    """A reply turned out to come from Ollama, so its prompt may have been cut."""


def notice_ollama(reply: object) -> None:
    if getattr(reply, "system_fingerprint", None) == "fp_ollama":
        raise FoundOllama


class Ollama:
    def __init__(self, settings: LlmSettings) -> None:
        self._model = str(settings.model)
        key = settings.api_key.get_secret_value()
        self._client = httpx.AsyncClient(
            base_url=settings.endpoint.removesuffix("/v1"),
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=httpx.Timeout(settings.timeout, connect=CONNECT_SECONDS),
        )

    async def close(self) -> None:
        await self._client.aclose()

    async def window(self, wanted: int) -> int | None:
        """As much of it as the model has. None if this API is not served at the address, as behind some gateways."""
        with self._translated():
            version = await self._client.get("/api/version", timeout=CONNECT_SECONDS)
            if version.status_code in (502, 503, 504):
                await self._require_success(version)
            if not version.is_success or not version.text.startswith('{"version"'):
                return None
            shown = await self._client.post("/api/show", json={"model": self._model}, timeout=CONNECT_SECONDS)
            await self._require_success(shown)
        about = shown.json().get("model_info") or {}
        return min(wanted, int(about.get(f"{about.get('general.architecture')}.context_length") or wanted))

    async def request(
        self,
        settings: LlmSettings,
        turns: Sequence[ai.ModelMessage],
        tools: Sequence[ToolDefinition],
        receive: Callable[[str], Awaitable[None]],
    ) -> ai.ModelResponse:
        thinking: list[str] = []
        calls: list[ai.ToolCallPart] = []
        with self._translated():
            async with self._client.stream("POST", "/api/chat", json=_body(settings, turns, tools)) as response:
                await self._require_success(response)
                async for line in response.aiter_lines():
                    if "error" in (event := json.loads(line or "{}")):
                        raise exceptions.ModelHTTPError(500, self._model, event)
                    message = event.get("message", {})
                    thinking.append(message.get("thinking") or "")
                    calls += map(_call, message.get("tool_calls") or ())
                    if message.get("content"):
                        await receive(message["content"])
                    if event.get("done"):
                        return _response(event, "".join(thinking), calls)
        raise EOFError

    async def _require_success(self, response: httpx.Response) -> None:
        if not response.is_success:
            text = (await response.aread()).decode(errors="replace")
            body = json.loads(text) if text.startswith('{"error"') else text
            raise exceptions.ModelHTTPError(response.status_code, self._model, body, headers=dict(response.headers))

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except httpx.TimeoutException as error:
            raise exceptions.ModelTimeoutError(self._model, str(error)) from error
        except httpx.TransportError as error:
            raise exceptions.ModelConnectionError(self._model, str(error)) from error


def _body(settings: LlmSettings, turns: Sequence[ai.ModelMessage], tools: Sequence[ToolDefinition]) -> dict[str, Any]:
    """`extra_body` may be written for either of Ollama's APIs."""
    extra: dict[str, Any] = dict(settings.extra_body)
    options = {name: extra.pop(name) for name in _SAMPLING if name in extra} | extra.pop("options", {})
    options |= {"num_ctx": settings.context_window, "num_predict": settings.output_tokens}
    if settings.temperature is not None:
        options["temperature"] = settings.temperature
    if effort := extra.pop("reasoning_effort", None):
        extra["think"] = effort != "none" and effort
    functions = [
        {"name": tool.name, "description": tool.description, "parameters": tool.parameters_json_schema}
        for tool in tools
    ]
    return {
        "model": settings.model,
        "messages": [_message(turn) for turn in turns],
        **({"tools": [{"type": "function", "function": function} for function in functions]} if tools else {}),
        "options": options,
        "truncate": False,
        "shift": False,
        **extra,
    }


def _message(turn: ai.ModelMessage) -> dict[str, Any]:
    if isinstance(turn, ai.ModelResponse):
        calls = [
            {"id": call.tool_call_id, "function": {"name": call.tool_name, "arguments": call.args_as_dict()}}
            for call in turn.tool_calls
        ]
        return {"role": "assistant", "content": turn.text or "", "thinking": turn.thinking or "", "tool_calls": calls}
    part: Any = turn.parts[0]
    if isinstance(part, ai.ToolReturnPart):
        return {"role": "tool", "content": part.content, "tool_name": part.tool_name, "tool_call_id": part.tool_call_id}
    return {"role": _ROLES[part.part_kind], "content": part.content}


def _call(call: dict[str, Any]) -> ai.ToolCallPart:
    function = call["function"]
    return ai.ToolCallPart(function["name"], function.get("arguments"), call.get("id") or new_id("call"))


def _response(last: dict[str, Any], thinking: str, calls: list[ai.ToolCallPart]) -> ai.ModelResponse:
    return ai.ModelResponse(
        [*([ai.ThinkingPart(thinking)] if thinking else []), *calls],
        usage=RequestUsage(input_tokens=last.get("prompt_eval_count", 0), output_tokens=last.get("eval_count", 0)),
        finish_reason="length" if last.get("done_reason") == "length" else "stop",
    )
