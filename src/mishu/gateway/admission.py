"""Letting a request in: a place on the server, its credential, its user's limits, and then its body."""

import asyncio
from contextlib import ExitStack, suppress
from dataclasses import dataclass

from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mishu.app import Limits
from mishu.core import InvalidInput, Unauthenticated, new_id
from mishu.directory import Credential, Keys, Sso, Users
from mishu.gateway.addressing import RouteMatcher
from mishu.gateway.bodies import read_body
from mishu.gateway.caller import RequestContext
from mishu.gateway.open_paths import requires_auth
from mishu.gateway.throttle import Throttle
from mishu.memory import Memory


@dataclass(frozen=True)
class AdmissionMiddleware:
    app: ASGIApp
    keys: Keys
    sso: Sso
    users: Users
    memory: Memory
    limits: Limits
    matcher: RouteMatcher
    throttle: Throttle

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not requires_auth(scope):
            await self.app(scope, receive, send)
            return
        request = Request(scope, receive)
        with self.throttle.place(), ExitStack() as places:
            credential, route = await self._authenticate(request), self.matcher.match(scope).route
            ctx = scope["mishu.context"] = RequestContext(
                credential,
                self.users,
                self.memory,
                lambda principal: places.enter_context(self.throttle.place_for(principal, route)),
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
