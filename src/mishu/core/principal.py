"""Who is asking, and what they may be offered."""

import re
import secrets

from pydantic import Field, JsonValue

from mishu.core.errors import Forbidden
from mishu.core.values import Name, Value

ADMIN = "admin"
DEFAULT_TENANT = "default"

_GUEST = re.compile("^guest:[0-9a-f]{32}:")


class Principal(Value):
    """Comes from a credential or the directory and is passed explicitly. A model never supplies one."""

    tenant: Name = DEFAULT_TENANT
    user_id: Name
    roles: tuple[Name, ...] = ()
    attributes: dict[str, JsonValue] = {}

    @property
    def is_admin(self) -> bool:
        return ADMIN in self.roles

    @property
    def is_guest(self) -> bool:
        return bool(_GUEST.match(self.user_id))

    @property
    def account(self) -> str:
        """Whose quota pays. For a guest it is the service's."""
        return _GUEST.sub("", self.user_id)

    def guest(self) -> "Principal":
        """Someone unnamed for whom this service asks. They have no roles, and share nothing with any other."""
        return Principal(tenant=self.tenant, user_id=f"guest:{secrets.token_hex(16)}:{self.user_id}"[:200].strip())

    def has_any(self, roles: tuple[str, ...] | list[str]) -> bool:
        return not set(roles).isdisjoint(self.roles)

    def require_admin(self, action: str) -> None:
        if not self.is_admin:
            raise Forbidden(
                f"Only the role '{ADMIN}' may {action}. Grant it with `mishu users set {self.user_id} --role {ADMIN}`."
            )


class Offer(Value):
    """Work that a workspace offers: an agent, a team, a graph or a process. Routing reads its words."""

    description: str = Field(default="", description="What it is for.")
    examples: list[str] = Field(default=[], description="Messages that ask for it.")
    keywords: list[Name] = Field(default=[], description="Words by which a message asks for it.")
    roles: list[Name] = Field(default=[], description="Who may use it; everyone if empty.")
    tenants: list[Name] = Field(default=[DEFAULT_TENANT], description="The tenants whose people may use it.")

    def allows(self, principal: Principal) -> bool:
        return principal.tenant in self.tenants and (not self.roles or principal.has_any(self.roles))

    @property
    def summary(self) -> str:
        return " ".join(self.description.split())[:300]
