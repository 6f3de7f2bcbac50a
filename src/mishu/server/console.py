"""The console's built files, and the demo's sign-in."""

import asyncio
import gzip
from collections.abc import Sequence
from importlib.resources import files
from ipaddress import ip_address
from pathlib import Path

from fastapi import APIRouter, Request, Response

from mishu.auth import Keys, Users
from mishu.core import Forbidden, NotFound, Principal, Value
from mishu.declarations import read_yaml

FILES = Path(__file__).with_name("console_files")

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}
# Not `mimetypes`, which on Windows can call a script plain text.
_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml", ".txt": "text/plain"}
_UNBUILT = """<!doctype html><html lang="en"><meta charset="utf-8"><title>Mishu</title>
<h1>The console has not been built</h1>
<p>In Mishu's checkout, run <code>scripts/setup</code> or <code>pip install .</code>, which build it.
The <a href="docs">API</a> works without it.</p>
<p lang="zh">控制台尚未构建。请在 Mishu 的源码目录中运行 <code>scripts/setup</code> 或 <code>pip install .</code>。</p>
"""


def console_router(has_demo: bool) -> APIRouter:
    router = APIRouter(include_in_schema=False)
    packed: dict[str, bytes] = {}

    @router.api_route("/", methods=["GET", "HEAD"])
    async def home(request: Request) -> Response:
        page = await _read(FILES / "index.html") or _UNBUILT.encode()
        if has_demo and is_local(request):
            page = page.replace(b"<html", b"<html data-demo", 1)
        return Response(page, headers=_HEADERS, media_type="text/html")

    @router.get("/console/{name}")
    async def asset(name: str, request: Request) -> Response:
        file = FILES / "console" / name
        if file.suffix not in _TYPES or file.name != name or not (data := await _read(file)):
            raise NotFound("The console has no such file. Reload the page.")
        headers = _HEADERS | {"Vary": "Accept-Encoding"}
        if file.suffix != ".txt":  # the others have their content's hash in their names
            headers["Cache-Control"] = "public, max-age=31536000, immutable"
            if "gzip" in request.headers.get("accept-encoding", ""):
                data = packed[name] = packed.get(name) or await asyncio.to_thread(gzip.compress, data)
                headers["Content-Encoding"] = "gzip"
        return Response(data, headers=headers, media_type=_TYPES[file.suffix])

    return router


async def _read(file: Path) -> bytes | None:
    try:
        return await asyncio.to_thread(file.read_bytes)
    except OSError:
        return None


# The demo's sign-in. It hands out keys, so only a page of this server, in a browser on this machine, may have it.

_PROXY_HEADERS = ("forwarded", "via", "x-forwarded-for", "x-forwarded-host", "x-forwarded-proto", "x-real-ip")


class DemoPerson(Principal):
    """`about` and `examples` are by language."""

    key: str
    about: dict[str, str]
    examples: dict[str, list[str]]


class Demo(Value):
    people: list[DemoPerson]
    model: str | None


async def demo_people(users: Users, keys: Keys, principals: Sequence[Principal]) -> list[DemoPerson]:
    """Each with a new key. One who is in the directory already keeps the roles that they have there."""
    if not principals:
        return []
    known = {user.user_id for user in await users.all(principals[0].tenant)}
    tour, people = read_yaml(Path(str(files("mishu.workspace") / "sample" / "tour.yaml"))), []
    for person in principals:
        if person.user_id not in known:
            await users.put(person.tenant, person.user_id, roles=person.roles, attributes=person.attributes)
        key = (await keys.create(person.tenant, person.user_id)).key
        people.append(DemoPerson(**person.model_dump(), **tour[person.user_id], key=key))
    return people


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return False


def is_local(request: Request) -> bool:
    """A name other than `localhost` may be a stranger's that resolves here. A bare nginx shows by its HTTP/1.0."""
    name, _, port = request.headers.get("host", "").rpartition(":")
    name = name if port.isdigit() else request.headers.get("host", "")
    return (
        all(end and is_loopback(end[0]) for end in (request.scope.get("client"), request.scope.get("server")))
        and (name == "localhost" or is_loopback(name.strip("[]")))
        and request.scope["http_version"] != "1.0"
        and not any(header in request.headers for header in _PROXY_HEADERS)
    )


def demo_router(demo: Demo) -> APIRouter:
    router = APIRouter(include_in_schema=False)

    @router.post("/console/demo")
    async def sign_in(request: Request, response: Response) -> Demo:
        if not is_local(request) or request.headers.get("origin") != f"http://{request.headers['host']}":
            raise Forbidden("The demo signs in only its own page on this machine. Paste one of the keys it printed.")
        response.headers["Cache-Control"] = "no-store"
        return demo

    return router
