"""Whom a protocol's request is for. A service key there is shared by everyone who uses its client."""

from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass
from typing import Annotated

import jwt
from fastapi import Depends

from mishu.capabilities.memory import Memory
from mishu.core import InvalidInput, Notice, Principal, Reply
from mishu.i18n import Translations
from mishu.runtime import RunService
from mishu.server.dependencies import CurrentRequest, RequestContext, injected
from mishu.text import language_of


async def _with_cleanup(ctx: CurrentRequest) -> AsyncIterator[RequestContext]:
    try:
        yield ctx
    finally:
        await ctx.wait_for_pending()
        await ctx.erase_guest()


ProtocolRequest = Annotated[RequestContext, Depends(_with_cleanup)]
"""Its guest is erased even if the route fails."""


async def resolve_user(ctx: RequestContext, headers: Mapping[str, str], user: str | None = None) -> Principal:
    """Open WebUI's headers come before `user`, because its server writes them and its users can write the body."""
    if not ctx.credential.service:
        return await ctx.act_for(None)
    id, email = _forwarded(headers)
    named = await ctx.users.identify(ctx.credential.principal.tenant, id, email) if id or email else user
    return await ctx.act_for(named) if named else await ctx.act_for_guest()


@dataclass(frozen=True)
class GuestNotices:
    """A fact, a form, an approval or a review ends with a guest's request, so the reply must not seem to keep it."""

    memory: Memory
    run_service: RunService
    translations: Translations

    async def add(self, principal: Principal, reply: Reply) -> Reply:
        if not principal.is_guest:
            return reply
        asked = {one.id for one in await self.memory.sessions.everything(principal) if one.run_id == reply.run_id}
        told = any(source.id in asked for fact in await self.memory.facts.all(principal) for source in fact.sources)
        if not told and not any(run.status in ("running", "paused") for run in await self.run_service.all(principal)):
            return reply
        words = self.translations.say("guest", language_of(reply.answer))
        return reply.model_copy(update={"notices": [*reply.notices, Notice(type="guest", message=words)]})


GuestNoticesDep = Annotated[GuestNotices, injected("guest_notices")]


def _forwarded(headers: Mapping[str, str]) -> tuple[str, str]:
    """The person's id and email address. The service key vouches for the token as it does for the plain headers."""
    if not (token := headers.get("x-openwebui-user-jwt")):
        return headers.get("x-openwebui-user-id", ""), headers.get("x-openwebui-user-email", "")
    try:
        claims = jwt.decode(token, options={"verify_signature": False})
    except (jwt.PyJWTError, ValueError, RecursionError):
        raise InvalidInput("X-OpenWebUI-User-Jwt: this is not a JWT.") from None
    return str(claims.get("sub") or ""), str(claims.get("email") or "")
