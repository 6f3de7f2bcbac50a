"""The user directory."""

from collections.abc import Sequence

import sqlalchemy as sa
from pydantic import JsonValue

from mishu.core import NotFound, Principal, checked, now
from mishu.store import Database, insert_new, lock
from mishu.store.tables import api_keys, users

_PRINCIPALS = sa.select(users.c.tenant, users.c.user_id, users.c.roles, users.c.attributes)


def read_user(connection: sa.Connection, tenant: str, user_id: str) -> Principal | None:
    row = connection.execute(_PRINCIPALS.where(users.c.tenant == tenant, users.c.user_id == user_id)).first()
    return Principal(**row._mapping) if row else None


def write_user(
    connection: sa.Connection,
    tenant: str,
    user_id: str,
    *,
    grant: Sequence[str] = (),
    roles: Sequence[str] | None = None,
    attributes: dict[str, JsonValue] | None = None,
) -> Principal:
    old = checked(Principal, tenant=tenant, user_id=user_id, roles=[*(roles or ()), *grant])
    lock(connection, "user", tenant, user_id)
    old = read_user(connection, tenant, user_id) or old
    user = checked(
        Principal,
        tenant=tenant,
        user_id=user_id,
        roles=sorted({*(old.roles if roles is None else roles), *grant}),
        attributes=old.attributes if attributes is None else attributes,
    )
    row = user.model_dump(mode="json")
    connection.execute(insert_new(connection, users), {**row, "created_at": now()})
    connection.execute(users.update().where(users.c.tenant == tenant, users.c.user_id == user_id).values(row))
    return user


class Users:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def principal(self, tenant: str, user_id: str) -> Principal:
        """Someone who is not in the directory has no roles."""
        stranger = checked(Principal, tenant=tenant, user_id=user_id)
        return await self._database.read(lambda connection: read_user(connection, tenant, user_id)) or stranger

    async def put(
        self,
        tenant: str,
        user_id: str,
        *,
        grant: Sequence[str] = (),
        roles: Sequence[str] | None = None,
        attributes: dict[str, JsonValue] | None = None,
    ) -> Principal:
        """Add the user if new. `grant` adds roles; `roles` and `attributes` replace what is there."""
        return await self._database.write(
            lambda connection: write_user(connection, tenant, user_id, grant=grant, roles=roles, attributes=attributes)
        )

    async def remove(self, tenant: str, user_id: str) -> None:
        """Take away the user's roles and revoke their keys. Their memory stays until it is erased."""

        def remove(connection: sa.Connection) -> None:
            gone = connection.execute(users.delete().where(users.c.tenant == tenant, users.c.user_id == user_id))
            if not gone.rowcount:
                raise NotFound(f"The tenant '{tenant}' has no user '{user_id}'. `mishu users list` shows them.")
            theirs = (api_keys.c.tenant == tenant) & (api_keys.c.user_id == user_id)
            connection.execute(
                api_keys.update().where(theirs, api_keys.c.revoked_at.is_(None)).values(revoked_at=now())
            )

        checked(Principal, tenant=tenant, user_id=user_id)
        await self._database.write(remove)

    async def all(self, tenant: str) -> list[Principal]:
        query = _PRINCIPALS.where(users.c.tenant == tenant).order_by(users.c.user_id)
        return await self._database.read(lambda c: [Principal(**row._mapping) for row in c.execute(query)])
