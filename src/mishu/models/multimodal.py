"""Pictures and speech to text, through OpenAI-compatible endpoints."""

import base64
from collections.abc import Callable
from typing import Any

import httpx

from mishu.core import InvalidInput, ModelUnavailable, storable
from mishu.core.addresses import redacted_url
from mishu.models.chat import ThinkingFilter
from mishu.models.settings import EndpointSettings


def data_url(data: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"


class Multimodal:
    def __init__(self, vision: EndpointSettings, transcription: EndpointSettings) -> None:
        self._endpoints = {"vision": vision, "transcription": transcription}

    async def describe(self, data: bytes, media_type: str, instruction: str) -> str:
        picture = {"type": "image_url", "image_url": {"url": data_url(data, media_type)}}
        message = {"role": "user", "content": [{"type": "text", "text": instruction}, picture]}
        body = {"model": self._endpoints["vision"].model, "messages": [message]}
        text = await self._post(
            "vision", "chat/completions", lambda r: r["choices"][0]["message"]["content"], json=body
        )
        thinking = ThinkingFilter()
        thinking.feed(text)
        thinking.finish()
        return thinking.answer.strip() or text

    async def transcribe(self, data: bytes, media_type: str) -> str:
        form = {"data": {"model": self._endpoints["transcription"].model}}
        file = (f"voice.{media_type.partition('/')[2]}", data, media_type)
        return await self._post(
            "transcription", "audio/transcriptions", lambda r: r["text"], files={"file": file}, **form
        )

    async def _post(self, name: str, path: str, pick: Callable[[Any], str], **request: Any) -> str:
        settings = self._endpoints[name]
        if not settings.base_url:
            raise InvalidInput(f"This file needs a {name} model. Set `{name}.base_url` and `{name}.model`.")
        key = settings.api_key.get_secret_value()
        try:
            async with httpx.AsyncClient(
                headers={"Authorization": f"Bearer {key}"} if key else {}, timeout=120
            ) as client:
                response = await client.post(f"{settings.base_url}/{path}", **request)
            if not (text := storable(pick(response.raise_for_status().json())).strip()):
                raise ValueError
        except (httpx.HTTPError, ValueError, LookupError, TypeError) as error:
            cause = f"HTTP {error.response.status_code}" if isinstance(error, httpx.HTTPStatusError) else "no text came"
            raise ModelUnavailable(
                f"The {name} model at {redacted_url(settings.base_url)} failed ({cause}), so nothing was stored. "
                f"Check the `{name}` settings, and send the file again."
            ) from error
        return text
