"""Letting a request in: a place on the server, its credential, its user's limits, and then its body."""

import asyncio
import json
import re
from contextlib import ExitStack, suppress
from dataclasses import dataclass

from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mishu.auth import Credential, Keys, Sso, Users
from mishu.capabilities.memory import Memory
from mishu.core import InvalidInput, TooLarge, Unauthenticated, new_id
from mishu.server.dependencies import RequestContext
from mishu.server.errors import TooSlow
from mishu.server.rate_limits import RateLimiter
from mishu.server.routing import RouteMatcher, requires_auth
from mishu.workspace import Limits


@dataclass(frozen=True)
class AdmissionMiddleware:
    app: ASGIApp
    keys: Keys
    sso: Sso
    users: Users
    memory: Memory
    limits: Limits
    matcher: RouteMatcher
    rate_limiter: RateLimiter

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not requires_auth(scope):
            await self.app(scope, receive, send)
            return
        request = Request(scope, receive)
        with self.rate_limiter.place(), ExitStack() as places:
            credential, route = await self._authenticate(request), self.matcher.match(scope).route
            ctx = scope["mishu.context"] = RequestContext(
                credential,
                self.users,
                self.memory,
                lambda principal: places.enter_context(self.rate_limiter.place_for(principal, route)),
                new_id("req"),
                credential.principal,
            )
            if not credential.service:  # whom a service acts for is known only once its body is parsed
                await ctx.act_for(None)
            if request.method in ("POST", "PUT") and scope["query_string"]:
                # Ignoring `?user_id=` would act for the wrong person.
                raise InvalidInput(f"A {request.method} takes no query parameters. Put the fields in its body.")
            ctx.body = await read_body(request, self.limits)
            await self._serve(ctx, scope, receive, send)
            await ctx.wait_for_pending()

    async def _authenticate(self, request: Request) -> Credential:
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not (bearer := bearer.strip()):
            raise Unauthenticated(
                "This needs an API key. Send the header `Authorization: Bearer KEY`, with a key from "
                "`mishu keys create --user NAME`."
            )
        return await (self.sso if self.sso.takes(bearer) else self.keys).authenticate(bearer)

    async def _serve(self, ctx: RequestContext, scope: Scope, receive: Receive, send: Send) -> None:
        unread: list[Message] = [{"type": "http.request", "body": ctx.body}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        async def send_in_time(message: Message) -> None:
            try:
                async with asyncio.timeout(self.limits.body_seconds):
                    await send(message)
            except TimeoutError:  # a client that has stopped reading would keep its place for ever
                raise ClientDisconnect from None

        with suppress(ClientDisconnect):
            await self.app(scope, replay, send_in_time)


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
