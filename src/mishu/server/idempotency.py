"""Making a POST with an `Idempotency-Key` safe to repeat."""

import asyncio
import hashlib
import hmac
from contextlib import suppress
from datetime import timedelta
from functools import partial
from typing import Annotated, Any

import sqlalchemy as sa
from fastapi import Header
from python_multipart.multipart import parse_options_header
from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mishu.core import Conflict, DatabaseUnavailable, InvalidInput, MishuError, RunFailed, now
from mishu.server.dependencies import RequestContext
from mishu.store import Database, insert_new
from mishu.store.tables import requests

_TTL = timedelta(hours=24)
_MAX_KEY = 255
_POLL = 0.05
_RETRY = 1


async def declare_header(
    idempotency_key: Annotated[str | None, Header(description="Makes a POST safe to repeat for 24 hours.")] = None,
) -> None:
    pass


class IdempotencyMiddleware:
    """A repeat waits for the first request and gets its response. If the first failed or died, the repeat runs.

    It then runs under the first one's id, from which routes derive the ids of what they store.
    """

    def __init__(self, app: ASGIApp, database: Database) -> None:
        self._app = app
        self._database = database
        self._serving: set[str] = set()
        self._retrying: dict[str, asyncio.Task[None]] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        ctx: RequestContext | None = scope.get("mishu.context")
        key = Headers(scope=scope).get("idempotency-key") if ctx and scope["method"] == "POST" else None
        if not ctx or key is None:
            await self._app(scope, receive, send)
            return
        if not 0 < len(key) <= _MAX_KEY:
            raise InvalidInput(f"An Idempotency-Key has 1 to {_MAX_KEY} characters. A UUID makes a good one.")
        digest = hashlib.sha256(repr((ctx.principal.tenant, ctx.principal.user_id, key)).encode()).hexdigest()
        while digest in self._serving:  # noqa: ASYNC110
            await asyncio.sleep(_POLL)
        if digest in self._retrying:
            raise DatabaseUnavailable("The database failed while this request was being served. Try again in a moment.")
        self._serving.add(digest)
        released = False

        async def release(**outcome: Any) -> None:
            nonlocal released
            if not released:
                released = True
                await self._release(digest, outcome)

        try:
            first = await self._claim(digest, _fingerprint(key, scope, ctx.body), ctx)
            if first.status:
                await _replay(first)(scope, receive, send)
            else:
                ctx.id = first.id
                await self._app(scope, receive, _ResponseRecorder(ctx, send, release))
        except MishuError as error:
            await release(refused=error.status < 500 and not isinstance(error, RunFailed))
            raise
        finally:
            await asyncio.shield(release())

    async def _release(self, digest: str, outcome: dict[str, Any]) -> None:
        """Goes on trying behind an outage, since other servers wait for as long as this one lives and holds the key."""
        write = partial(self._database.write, lambda c: _release(c, digest, self._database.worker, outcome))

        async def retry() -> None:
            while True:
                await asyncio.sleep(_RETRY)
                with suppress(DatabaseUnavailable):
                    return await write()

        try:
            await write()
        except DatabaseUnavailable:
            self._retrying[digest] = task = asyncio.create_task(retry())
            task.add_done_callback(lambda _: self._retrying.pop(digest))
            raise
        finally:
            self._serving.discard(digest)

    async def _claim(self, digest: str, fingerprint: str, ctx: RequestContext) -> Any:
        """The request's row, once it is finished or ours to serve."""
        worker, own = self._database.worker, requests.c.digest == digest
        row = {"digest": digest, "id": ctx.id, "fingerprint": fingerprint, "worker": worker, "created_at": now()}
        gone: list[str] = []

        def claim(connection: sa.Connection) -> Any:
            connection.execute(requests.delete().where(requests.c.created_at < now() - _TTL))
            person = {"tenant": ctx.principal.tenant, "user_id": ctx.principal.user_id}
            connection.execute(insert_new(connection, requests), {**row, **person})
            free = requests.c.worker.is_(None) | requests.c.worker.in_(gone)
            same = requests.c.fingerprint == fingerprint
            connection.execute(
                requests.update().where(own, same, free, requests.c.status.is_(None)).values(worker=worker)
            )
            return connection.execute(requests.select().where(own)).first()

        while True:
            first = await self._database.write(claim)
            if first and first.fingerprint != fingerprint:
                raise Conflict("This Idempotency-Key was used for a different request. Give each request its own.")
            if first and (first.status or first.worker == worker):
                return first
            if first and first.worker and not await self._database.is_alive(first.worker):
                gone.append(first.worker)
            else:
                await asyncio.sleep(4 * _POLL)


class _ResponseRecorder:
    """Stores the response before the client sees it."""

    def __init__(self, ctx: RequestContext, send: Send, release: Any) -> None:
        self._call = ctx
        self._send = send
        self._release = release
        self._held: list[Message] = []

    async def __call__(self, message: Message) -> None:
        ctx = self._call
        if ctx.on_repeat == "rerun":
            await self._release()
            await self._send(message)
            return
        self._held.append(message)
        if message["type"] == "http.response.body" and not message.get("more_body"):
            status, body = self._held[0]["status"], b"".join(part["body"] for part in self._held[1:])
            if status < 400:
                kept = body if ctx.on_repeat == "replay" else None
                await self._release(status=status, body=kept, user_id=ctx.principal.user_id)
            else:
                await self._release(refused=status < 500)
            for held in self._held:
                await self._send(held)


def _release(connection: sa.Connection, digest: str, worker: str, outcome: dict[str, Any]) -> None:
    own = (requests.c.digest == digest) & (requests.c.worker == worker)
    if outcome.get("refused"):  # nothing was done, so the key is free for the corrected request
        connection.execute(requests.delete().where(own))
    else:
        stored = {name: value for name, value in outcome.items() if name in requests.c}
        connection.execute(requests.update().where(own).values(worker=None, **stored))


def _fingerprint(key: str, scope: Scope, body: bytes) -> str:
    """Keyed, so that the stored hash gives no way to guess an erased body. Clients pick a new boundary each time."""
    boundary = parse_options_header(Headers(scope=scope).get("content-type"))[1].get(b"boundary")
    content = body.replace(boundary, b"") if boundary else body
    return hmac.new(key.encode(), ascii(scope["path"]).encode() + content, "sha256").hexdigest()


def _replay(first: Any) -> Response:
    if first.body is None:
        raise Conflict("This request has been carried out. Its response held a secret or erased text, and is not kept.")
    return Response(first.body, first.status, {"Idempotent-Replayed": "true"}, "application/json")
