"""demo, init and serve."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mishu.cli.common import HERE, Tenant, UserId, Workspace, run_in_workspace, show

if TYPE_CHECKING:
    from mishu.app import Services
    from mishu.core import Principal
    from mishu.gateway.demo import DemoPerson

Host = Annotated[str, typer.Option(help="0.0.0.0 lets other machines in.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")]

_DEMO = Path("mishu-demo")
_NO_MODEL = "none, so replies only quote. Set MISHU_LLM_BASE_URL, MISHU_LLM_MODEL and MISHU_LLM_API_KEY."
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
    _serve(workspace, host, port)


def demo(workspace: Workspace = _DEMO, host: Host = "127.0.0.1", port: Port = 8000) -> None:
    """Create a sample company's workspace and serve it."""
    from mishu.app import create_demo

    _serve(workspace, host, port, create_demo(workspace))


def _serve(workspace: Path, host: str, port: int, demo_users: Sequence["Principal"] = ()) -> None:
    from mishu import gateway
    from mishu.gateway.demo import Demo, demo_people, is_loopback
    from mishu.telemetry import stamp_logs

    async def run(services: "Services") -> None:
        stamp_logs(services.observer)
        with gateway.bind(host, port) as listener:
            people = await demo_people(services.users, services.keys, demo_users)
            model, is_private = services.settings.llm.model or None, is_loopback(listener.getsockname()[0])

            def ready(address: str) -> None:
                serving = f"Mishu is serving {services.workspace} at {address}\nLanguage model: {model or _NO_MODEL}"
                show(f"{serving}\n{_next_steps(address, people, is_private)}")

            sign_in = Demo(people=people, model=model) if people and is_private else None
            await gateway.serve(services, listener, ready, sign_in)

    run_in_workspace(workspace, run, recover=True)


def _next_steps(address: str, people: Sequence["DemoPerson"], is_private: bool) -> str:
    if not people:
        return f"The console is at {address}/ and the API docs are at {address}/docs"
    return _TRY.format(
        address=address,
        signing_in="you are signed in" if is_private else "paste a key, since other machines can reach it",
        people="\n".join(f"  {one.user_id:6} {one.key}  {', '.join(one.roles)}" for one in people),
        key=people[0].key,
    )


def mcp(user: UserId = "local", tenant: Tenant = "default", workspace: Workspace = HERE) -> None:
    """Serve MCP on standard input and output."""
    from mishu.directory import AuditLog
    from mishu.gateway.protocols.mcp_server import serve_stdio
    from mishu.gateway.protocols.mcp_tools import McpService

    async def run(services: "Services") -> None:
        await services.knowledge.folders.sync(services.workspace / "knowledge")
        offered = McpService(services.toolbox, services.chat, services.processes, services.knowledge, services.skills)
        await serve_stdio(offered, services.users, AuditLog(services.database), tenant, user)

    run_in_workspace(workspace, run, recover=True)
