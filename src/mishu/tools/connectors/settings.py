"""What a file in connectors/ holds."""

import re
from collections.abc import Iterable
from typing import Annotated, Self
from urllib.parse import quote

import httpx
from pydantic import AfterValidator, ConfigDict, Field, SecretStr, model_validator

from mishu.core import DEFAULT_TENANT, Name, Text, Value
from mishu.tools import EffectClass, ToolContext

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


_SHORTEST_SECRET = 6


def is_url(text: str) -> bool:
    return "://" in text


def check_url(text: str) -> str:
    try:
        url = httpx.URL(text)
    except (httpx.InvalidURL, ValueError):
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host or (url.port or 0) > 65535 or " " in text:
        raise ValueError("must be an address such as https://api.example.com/v1")
    if url.userinfo:
        raise ValueError("holds a user name or password; move it to `headers`")
    return text


def check_base_url(text: str) -> str:
    if "?" in check_url(text) or "#" in text:
        raise ValueError("cannot hold ? or #, since paths are added to it")
    return text.rstrip("/")


def redacted_url(url: str) -> str:
    """An address without the key that its query may carry."""
    return url.partition("?")[0]


def _check_header_name(name: str) -> str:
    if not re.fullmatch(HEADER_NAME, name):
        raise ValueError("is not a header's name; use ASCII letters, digits and -")
    if is_own_header(name):
        raise ValueError("is set by Mishu for each call; remove it")
    return name


def _check_header_value(value: SecretStr) -> SecretStr:
    text = value.get_secret_value().strip()
    if not re.fullmatch(r"[ -~]*", text):
        raise ValueError("holds a character that no header can; copy it again")
    return SecretStr(text)


Seconds = Annotated[float, Field(gt=0)]
HeaderName = Annotated[str, AfterValidator(_check_header_name)]
HeaderValue = Annotated[SecretStr, AfterValidator(_check_header_value)]


class ToolOverride(Value):
    effect: EffectClass | None = None
    approval: bool | Name | None = None
    roles: tuple[Name, ...] | None = None
    trusted: bool | None = None
    timeout: Seconds | None = None


class ConnectorSettings(Value):
    model_config = ConfigDict(hide_input_in_errors=True)

    openapi: Annotated[Text, AfterValidator(lambda text: check_url(text) if is_url(text) else text)] | None = None
    base_url: Annotated[str, AfterValidator(check_base_url)] | None = None
    command: Text | None = None
    args: tuple[str, ...] = ()
    env: dict[str, SecretStr] = {}
    url: Annotated[str, AfterValidator(check_url)] | None = None
    headers: dict[HeaderName, HeaderValue] = {}
    roles: tuple[Name, ...] = ()
    tenants: tuple[Name, ...] = (DEFAULT_TENANT,)
    trusted: bool = False
    timeout: Seconds = 60
    include: tuple[str, ...] = ("*",)
    tools: dict[str, ToolOverride] = {}

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if sum(map(bool, (self.openapi, self.command, self.url))) != 1:
            raise ValueError("needs exactly one of `openapi` (a document), `command` or `url` (an MCP server)")
        if self.base_url and not self.openapi:
            raise ValueError("`base_url` goes only with `openapi`; remove it")
        if (self.args or self.env) and not self.command:
            raise ValueError("`args` and `env` go only with `command`; remove them")
        if self.headers and self.command:
            raise ValueError("a `command` takes no `headers`; pass its secrets in `env`")
        return self

    def plain_headers(self) -> dict[str, str]:
        return {name: value.get_secret_value() for name, value in self.headers.items()}

    def redacted(self, text: str) -> str:
        """Servers repeat a key that they refuse, with or without the `Bearer` before it."""
        values = [value.get_secret_value() for value in (*self.headers.values(), *self.env.values())]
        for secret in sorted({*values, *(value.rpartition(" ")[2] for value in values)}, key=len, reverse=True):
            if len(secret) >= _SHORTEST_SECRET:
                text = text.replace(secret, "[secret]")
        return text

    def excerpt(self, text: str) -> str:
        """Another system's words, fit for an error message."""
        return " ".join(self.redacted(text).split())[:500]
