"""The user directory."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import sqlalchemy as sa
from pydantic import JsonValue

from mishu.core import Conflict, NotFound, Principal, now, storable, validate_arguments
from mishu.store import Database, by, insert_new, lock
from mishu.store.tables import api_keys, runs, users

_PRINCIPALS = sa.select(users.c.tenant, users.c.user_id, users.c.roles, users.c.attributes)


_USER = _PRINCIPALS.where(by(users, "tenant", "user_id"))


def read_user(connection: sa.Connection, tenant: str, user_id: str) -> Principal | None:
    row = connection.execute(_USER, {"_tenant": tenant, "_user_id": user_id}).first()
    return Principal(**row._mapping) if row else None


def change_user(
    connection: sa.Connection, tenant: str, user_id: str, change: Callable[[Principal], dict[str, Any]]
) -> Principal:
    """Adds the user if new. `change` gives the fields to replace."""
    old = validate_arguments(Principal, tenant=tenant, user_id=user_id)
    lock(connection, "user", tenant, user_id)
    old = (known := read_user(connection, tenant, user_id)) or old
    user = validate_arguments(Principal, **{**old.model_dump(), **change(old)})
    row = user.model_dump(mode="json")
    connection.execute(insert_new(connection, users), {**row, "created_at": now()})
    connection.execute(users.update().where(users.c.tenant == tenant, users.c.user_id == user_id).values(row))
    if user != known:  # a run must not go on with roles that its owner has lost
        connection.execute(_unfinished(tenant, user_id).values(principal=row))
    return user


def remove_user(connection: sa.Connection, tenant: str, user_id: str) -> None:
    gone = connection.execute(users.delete().where(users.c.tenant == tenant, users.c.user_id == user_id))
    if not gone.rowcount:
        raise NotFound(f"The tenant '{tenant}' has no user '{user_id}'. `mishu users list` shows them.")
    nobody = Principal(tenant=tenant, user_id=user_id).model_dump(mode="json")
    connection.execute(_unfinished(tenant, user_id).values(principal=nobody, deadline=now()))
    theirs = (api_keys.c.tenant == tenant) & (api_keys.c.user_id == user_id)
    connection.execute(api_keys.update().where(theirs, api_keys.c.revoked_at.is_(None)).values(revoked_at=now()))


def _unfinished(tenant: str, user_id: str) -> sa.Update:
    theirs = (runs.c.tenant == tenant, runs.c.user_id == user_id, runs.c.status.in_(("running", "paused")))
    return runs.update().where(*theirs).values(revision=runs.c.revision + 1)


class Users:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def principal(self, tenant: str, user_id: str) -> Principal:
        """Someone who is not in the directory has no roles."""
        stranger = validate_arguments(Principal, tenant=tenant, user_id=user_id)
        return await self.find(tenant, user_id) or stranger

    async def find(self, tenant: str, user_id: str) -> Principal | None:
        return await self._database.read(lambda connection: read_user(connection, tenant, user_id))

    async def identify(self, tenant: str, id: str, email: str) -> str:
        """The user with this id, or else the only one with this address, as their `email` or their id.

        Anyone else keeps the id that was given, or the address.
        """
        id, email = storable(id), storable(email).lower()
        addresses = (sa.func.lower(users.c.attributes["email"].as_string()), sa.func.lower(users.c.user_id))
        query = sa.select(users.c.user_id).where(users.c.tenant == tenant, sa.or_(*(one == email for one in addresses)))

        def identify(connection: sa.Connection) -> str:
            found = connection.scalars(query).all() if email and not read_user(connection, tenant, id) else []
            if len(found) > 1:
                raise Conflict(f"Several users have the address '{email}'. Leave it as the `email` of one of them.")
            return found[0] if found else id or email

        return await self._database.read(identify)

    async def put(
        self,
        tenant: str,
        user_id: str,
        roles: Sequence[str] | None,
        attributes: dict[str, JsonValue] | None,
        expected_roles: Sequence[str] | None = None,
    ) -> Principal:
        """Replace whichever of the two is given, unless the user has other roles than the caller expects."""
        given = {"roles": roles and sorted(set(roles)), "attributes": attributes}
        fields = {name: value for name, value in given.items() if value is not None}

        def change(old: Principal) -> dict[str, Any]:
            if expected_roles is not None and set(expected_roles) != set(old.roles):
                raise Conflict(f"The roles of '{user_id}' have changed since you read them. Read them again.")
            return fields

        return await self._database.write(lambda connection: change_user(connection, tenant, user_id, change))

    async def amend(
        self, tenant: str, user_id: str, grant: Sequence[str], drop: Sequence[str], attributes: Mapping[str, str | None]
    ) -> Principal:
        """An attribute of None is removed."""

        def change(old: Principal) -> dict[str, Any]:
            merged = {name: value for name, value in {**old.attributes, **attributes}.items() if value is not None}
            return {"roles": sorted({*old.roles, *grant} - set(drop)), "attributes": merged}

        return await self._database.write(lambda connection: change_user(connection, tenant, user_id, change))

    async def remove(self, tenant: str, user_id: str) -> None:
        """Take away the user's roles, revoke their keys and stop their runs. Their memory stays until it is erased."""
        validate_arguments(Principal, tenant=tenant, user_id=user_id)
        await self._database.write(lambda connection: remove_user(connection, tenant, user_id))

    async def all(self, tenant: str) -> list[Principal]:
        query = _PRINCIPALS.where(users.c.tenant == tenant).order_by(users.c.user_id)
        return await self._database.read(lambda c: [Principal(**row._mapping) for row in c.execute(query)])
