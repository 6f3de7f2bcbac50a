"""A real MCP server for an office. Run as a script it speaks stdio, or HTTP with `--http`.

It writes `bookings.txt` and `pids.txt` in its working folder.
"""

import asyncio
import os
import socket
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

KEY = "Bearer office-key-1234"


def over_stdio(**settings):
    """A connector's settings."""
    return {"command": sys.executable, "args": [__file__], **settings}


@dataclass
class Running:
    process: subprocess.Popen
    port: int

    def settings(self, path="mcp", **settings):
        """At the path `old` it knows only the protocol that has a handshake and sessions."""
        return {"url": f"http://127.0.0.1:{self.port}/{path}", "headers": {"Authorization": KEY}, **settings}


@contextmanager
def over_http(folder):
    command = [sys.executable, __file__, "--http"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        try:
            port = process.stdout.readline()
            assert port, "the MCP server did not start"
            yield Running(process, int(port))
        finally:
            process.kill()


def _append(file, line):
    with Path(file).open("a", encoding="utf-8") as output:
        print(line, file=output)


def _server():
    from mcp import MCPError, types
    from mcp.server import MCPServer
    from mcp.server.mcpserver import Context, Image
    from mcp.server.mcpserver.exceptions import ToolError

    class Paging(MCPServer):
        async def _handle_list_tools(self, ctx, params):
            tools = (await super()._handle_list_tools(ctx, params)).tools
            start = int(params.cursor) if params and params.cursor else 0
            cursor = str(start + 3) if start + 3 < len(tools) else None
            return types.ListToolsResult(tools=tools[start : start + 3], next_cursor=cursor)

    server = Paging("office", log_level="CRITICAL")

    @server.tool(annotations=types.ToolAnnotations(read_only_hint=True))
    def add(a: int, b: int) -> int:
        """Add two numbers."""
        return a + b

    @server.tool()
    def book_room(room: str) -> str:
        """Book a meeting room."""
        if room == "attic":
            raise ToolError("There is no such room.")
        _append("bookings.txt", room)
        return f"Booked {room}."

    @server.tool(name="desk.assign", annotations=types.ToolAnnotations(idempotent_hint=True))
    def assign_desk(desk: str) -> str:
        """Assign a desk."""
        return desk

    @server.tool()
    def whoami(ctx: Context) -> dict[str, object]:
        """What the server knows of the call and of itself."""
        meta = {key: value for key, value in ctx.request_context.meta.items() if key.startswith("mishu/")}
        return {"meta": meta, "pid": os.getpid(), "cwd": str(Path.cwd()), "env": dict(os.environ)}

    @server.tool()
    def floor_plan():
        """A picture of the floor."""
        return ["Floor 3", Image(data=b"\x89PNG", format="png")]

    @server.tool()
    def fail(code: int, message: str) -> str:
        """Answer with a protocol error."""
        raise MCPError(code, message)

    @server.tool()
    async def wait(seconds: float) -> str:
        """Answer after a while."""
        await asyncio.sleep(seconds)
        return "waited"

    @server.tool()
    async def stall() -> str:
        """Never answer."""
        await asyncio.Event().wait()

    @server.tool()
    def die() -> str:
        """End the server without answering."""
        os._exit(1)

    @server.resource("office://hours")
    def hours() -> str:
        return "Open 9:00 to 18:00."

    @server.resource("office://rooms/{room}")
    def room(room: str) -> str:
        return f"{room} seats eight."

    @server.prompt()
    def invite(guest: str) -> str:
        return f"Write an invitation to {guest}."

    return server


def _serve_http(server):
    import uvicorn
    from starlette.responses import Response

    inner = server.streamable_http_app()
    forgotten, sessions = set(), set()

    async def app(scope, receive, send):
        if scope["type"] == "http":
            headers = dict(scope["headers"])
            session, status = headers.get(b"mcp-session-id"), None
            sessions.add(session)
            if headers.get(b"authorization") != KEY.encode():
                status = 401
            elif scope["path"] == "/forget-sessions":
                forgotten.update(sessions - {None})
                status = 204
            elif session in forgotten:
                status = 404
            elif scope["path"] == "/old":
                status = 400 if headers.get(b"mcp-method") == b"server/discover" else None
                scope = {**scope, "path": "/mcp"}
            if status:
                return await Response(status_code=status)(scope, receive, send)
        await inner(scope, receive, send)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        print(listener.getsockname()[1], flush=True)
        uvicorn.Server(uvicorn.Config(app, ws="none", log_level="critical")).run([listener])


if __name__ == "__main__":
    _append("pids.txt", os.getpid())
    if "--http" in sys.argv:
        _serve_http(_server())
    else:
        _server().run()
