"""API keys. Only a hash is stored; a key is 256 random bits, so a slow hash would add nothing."""

import hashlib
import secrets
from collections.abc import Sequence
from datetime import datetime

import sqlalchemy as sa
from pydantic import Field

from mishu.auth.users import Users, change_user, read_user
from mishu.core import Forbidden, NotFound, Principal, Unauthenticated, Value, new_id, now, storable
from mishu.store import Database, by
from mishu.store.tables import api_keys

_FIX = "Create one with `mishu keys create --user NAME` in the server's workspace."


class KeyInfo(Value):
    id: str
    tenant: str
    user_id: str
    service: bool = Field(description="Whether it may act for any user of its tenant.")
    hint: str = Field(description="The key's last characters.")
    created_at: datetime
    revoked_at: datetime | None


class NewKey(KeyInfo):
    key: str = Field(description="Shown once.")


class Credential(Value):
    principal: Principal
    service: bool

    async def acting_for(self, user_id: str | None, users: Users) -> Principal:
        """A service acts with the named user's roles, never with its own."""
        if user_id is None or user_id == self.principal.user_id:
            return self.principal
        if not self.service:
            raise Forbidden(
                f"This key belongs to '{self.principal.user_id}' and cannot act for '{user_id}'. "
                "Leave out `user_id`, or use a key made with `mishu keys create --service`."
            )
        return await users.principal(self.principal.tenant, user_id)


def _digest(key: str) -> str:
    return hashlib.sha256(key.encode(errors="replace")).hexdigest()


_INFO = [api_keys.c[name] for name in KeyInfo.model_fields]
_BY_DIGEST = api_keys.select().where(by(api_keys, "digest"))


class Keys:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def create(self, tenant: str, user_id: str, roles: Sequence[str] = (), service: bool = False) -> NewKey:
        """Adds the user to the directory if new, and grants the roles."""
        key = f"mishu_{secrets.token_hex(32)}"
        info = KeyInfo(
            id=new_id("key"),
            tenant=tenant,
            user_id=user_id,
            service=service,
            hint=key[-4:],
            created_at=now(),
            revoked_at=None,
        )

        def create(connection: sa.Connection) -> None:
            change_user(connection, tenant, user_id, lambda old: {"roles": sorted({*old.roles, *roles})})
            connection.execute(api_keys.insert(), {**info.model_dump(), "digest": _digest(key)})

        await self._database.write(create)
        return NewKey(**info.model_dump(), key=key)

    async def authenticate(self, key: str) -> Credential:
        """Reads the database each time, so a revocation or a change of roles holds from the next request."""

        def authenticate(connection: sa.Connection) -> Credential:
            row = connection.execute(_BY_DIGEST, {"_digest": _digest(key)}).first()
            if not row:
                raise Unauthenticated(f"This API key is not known here. {_FIX}")
            principal = read_user(connection, row.tenant, row.user_id)
            if row.revoked_at or not principal:
                raise Unauthenticated(f"This API key has been revoked. {_FIX}")
            return Credential(principal=principal, service=row.service)

        return await self._database.glance(authenticate)

    async def revoke(self, tenant: str, id_or_key: str) -> KeyInfo:
        named = (api_keys.c.id == storable(id_or_key)) | (api_keys.c.digest == _digest(id_or_key))
        revoke = (
            api_keys.update()
            .where(api_keys.c.tenant == tenant, named)
            .values(revoked_at=sa.func.coalesce(api_keys.c.revoked_at, sa.literal(now(), api_keys.c.revoked_at.type)))
            .returning(*_INFO)
        )
        if not (row := await self._database.write(lambda connection: connection.execute(revoke).first())):
            raise NotFound(f"The tenant '{tenant}' has no such key. `mishu keys list` shows their ids.")
        return KeyInfo(**row._mapping)

    async def all(self, tenant: str) -> list[KeyInfo]:
        query = sa.select(*_INFO).where(api_keys.c.tenant == tenant).order_by(api_keys.c.id)
        return await self._database.read(lambda c: [KeyInfo(**row._mapping) for row in c.execute(query)])
