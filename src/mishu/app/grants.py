"""Checking recorded grants against what a person may read now."""

from collections.abc import Collection
from dataclasses import dataclass

from mishu.analytics import Analytics
from mishu.core import Principal
from mishu.knowledge import Knowledge
from mishu.tools import Toolbox


@dataclass(frozen=True)
class Grants:
    knowledge: Knowledge
    analytics: Analytics
    toolbox: Toolbox

    async def withdrawn(self, principal: Principal, grants: Collection[str]) -> set[str]:
        """A grant of an unknown kind is not held."""
        if not grants:
            return set()
        named = {grant: grant.partition(":")[::2] for grant in grants}
        data = {grant for grant, (kind, _) in named.items() if kind == "data"}
        ids = {name.rpartition(":")[0] for kind, name in named.values() if kind in ("document", "version")}
        held = data - self.analytics.withdrawn(principal, data)
        for id, version, is_active in await self.knowledge.catalogue.readable_versions(principal, ids):
            held |= {f"{kind}:{id}:{version}" for kind in (("document", "version") if is_active else ("document",))}
        for grant, (kind, name) in named.items():
            if (kind == "role" and principal.has_any(name.split("\t"))) or (
                kind == "tool" and self.toolbox.allows(name, principal)
            ):
                held.add(grant)
        return named.keys() - held
