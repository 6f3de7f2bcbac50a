"""Names for the permissions that a reply or a run has relied on.

They are recorded when something is read, and checked again whenever the result would be shown or put into a prompt.
So what rests on a withdrawn source is found by tracking, however a model has reworded it.
"""

from collections.abc import Awaitable, Callable, Collection, Iterable
from typing import Protocol

from mishu.core.principal import Principal

WITHDRAWN = "[withdrawn]"
NEVER = "never:"
"""A grant that nobody holds."""

Withdrawn = Callable[[Principal, Collection[str]], Awaitable[set[str]]]
"""Gives those of the grants that the person does not hold now."""


Held = Callable[[Principal, Collection[str]], Awaitable[set[str]]]
"""Gives those of the grants that are of its own kinds, and that the person holds now."""


async def withdrawn(keepers: Iterable[Held], principal: Principal, grants: Collection[str]) -> set[str]:
    """A grant that no keeper knows is not held."""
    lost = {one for one in grants if not (one.startswith("role:") and principal.has_any(one[5:].split("\t")))}
    for held in keepers:
        lost -= await held(principal, lost) if lost else lost
    return lost


class FromDocument(Protocol):
    @property
    def kb(self) -> str: ...
    @property
    def document_id(self) -> str: ...
    @property
    def version(self) -> int: ...


def document_grants(passages: Iterable[FromDocument]) -> list[str]:
    """A person's own files need none: nothing but an erasure takes them away."""
    return [f"document:{one.document_id}:{one.version}" for one in passages if not one.kb.startswith("@")]


def version_grants(citations: Iterable[FromDocument]) -> list[str]:
    """These lapse with a newer version. That keeps a stale answer out of prompts, and hides nothing from people."""
    return [f"version:{one.document_id}:{one.version}" for one in citations if not one.kb.startswith("@")]


def permissions_among(grants: Iterable[str]) -> list[str]:
    return [grant for grant in grants if not grant.startswith("version:")]


def role_grant(*roles: str) -> str:
    """Held by someone with any of the roles. No role's name has a tab."""
    return "role:" + "\t".join(sorted(roles))


def tool_grant(name: str) -> str:
    return f"tool:{name}"
