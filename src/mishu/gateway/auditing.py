"""Writing each request to the audit log, before its response leaves."""

import asyncio
import json
import logging
from collections.abc import Iterable
from contextlib import suppress

from limits import RateLimitItemPerMinute
from limits.aio.storage import MemoryStorage
from limits.aio.strategies import MovingWindowRateLimiter, RateLimiter
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mishu.core import DEFAULT_TENANT, Unavailable, now, storable
from mishu.directory import Access, AuditLog
from mishu.gateway.addressing import RouteMatch, RouteMatcher
from mishu.gateway.caller import RequestContext
from mishu.gateway.open_paths import requires_auth
from mishu.gateway.touched import objects_in_path, objects_in_response
from mishu.telemetry import current

logger = logging.getLogger(__name__)

_CLIENT_LEFT = 499
_MAX_OBJECTS = 2000
_MAX_NAME_LENGTH = 500
# Anyone can send these, so without a bound anyone could fill the disk.
_ANONYMOUS_PER_MINUTE = 120


class AuditMiddleware:
    def __init__(self, app: ASGIApp, log: AuditLog, matcher: RouteMatcher) -> None:
        self._app = app
        self._log = log
        self._matcher = matcher
        self._anonymous_limiter = MovingWindowRateLimiter(MemoryStorage())

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not requires_auth(scope):
            await self._app(scope, receive, send)
            return
        record = _AuditEntry(self._log, scope, self._matcher.match(scope), self._anonymous_limiter)
        held: list[Message] = []

        async def audited(message: Message) -> None:
            held.append(message)
            if message["type"] == "http.response.start":
                record.status, record.media_type = message["status"], Headers(scope=message).get("content-type", "")
                if not record.is_stream:
                    return
            if record.read(message.get("body", b"")) or not record.id:
                await record.save()
            while held:
                await send(held.pop(0))

        try:
            await self._app(scope, receive, audited)
        finally:
            await asyncio.shield(record.save())


class _AuditEntry:
    def __init__(self, log: AuditLog, scope: Scope, match: RouteMatch, anonymous_limiter: RateLimiter) -> None:
        self._log = log
        self._scope = scope
        self._match = match
        self._anonymous_limiter = anonymous_limiter
        self._at = now()
        self._objects = list(objects_in_path(match))
        self._saved: Access | None = None
        self.id: int | None = None
        self.status = _CLIENT_LEFT
        self.media_type = ""

    @property
    def is_stream(self) -> bool:
        return self.media_type.startswith("text/event-stream")

    def read(self, piece: bytes) -> bool:
        """Whether this piece of the response told anything. A stream sends each event as one piece."""
        name, _, data = piece.partition(b"\ndata: ") if self.is_stream else (b"", b"", piece)
        if not (name.endswith((b"event: reply", b"event: error")) or self.media_type.startswith("application/json")):
            return False
        with suppress(ValueError):
            body = json.loads(data)
            self._objects += objects_in_response(self._match, body)
            if name.endswith(b"error"):
                self.status = body.get("code", self.status)
        return True

    async def save(self) -> None:
        access = await self._access()
        if not access or access == self._saved:
            return
        self._saved = access
        self.id = await record_access(self._log, access, self.id)

    async def _access(self) -> Access | None:
        common = {"at": self._at, "action": self._match.route, "status": self.status, "trace_id": current().trace_id}
        ctx: RequestContext | None = self._scope.get("mishu.context")
        if ctx:
            late = objects_in_response(self._match, ctx.outcome)
            who = {"tenant": ctx.principal.tenant, "user_id": ctx.principal.user_id}
            objects = bounded_objects([*self._objects, *ctx.audit_objects, *late])
            return Access.model_validate(
                {**common, **who, "actor": ctx.credential.principal.user_id, "objects": objects}
            )
        if (
            self.status != 401
            or self._saved
            or not await self._anonymous_limiter.hit(RateLimitItemPerMinute(_ANONYMOUS_PER_MINUTE))
        ):
            return None
        # The path may name another tenant's things, so it is left out.
        return Access.model_validate({**common, "tenant": DEFAULT_TENANT, "actor": "", "user_id": "", "objects": []})


async def record_access(log: AuditLog, access: Access, id: int | None = None) -> int | None:
    """Adds it, or with `id` amends that entry. Gives the entry's id, if there is one."""
    try:
        if not id:
            return await log.add(access)
        await log.amend(id, access)
    except Unavailable as error:  # what was done is done, and an error now would tell the client otherwise
        logger.error("This could not be written to the audit log: %s (%s)", access.model_dump_json(), error)
    return id


def bounded_objects(objects: Iterable[str]) -> list[str]:
    names = list(dict.fromkeys(storable(name[:_MAX_NAME_LENGTH]) for name in objects))
    more = len(names) - _MAX_OBJECTS
    return [*names[:_MAX_OBJECTS], f"more:{more}"] if more > 0 else names
