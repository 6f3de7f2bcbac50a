"""runs and tools."""

import json
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from mishu.cli.common import (
    HERE,
    AsJson,
    CommandGroup,
    Tenant,
    Workspace,
    local_admin,
    run_in_workspace,
    show,
    show_json,
)

if TYPE_CHECKING:
    from mishu.core import Principal
    from mishu.runtime import RunView
    from mishu.workspace import Services

runs = CommandGroup(help="Start, inspect and steer runs.")

RunId = Annotated[str, typer.Argument(metavar="RUN")]
ActingUser = Annotated[str | None, typer.Option("--user", help="Act as this person; the run's owner if absent.")]


@runs.command()
def start(
    agent: str,
    task: str,
    user: Annotated[str, typer.Option(help="Whose roles to use.")] = "local",
    as_json: AsJson = False,
    tenant: Tenant = "default",
    workspace: Workspace = HERE,
) -> None:
    """Run an agent until it ends or pauses."""
    from mishu.agents import RunRequest
    from mishu.core import validate_arguments

    async def run(services: "Services") -> "RunView":
        await services.read_folders()
        me = await services.users.principal(tenant, user)
        return await services.run_service.wait(
            me, await services.agents.start(me, validate_arguments(RunRequest, flow=agent, input=task))
        )

    _show_end(run_in_workspace(workspace, run), as_json)


@runs.command("list")
def list_runs(
    status: Annotated[str | None, typer.Option(help="running, paused, done, failed or cancelled.")] = None,
    limit: Annotated[int, typer.Option(min=1, max=10_000, help="The most runs to list.")] = 50,
    as_json: AsJson = False,
    tenant: Tenant = "default",
    workspace: Workspace = HERE,
) -> None:
    """List everyone's runs, the latest first."""
    if status not in (None, "running", "paused", "done", "failed", "cancelled"):
        raise typer.BadParameter("use running, paused, done, failed or cancelled", param_hint="--status")
    wanted: Any = status
    found = run_in_workspace(workspace, lambda services: services.run_service.all(local_admin(tenant), wanted, limit))
    if as_json:
        print(_json({"runs": [view.model_dump(mode="json") for view in found]}, 2))
    for view in () if as_json else found:
        waits = f"  waits for {view.pause.kind}" if view.pause else ""
        show(f"{view.id}  {view.created_at:%Y-%m-%d %H:%M}Z  {view.status:9}  {view.flow}  {view.user_id}{waits}")


@runs.command("show")
def show_run(run_id: RunId, as_json: AsJson = False, workspace: Workspace = HERE) -> None:
    """Show a run and its events."""

    async def run(services: "Services", me: "Principal") -> None:
        view, events = await services.run_service.get(me, run_id), await services.runtime.events(run_id)
        if as_json:
            print(_json({**view.model_dump(mode="json"), "events": [e.model_dump(mode="json") for e in events]}, 2))
            return
        for event in events:
            content = "" if event.content is None else _json(event.content)[:100]
            show(f"{event.seq:4} {event.at:%H:%M:%S} {event.kind:12} {event.key or ''} {content}".rstrip())
        _show(view)

    _with_run(workspace, run_id, None, run)


@runs.command()
def resume(
    run_id: RunId,
    answer: Annotated[str | None, typer.Argument(help="yes or no; for a doubt done, retry or failed; or JSON.")] = None,
    pause_id: Annotated[str | None, typer.Option("--pause", help="Which pause, if there are several.")] = None,
    user: ActingUser = None,
    as_json: AsJson = False,
    workspace: Workspace = HERE,
) -> None:
    """Answer a run's question, or with no answer finish a run that was interrupted."""
    from mishu.core import InvalidInput

    async def run(services: "Services", me: "Principal") -> "RunView":
        if answer is not None:
            pauses = (await services.run_service.get(me, run_id)).pauses
            if not pause_id and len(pauses) != 1:
                raise InvalidInput(f"The run waits on {len(pauses)} pauses. See `mishu runs show`, and give --pause.")
            await services.run_service.resume(me, run_id, pause_id or pauses[0].id, _parsed(answer))
        return await services.run_service.wait(me, run_id)

    _show_end(_with_run(workspace, run_id, user, run), as_json)


@runs.command()
def cancel(run_id: RunId, as_json: AsJson = False, workspace: Workspace = HERE) -> None:
    """Stop a run and undo its effects."""

    async def run(services: "Services", me: "Principal") -> "RunView":
        await services.run_service.cancel(me, run_id)
        return await services.run_service.wait(me, run_id)

    _show_end(_with_run(workspace, run_id, None, run), as_json)


@runs.command()
def replay(run_id: RunId, as_json: AsJson = False, workspace: Workspace = HERE) -> None:
    """Rebuild a run from its log, calling no model and no tool, and show what the model saw."""
    found = _with_run(workspace, run_id, None, lambda services, me: services.run_service.replay(me, run_id))
    if as_json:
        show_json(found)
    else:
        for step in found.steps:
            show(f"== {step.key}")
            for prompt in step.prompts:
                for message in prompt["messages"] if isinstance(prompt, dict) else [{"role": "", "content": prompt}]:
                    calls = _json(message["tool_calls"]) if "tool_calls" in message else ""
                    show(f"  [{message['role']}] {message['content']}{calls}".replace("\n", "\n    "))
            show(f"  => {_json(step.result)[:500]}")
        show(f"{found.verdict}: {found.detail}")
    raise typer.Exit(found.verdict == "differs")


def tools(workspace: Workspace = HERE) -> None:
    """List the tools that agents can be given. This contacts every connector."""

    async def run(services: "Services") -> None:
        for tool in await services.toolbox.matching(["*"]):
            rules = [tool.effect, tool.approval and "approval", tool.roles and f"roles {'/'.join(tool.roles)}"]
            show(f"{tool.name} ({', '.join(map(str, filter(None, rules)))}): {tool.description.splitlines()[0][:100]}")

    run_in_workspace(workspace, run)


def _with_run(
    workspace: Path, run_id: str, user: str | None, work: Callable[["Services", "Principal"], Awaitable[Any]]
) -> Any:
    async def run(services: "Services") -> Any:
        owner = (await services.runtime.state(run_id)).principal
        return await work(services, await services.users.principal(owner.tenant, user or owner.user_id))

    return run_in_workspace(workspace, run)


def _show(view: "RunView") -> None:
    show(f"{view.id}: {view.status}")
    for pause in view.pauses:
        whom = f" from the role '{pause.role}'" if pause.role else ""
        show(f"{pause.id}: {pause.kind}{whom}: {_json(pause.question)}")
    if view.pause:
        answers = "done|retry|failed" if view.pause.kind == "in_doubt" else "yes|no"
        show(f"To answer: mishu runs resume {view.id} {answers}{' --user NAME' if view.pause.role else ''}")
    if text := view.error.message if view.error else view.output:
        show(str(text))


def _show_end(view: "RunView", as_json: bool) -> None:
    if as_json:
        show_json(view)
    else:
        _show(view)
    raise typer.Exit(view.status == "failed")


def _parsed(answer: str) -> Any:
    try:
        return json.loads(answer)
    except ValueError:
        return answer


def _json(value: Any, indent: int | None = None) -> str:
    return json.dumps(value, ensure_ascii=False, indent=indent)
