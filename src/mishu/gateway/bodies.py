"""Reading a request's body within the limits on size, time and nesting."""

import asyncio
import json
import re

from starlette.requests import Request

from mishu.app import Limits
from mishu.core import InvalidInput, TooLarge
from mishu.gateway.errors import TooSlow

_UPLOAD = re.compile(r"/v1/knowledge/[^/]+/documents|/v1/files|/v1/memory/(media|import)")
# The closing quote is optional, so that a string without one is not scanned again from each quote within it.
_STRING = re.compile(rb'"[^"\\]*+(?:\\.[^"\\]*+)*+"?', re.DOTALL)
_SQUARE = bytes.maketrans(b"{}", b"[]")
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))


async def read_body(request: Request, limits: Limits) -> bytes:
    try:
        async with asyncio.timeout(limits.body_seconds):
            body = await _read(request, limits)
    except TimeoutError:
        raise TooSlow(
            f"The request's body took more than {limits.body_seconds:g} s to arrive. "
            "Send less at once, or raise `limits.body_seconds`."
        ) from None
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        check_nesting(body, limits.max_json_depth)
    return body


async def _read(request: Request, limits: Limits) -> bytes:
    setting = "max_upload_mb" if _UPLOAD.fullmatch(request.scope["path"]) else "max_body_mb"
    megabytes = getattr(limits, setting)
    too_large = TooLarge(
        f"The request is larger than {megabytes:g} MB. Send less at once, or raise `limits.{setting}`."
    )
    if int(request.headers.get("content-length") or 0) > megabytes * 2**20:
        raise too_large
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > megabytes * 2**20:
            raise too_large
    return bytes(body)


def check_nesting(text: bytes, most: int) -> None:
    """Without parsing it, since the parser is what deep nesting harms."""
    if not (encoding := json.detect_encoding(text)).startswith("utf-8"):
        text = text.decode(encoding, "replace").encode()
    brackets = _STRING.sub(b"", text).translate(_SQUARE, _NOT_BRACKETS)
    for _ in range(most):
        brackets = brackets.replace(b"[]", b"")  # takes off the innermost level
    if b"[]" in brackets or b"[" * (most + 1) in brackets:
        raise InvalidInput(f"The JSON is nested more than {most} deep. Flatten it, or raise `limits.max_json_depth`.")
