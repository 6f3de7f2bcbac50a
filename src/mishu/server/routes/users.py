"""Users and keys. An admin manages their own tenant's."""

from typing import Annotated

from fastapi import APIRouter, Depends
from pydantic import Field

from mishu.auth import KeyInfo, NewKey
from mishu.core import Name, Principal, Value
from mishu.server.dependencies import CurrentRequest, CurrentUser, KeysDep, UsersDep

router = APIRouter(tags=["Users and keys"])

Roles = Annotated[list[Name], Field(max_length=100)]


async def _admin(ctx: CurrentRequest) -> Principal:
    principal = await ctx.act_for(None)
    principal.require_admin("manage users and keys")
    return principal


AdminUser = Annotated[Principal, Depends(_admin)]


class UserBody(Value):
    roles: Roles | None = None
    attributes: dict[Name, Name | bool | int | float] | None = Field(default=None, max_length=100)
    expected_roles: Roles | None = Field(default=None, description="If the user has others by now, the reply is a 409.")


class KeyBody(Value):
    user_id: Name
    roles: Roles = Field(default=[], description="Added to those that the user has.")
    service: bool = False


class UserList(Value):
    users: list[Principal]


class KeyList(Value):
    keys: list[KeyInfo]


class Removed(Value):
    removed: str


@router.get("/me")
async def who_am_i(asker: CurrentUser) -> Principal:
    """The key's user, with their roles."""
    return asker


@router.get("/users")
async def list_users(users: UsersDep, admin: AdminUser) -> UserList:
    """The tenant's users. For `admin`."""
    return UserList(users=await users.all(admin.tenant))


@router.put("/users/{user_id:path}")
async def put_user(user_id: Name, body: UserBody, users: UsersDep, admin: AdminUser) -> Principal:
    """Add a user, or replace whichever of their roles and attributes you give."""
    return await users.put(admin.tenant, user_id, **body.model_dump())


@router.delete("/users/{user_id:path}")
async def remove_user(user_id: Name, users: UsersDep, admin: AdminUser) -> Removed:
    """Take away their roles and revoke their keys. Their memory stays until it is erased."""
    await users.remove(admin.tenant, user_id)
    return Removed(removed=user_id)


@router.get("/keys")
async def list_keys(keys: KeysDep, admin: AdminUser) -> KeyList:
    """The tenant's keys, without their secrets. For `admin`."""
    return KeyList(keys=await keys.all(admin.tenant))


@router.post("/keys")
async def create_key(body: KeyBody, ctx: CurrentRequest, keys: KeysDep, admin: AdminUser) -> NewKey:
    """Issue a key, which is shown only this once. For `admin`."""
    ctx.on_repeat = "refuse"
    ctx.audit_objects.append(f"user:{body.user_id}")
    return await keys.create(admin.tenant, body.user_id, body.roles, body.service)


@router.delete("/keys/{key_id}")
async def revoke_key(key_id: Name, keys: KeysDep, admin: AdminUser) -> KeyInfo:
    """Revoke a key. For `admin`."""
    return await keys.revoke(admin.tenant, key_id)
