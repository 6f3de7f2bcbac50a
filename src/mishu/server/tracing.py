"""Each request's trace. It continues the caller's, if they send a `traceparent` header."""

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mishu.telemetry import Observer, activity_scope, span

_METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")


class TracingMiddleware:
    def __init__(self, app: ASGIApp, observer: Observer) -> None:
        self._app = app
        self._observer = observer

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] == "/healthz":
            await self._app(scope, receive, send)
            return
        method = scope["method"] if scope["method"] in _METHODS else "OTHER"
        with (
            activity_scope(Headers(scope=scope).get("traceparent", ""), observer=self._observer) as activity,
            span("HTTP", method) as said,
        ):

            async def stamped(message: Message) -> None:
                if message["type"] == "http.response.start":
                    MutableHeaders(scope=message).append("X-Trace-Id", activity.trace_id)
                    said.update(
                        {
                            "http.route": getattr(scope.get("route"), "path", None),
                            "http.response.status_code": message["status"],
                        }
                    )
                    said.update({"error.type": str(message["status"])} if message["status"] >= 500 else {})
                await send(message)

            await self._app(scope, receive, stamped)
