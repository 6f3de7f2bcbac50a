"""Who may read and write a base."""

import re
from typing import Annotated

import sqlalchemy as sa
from pydantic import AfterValidator, Field

from mishu.core import ADMIN, DEFAULT_TENANT, Forbidden, InvalidInput, Name, NotFound, Principal, Value, storable
from mishu.store.tables import bases

_NAME = re.compile(r"\w[\w.-]{0,63}")
_NAME_RULE = "a base's name is up to 64 letters, digits, dots, dashes and underscores"


def check_base_name(kb: str) -> str:
    if not _NAME.fullmatch(kb):
        raise InvalidInput(f"'{storable(kb[:80])}' cannot be used: {_NAME_RULE}.")
    return kb


def _valid_name(kb: str) -> str:
    if not _NAME.fullmatch(kb):
        raise ValueError(_NAME_RULE)
    return kb


class BaseSettings(Value):
    roles: list[Name] = Field(default=[], description="Who may read the base; everyone if empty.")
    editors: list[Name] | None = Field(default=None, description="Who may write to it; `<base>-editor` if absent.")
    tenants: list[Name] = Field(default=[DEFAULT_TENANT], description="Who gets the files of knowledge/<base>/.")


class KnowledgeSettings(Value):
    bases: dict[Annotated[str, AfterValidator(_valid_name)], BaseSettings] = {}

    def of(self, kb: str) -> BaseSettings:
        """Letter case is ignored, so that `HR` in the settings does not leave `hr` open."""
        alike = (settings for name, settings in self.bases.items() if name.casefold() == kb.casefold())
        return self.bases.get(kb) or next(alike, BaseSettings())

    def editors(self, kb: str) -> list[str]:
        editors = self.of(kb).editors
        return [f"{kb}-editor"] if editors is None else editors

    def may_read(self, principal: Principal, kb: str) -> bool:
        """An admin manages documents, but reads them under the same roles as anyone."""
        return not self.of(kb).roles or principal.has_any(self.of(kb).roles)

    def may_write(self, principal: Principal, kb: str) -> bool:
        return principal.is_admin or principal.has_any(self.editors(kb))

    def require_writer(self, principal: Principal, kb: str) -> None:
        if not self.may_write(principal, check_base_name(kb)):
            roles = " or ".join(f"'{role}'" for role in (ADMIN, *self.editors(kb)))
            raise Forbidden(f"Changing the base '{kb}' needs the role {roles}. Grant one with `mishu users set`.")

    def visible(self, connection: sa.Connection, principal: Principal) -> list[str]:
        names = connection.scalars(sa.select(bases.c.name).where(bases.c.tenant == principal.tenant))
        return sorted(kb for kb in names if self.may_read(principal, kb) or self.may_write(principal, kb))

    def require_visible(self, connection: sa.Connection, principal: Principal, kb: str) -> None:
        if check_base_name(kb) not in self.visible(connection, principal):
            raise NotFound(f"There is no base '{kb}' that you may read. GET /v1/knowledge lists them.")
