"""demo, init and serve."""

from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mishu.cli.common import HERE, Tenant, Workspace, reporting, show, within

if TYPE_CHECKING:
    from mishu.app import Services

Host = Annotated[str, typer.Option(help="0.0.0.0 lets other machines in.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")]

_DEMO = Path("mishu-demo")
_TRY = """
Sign in at {address}/docs (press Authorize) as one of Chengxi Bank's fictional people:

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
    """Serve the HTTP API."""

    async def prepare(services: "Services") -> Callable[[str], str]:
        return lambda address: f"The API docs are at {address}/docs"

    _serve(workspace, host, port, prepare)


def demo(workspace: Workspace = _DEMO, host: Host = "127.0.0.1", port: Port = 8000) -> None:
    """Create a sample company's workspace and serve it."""
    from mishu.app import create_demo

    with reporting():
        people = create_demo(workspace)

    async def prepare(services: "Services") -> Callable[[str], str]:
        keys, lines = [], []
        known = {user.user_id for user in await services.users.all(people[0].tenant)}
        for person in people:
            if person.user_id not in known:
                await services.users.put(
                    person.tenant, person.user_id, roles=person.roles, attributes=person.attributes
                )
            keys.append((await services.keys.create(person.tenant, person.user_id)).key)
            lines.append(f"  {person.user_id:6} {keys[-1]}  {', '.join(person.roles)}")
        return lambda address: _TRY.format(address=address, people="\n".join(lines), key=keys[0])

    _serve(workspace, host, port, prepare)


def _serve(
    workspace: Path, host: str, port: int, prepare: Callable[["Services"], Awaitable[Callable[[str], str]]]
) -> None:
    from mishu import gateway
    from mishu.telemetry import stamp_logs

    async def run(services: "Services") -> None:
        stamp_logs(services.observer)
        with gateway.bind(host, port) as listener:
            advice = await prepare(services)
            model = services.settings.llm.model or (
                "none, so replies only quote. Set MISHU_LLM_BASE_URL, MISHU_LLM_MODEL and MISHU_LLM_API_KEY."
            )

            def ready(address: str) -> None:
                show(f"Mishu is serving {services.workspace} at {address}\nLanguage model: {model}\n{advice(address)}")

            await gateway.serve(services, listener, ready)

    within(workspace, run, recover=True)


def mcp(
    user: Annotated[str, typer.Option(help="Whose memory and roles to use.")] = "local",
    tenant: Tenant = "default",
    workspace: Workspace = HERE,
) -> None:
    """Serve MCP on standard input and output."""
    from mishu.gateway.protocols.mcp_server import serve_stdio

    async def run(services: "Services") -> None:
        await services.knowledge.folders.sync(services.workspace / "knowledge")
        await serve_stdio(services, lambda: services.users.principal(tenant, user))

    within(workspace, run, recover=True)
