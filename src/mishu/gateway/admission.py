"""Letting a request in: first its key, then the size of its body."""

import re

from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mishu.app import Limits, Services
from mishu.core import InvalidInput, TooLarge, Unauthenticated, new_id
from mishu.gateway.caller import Call, RateLimit

# Everything else needs a key, so a new route cannot be left open by mistake.
_OPEN = re.compile(r"/(healthz|docs|openapi\.json|favicon\.ico|static-offline-docs/[\w.-]+)?")
_UPLOAD = re.compile(r"/v1/knowledge/[^/]+/documents|/v1/files|/v1/memory/(media|import)")


class Admission:
    def __init__(self, app: ASGIApp, services: Services) -> None:
        self._app = app
        self._services = services
        self._rate_limit = RateLimit(services.settings.limits.requests_per_minute)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or _OPEN.fullmatch(scope["path"]):
            await self._app(scope, receive, send)
            return
        request = Request(scope, receive)
        scheme, _, key = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not key.strip():
            raise Unauthenticated(
                "This needs an API key. Send the header `Authorization: Bearer KEY`, with a key from "
                "`mishu keys create --user NAME`."
            )
        credential = await self._services.keys.authenticate(key.strip())
        if request.method in ("POST", "PUT") and scope["query_string"]:
            # Ignoring `?user_id=` would act for the wrong person.
            raise InvalidInput(f"A {request.method} takes no query parameters. Put the fields in its body.")
        body = await _read(request, self._services.settings.limits)
        scope["mishu.call"] = Call(
            self._services, credential, self._rate_limit, body, new_id("req"), credential.principal
        )
        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        await self._app(scope, replay, send)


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
