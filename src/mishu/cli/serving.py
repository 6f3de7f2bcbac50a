"""demo, init and serve."""

from collections.abc import Awaitable, Callable
from pathlib import Path
from socket import socket
from typing import TYPE_CHECKING, Annotated

import typer

from mishu.cli.common import HERE, Tenant, Workspace, reporting, show, within

if TYPE_CHECKING:
    from mishu.app import Services
    from mishu.gateway.demo import Demo

Host = Annotated[str, typer.Option(help="0.0.0.0 lets other machines in.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")]

# What to print once the address is known, and the demo's sign-in.
Prepared = tuple[Callable[[str], str], "Demo | None"]

_DEMO = Path("mishu-demo")
_TRY = """
Open the console at {address}/ and {signing_in}.
These are the keys of Chengxi Bank's fictional people, also for the API docs at {address}/docs:

{people}

Or ask from another terminal:

  curl {address}/v1/chat -H 'Authorization: Bearer {key}' \\
    -H 'Content-Type: application/json' -d '{{"content": "年假可以结转吗？"}}'
"""


def init(
    folder: Annotated[Path | None, typer.Argument(metavar="[DIR]", help="Where; the workspace if absent.")] = None,
    workspace: Workspace = HERE,
) -> None:
    """Create an empty, commented workspace."""
    from mishu.app import create_workspace

    folder = folder or workspace
    with reporting():
        create_workspace(folder)
    show(
        f"Created a workspace in {folder}. In that folder:\n\n"
        "  mishu ingest FILES --kb handbook\n"
        '  mishu ask "A question about them"\n'
        "  mishu keys create --user NAME --role admin\n"
        "  mishu serve"
    )


def serve(workspace: Workspace = HERE, host: Host = "127.0.0.1", port: Port = 8000) -> None:
    """Serve the console and the HTTP API."""

    async def prepare(services: "Services", listener: socket) -> Prepared:
        return lambda address: f"The console is at {address}/ and the API docs are at {address}/docs", None

    _serve(workspace, host, port, prepare)


def demo(workspace: Workspace = _DEMO, host: Host = "127.0.0.1", port: Port = 8000) -> None:
    """Create a sample company's workspace and serve it."""
    from importlib.resources import files

    from mishu.app import create_demo
    from mishu.declarations import read_yaml
    from mishu.gateway.demo import Demo, DemoPerson, is_loopback

    with reporting():
        people = create_demo(workspace)

    async def prepare(services: "Services", listener: socket) -> Prepared:
        known = {user.user_id for user in await services.users.all(people[0].tenant)}
        tour, cast = read_yaml(Path(str(files("mishu.app") / "sample" / "tour.yaml"))), []
        for person in people:
            if person.user_id not in known:
                await services.users.put(
                    person.tenant, person.user_id, roles=person.roles, attributes=person.attributes
                )
            key = (await services.keys.create(person.tenant, person.user_id)).key
            cast.append(DemoPerson(**person.model_dump(), **tour[person.user_id], key=key))
        is_private = is_loopback(listener.getsockname()[0])
        said = {
            "signing_in": "you are signed in" if is_private else "paste a key, since other machines can reach it",
            "people": "\n".join(f"  {one.user_id:6} {one.key}  {', '.join(one.roles)}" for one in cast),
            "key": cast[0].key,
        }
        sign_in = Demo(people=cast, model=services.settings.llm.model or None) if is_private else None
        return lambda address: _TRY.format(address=address, **said), sign_in

    _serve(workspace, host, port, prepare)


def _serve(workspace: Path, host: str, port: int, prepare: Callable[["Services", socket], Awaitable[Prepared]]) -> None:
    from mishu import gateway
    from mishu.telemetry import stamp_logs

    async def run(services: "Services") -> None:
        stamp_logs(services.observer)
        with gateway.bind(host, port) as listener:
            advice, sign_in = await prepare(services, listener)
            model = services.settings.llm.model or (
                "none, so replies only quote. Set MISHU_LLM_BASE_URL, MISHU_LLM_MODEL and MISHU_LLM_API_KEY."
            )

            def ready(address: str) -> None:
                show(f"Mishu is serving {services.workspace} at {address}\nLanguage model: {model}\n{advice(address)}")

            await gateway.serve(services, listener, ready, sign_in)

    within(workspace, run, recover=True)


def mcp(
    user: Annotated[str, typer.Option(help="Whose memory and roles to use.")] = "local",
    tenant: Tenant = "default",
    workspace: Workspace = HERE,
) -> None:
    """Serve MCP on standard input and output."""
    from mishu.directory import AuditLog
    from mishu.gateway.protocols.mcp_server import serve_stdio
    from mishu.gateway.protocols.mcp_tools import McpService

    async def run(services: "Services") -> None:
        await services.knowledge.folders.sync(services.workspace / "knowledge")
        offered = McpService(services.toolbox, services.chat, services.processes, services.knowledge, services.skills)
        await serve_stdio(offered, services.users, AuditLog(services.database), tenant, user)

    within(workspace, run, recover=True)
