"""The public keys of an identity provider."""

import asyncio
import logging
import math
import time
from contextlib import suppress
from ipaddress import ip_address
from typing import Any

import httpx
import jwt
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.serialization import load_pem_public_key

from mishu.core import Unavailable

logger = logging.getLogger(__name__)

_PATIENCE = 5
# An outage of the provider should not lock everyone out, nor keep a withdrawn key alive for ever.
_LONGEST_KEPT = 86_400
# HTTP_PROXY would carry plain http off this machine.
_DIRECT = {"http://": None}


class NoSigningKeys(Unavailable):
    seconds = 10


def is_secure(address: str) -> bool:
    """Whoever could change the keys on their way could sign in as anyone, so plain http must not leave this machine."""
    try:
        url = httpx.URL(address)
        if url.scheme == "http":
            return url.host == "localhost" or ip_address(url.host).is_loopback
    except (httpx.InvalidURL, ValueError):
        return False
    return url.scheme == "https" and bool(url.host)


def public_key_of(pem: str) -> Any:
    try:
        return load_pem_public_key(pem.encode())
    except (ValueError, UnsupportedAlgorithm):
        raise ValueError("cannot read `public_key`; give the text that starts -----BEGIN PUBLIC KEY-----") from None


class PublishedKeys:
    """Fetched when they are old or a token names a new one, but never more often than `refetch_seconds`."""

    def __init__(self, issuer: str, jwks_url: str | None, keys_seconds: float, refetch_seconds: float) -> None:
        self._issuer = issuer
        self._jwks_url = jwks_url
        self._keys_seconds = keys_seconds
        self._refetch_seconds = refetch_seconds
        self._keys: list[tuple[dict[str, Any], Any]] = []
        self._fetched = self._tried = -math.inf
        self._fetching = asyncio.Lock()

    async def matching(self, id: str | None, algorithm: str) -> list[Any]:
        asked = time.monotonic()
        is_due = asked - self._fetched > self._keys_seconds and not self._fetching.locked()
        if is_due or not self._held(id, algorithm):
            async with self._fetching:
                if asked - self._tried >= self._refetch_seconds:
                    await self._refresh()
        if time.monotonic() - self._fetched > _LONGEST_KEPT:
            raise NoSigningKeys(
                "The identity provider's keys cannot be fetched; the server's log says why. "
                "Try again, or check `sso.issuer` and `sso.jwks_url`."
            )
        return self._held(id, algorithm)

    def _held(self, id: str | None, algorithm: str) -> list[Any]:
        if time.monotonic() - self._fetched > _LONGEST_KEPT:
            return []
        return [key for jwk, key in self._keys if id in (None, jwk.get("kid")) and jwk.get("alg") in (None, algorithm)]

    async def _refresh(self) -> None:
        try:
            async with asyncio.timeout(_PATIENCE), httpx.AsyncClient(mounts=_DIRECT) as client:
                listed = (await _get(client, self._jwks_url or await self._discover(client))).get("keys")
            if not isinstance(listed, list):
                raise ValueError("the answer has no list of `keys`")
            self._keys, self._fetched = _usable(listed), time.monotonic()
        except (httpx.HTTPError, httpx.InvalidURL, TimeoutError, ValueError) as error:
            logger.warning("The identity provider's keys cannot be fetched: %s", str(error) or type(error).__name__)
        self._tried = time.monotonic()

    async def _discover(self, client: httpx.AsyncClient) -> str:
        about = await _get(client, f"{self._issuer.rstrip('/')}/.well-known/openid-configuration")
        if about.get("issuer") != self._issuer:
            raise ValueError(f"it calls itself {about.get('issuer')!r}; set `sso.issuer` to exactly that")
        address = str(about.get("jwks_uri"))
        if not is_secure(address) or not address.startswith(("https://", self._issuer.partition(":")[0] + "://")):
            raise ValueError("its `jwks_uri` is missing or is not https; set `sso.jwks_url`")
        return address


async def _get(client: httpx.AsyncClient, address: str) -> dict[str, Any]:
    found = (await client.get(address)).raise_for_status().json()
    if not isinstance(found, dict):
        raise ValueError("the answer is not a JSON object")
    return found


def _usable(listed: list[Any]) -> list[tuple[dict[str, Any], Any]]:
    keys = []
    for jwk in listed:
        if isinstance(jwk, dict) and jwk.get("use", "sig") == "sig" and jwk.get("kty") in ("RSA", "EC", "OKP"):
            with suppress(jwt.PyJWTError, ValueError, TypeError):  # one key of an unknown kind must not spoil the rest
                keys.append((jwk, jwt.PyJWK(jwk).key))
    return keys
