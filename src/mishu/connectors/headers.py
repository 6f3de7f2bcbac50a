"""The headers that say who is calling, and those that a model may not set."""

from collections.abc import Iterable
from urllib.parse import quote

from mishu.tools import ToolContext

HEADER_NAME = r"[A-Za-z0-9!#$%&'*+.^_`|~-]+"

_CONTENT = {"accept", "accept-encoding", "content-type", "content-encoding", "content-length", "transfer-encoding"}
_CONNECTION = {"authorization", "cookie", "host", "connection", "upgrade", "expect", "te", "forwarded", "x-real-ip"}
# Gateways let these change a request's method, path or sender.
_REROUTING = ("proxy-", "x-forwarded-", "x-http-method", "x-method-override", "x-original-", "x-rewrite-")


def caller_headers(context: ToolContext, acts: bool) -> dict[str, str]:
    caller = context.principal
    return {
        "X-Mishu-Tenant": quote(caller.tenant, safe=""),
        "X-Mishu-User": quote(caller.user_id, safe=""),
        "X-Mishu-Roles": ",".join(quote(role, safe="") for role in caller.roles),
        **({"Idempotency-Key": context.idempotency_key} if acts else {}),
    }


def is_own_header(name: str) -> bool:
    return _folded(name).startswith("x-mishu-") or _folded(name) == "idempotency-key"


def is_reserved(name: str, configured: Iterable[str]) -> bool:
    taken = {*_CONTENT, *_CONNECTION, *map(_folded, configured)}
    return is_own_header(name) or _folded(name) in taken or _folded(name).startswith(_REROUTING)


def _folded(name: str) -> str:
    """CGI and WSGI servers read `X_User` as `X-User`."""
    return name.lower().replace("_", "-")
