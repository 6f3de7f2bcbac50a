"""prompts and export."""

import json
from typing import TYPE_CHECKING, Literal

from mishu.cli.common import HERE, CommandGroup, Tenant, Workspace, run_in_workspace, show

if TYPE_CHECKING:
    from mishu.workspace import Services

prompts = CommandGroup(help="Versions of the prompts and model settings.")


@prompts.command("list")
def list_versions(workspace: Workspace = HERE) -> None:
    """List them, oldest first. Set `configuration` in mishu.yaml to go back to one."""
    from mishu.workspace import all_configurations

    async def run(services: "Services") -> None:
        for one in await all_configurations(services.database):
            mark = "  (in use)" * (one.id == services.observer.configuration)
            show(f"{one.id}  {one.created_at:%Y-%m-%d %H:%M} UTC  {one.model or 'no model'}  {one.runs} runs{mark}")

    run_in_workspace(workspace, run)


@prompts.command()
def diff(one: str, other: str, workspace: Workspace = HERE) -> None:
    """Show what changed between two."""
    from mishu.workspace import configuration_diff

    show(run_in_workspace(workspace, lambda services: configuration_diff(services.database, one, other)))


def export(form: Literal["chat", "preference"], tenant: Tenant = "default", workspace: Workspace = HERE) -> None:
    """Print reviewed conversations as JSONL for fine-tuning, with personal details masked."""

    async def run(services: "Services") -> None:
        async for example in services.feedback.training_examples(tenant, form):
            print(json.dumps(example, ensure_ascii=False))

    run_in_workspace(workspace, run)
