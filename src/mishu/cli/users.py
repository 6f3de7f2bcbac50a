"""keys and users."""

from typing import Annotated

import typer

from mishu.cli.common import HERE, CommandGroup, Roles, Tenant, Workspace, note, run_in_workspace, show

keys = CommandGroup(help="Create, list and revoke API keys.")
users = CommandGroup(help="Manage users and their roles.")


@keys.command("create")
def create_key(
    user: Annotated[str, typer.Option(help="Added to the directory if new.")],
    roles: Roles = None,
    service: Annotated[bool, typer.Option("--service", help="Let the key act for any user of its tenant.")] = False,
    tenant: Tenant = "default",
    workspace: Workspace = HERE,
) -> None:
    """Grant the roles and print a new key. It cannot be shown again."""
    show(run_in_workspace(workspace, lambda services: services.keys.create(tenant, user, roles or (), service)).key)


@keys.command("list")
def list_keys(tenant: Tenant = "default", workspace: Workspace = HERE) -> None:
    """List keys by id, with their last characters."""
    for key in run_in_workspace(workspace, lambda services: services.keys.all(tenant)):
        kind, state = "service" if key.service else "user", "revoked" if key.revoked_at else "active"
        show(f"{key.id}\t...{key.hint}\t{key.user_id}\t{kind}\t{state}\t{key.created_at:%Y-%m-%d}")


@keys.command("revoke")
def revoke_key(
    key: Annotated[str, typer.Argument(help="The key, or its id.")],
    tenant: Tenant = "default",
    workspace: Workspace = HERE,
) -> None:
    """Revoke a key. A running server refuses it from the next request."""
    revoked = run_in_workspace(workspace, lambda services: services.keys.revoke(tenant, key))
    note(f"Revoked {revoked.id}, a key of {revoked.user_id}.")


@users.command("list")
def list_users(tenant: Tenant = "default", workspace: Workspace = HERE) -> None:
    """List users with their roles and attributes."""
    for user in run_in_workspace(workspace, lambda services: services.users.all(tenant)):
        attributes = " ".join(f"{name}={value}" for name, value in user.attributes.items())
        show(f"{user.user_id}\t{','.join(user.roles)}\t{attributes}")


@users.command("set")
def set_user(
    user: str,
    roles: Roles = None,
    drop: Annotated[list[str] | None, typer.Option("--drop-role", metavar="ROLE", help="Take a role away.")] = None,
    attribute: Annotated[list[str] | None, typer.Option(metavar="NAME=VALUE", help="No value removes it.")] = None,
    tenant: Tenant = "default",
    workspace: Workspace = HERE,
) -> None:
    """Add a user, grant or drop roles, and set attributes."""
    if any("=" not in pair for pair in attribute or ()):
        raise typer.BadParameter("write it as NAME=VALUE", param_hint="--attribute")
    changes = {name: value or None for name, _, value in (pair.partition("=") for pair in attribute or ())}
    changed = run_in_workspace(
        workspace, lambda services: services.users.amend(tenant, user, roles or (), drop or (), changes)
    )
    note(f"{changed.user_id} has the roles: {', '.join(changed.roles) or 'none'}.")


@users.command("remove")
def remove_user(user: str, tenant: Tenant = "default", workspace: Workspace = HERE) -> None:
    """Take away a user's roles, revoke their keys and stop their runs. Their memory stays until it is erased."""
    run_in_workspace(workspace, lambda services: services.users.remove(tenant, user))
    note(f"Removed {user}.")
