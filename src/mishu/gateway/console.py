"""The console's built files."""

import asyncio
import gzip
from pathlib import Path

from fastapi import APIRouter, Request, Response

from mishu.core import NotFound
from mishu.gateway.demo import is_local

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
