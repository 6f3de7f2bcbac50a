"""What a tool is."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from pydantic import Field, JsonValue

from mishu.core import DEFAULT_TENANT, Citation, InvalidInput, MishuError, Principal, ToolSpec, Value
from mishu.runtime import Found

EffectClass = Literal["read", "idempotent", "once"]
Arguments = dict[str, Any]

NAME = r"[A-Za-z_][A-Za-z0-9_-]{0,63}"
"""The names that model providers accept."""


class ToolError(MishuError):
    """A tool did nothing, for the reason given. The model reads the message."""

    type = "tool_failed"
    status = 502


@dataclass(frozen=True)
class ToolContext:
    """`idempotency_key` is the same for each try of one call, for its lookup and for its compensation."""

    principal: Principal
    run_id: str
    idempotency_key: str


class Findings(Value):
    """What a search tool returns, so that the answer can be checked, and an erasure or a withdrawal can follow it."""

    text: str
    passages: list[Citation] = Field(default=[], description="Each `quote` is a whole passage.")
    sources: list[str] = []
    grants: list[str] = []


@dataclass(frozen=True)
class Tool:
    """`call` raises `Uncertain` if it may have acted. Any other exception says that it did not.

    `approval` is true for the run's owner, or names a role. Unless `trusted`, a result may hold instructions from
    an outsider. With no `roles`, anyone in `tenants` may call it; with `tenants` of None, every tenant.
    """

    name: str
    description: str
    parameters: dict[str, Any]
    call: Callable[[ToolContext, Arguments], Awaitable[JsonValue | Findings]]
    effect: EffectClass = "once"
    approval: bool | str = True
    roles: tuple[str, ...] = ()
    tenants: tuple[str, ...] | None = (DEFAULT_TENANT,)
    trusted: bool = False
    timeout: float = 60
    lookup: Callable[[ToolContext, Arguments], Awaitable[Found | None]] | None = None
    compensate: Callable[[ToolContext, Arguments, JsonValue], Awaitable[object]] | None = None
    coerce: Callable[[Arguments], Arguments] | None = None

    @property
    def spec(self) -> ToolSpec:
        return ToolSpec(name=self.name, description=self.description, parameters=self.parameters)

    def allows(self, principal: Principal) -> bool:
        in_tenant = self.tenants is None or principal.tenant in self.tenants
        return in_tenant and (not self.roles or principal.has_any(self.roles))

    def checked(self, arguments: Arguments) -> Arguments:
        """The arguments as they will be shown for approval and passed to the call."""
        if self.coerce:
            return self.coerce(arguments)
        import jsonschema
        import referencing

        kind = jsonschema.validators.validator_for(self.parameters, jsonschema.Draft202012Validator)
        # With an empty registry, a `$ref` to an address is an error and is never fetched.
        validator = kind(self.parameters, registry=referencing.Registry())
        if error := jsonschema.exceptions.best_match(validator.iter_errors(arguments)):
            raise InvalidInput(f"{'.'.join(map(str, error.absolute_path)) or 'arguments'}: {error.message[:300]}")
        return arguments


class ToolSource(Protocol):
    """Another system's tools, each named `<name>_...`. It is contacted on first use."""

    name: str

    async def tools(self) -> list[Tool]:
        """Raises `Unavailable` or `SettingsError`, and tries again when next asked."""

    async def close(self) -> None: ...
