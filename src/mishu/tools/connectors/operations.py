"""What another system can do, before the settings say who may ask for it."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Protocol

from pydantic import JsonValue

from mishu.tools import Arguments, EffectClass, ToolContext


@dataclass(frozen=True)
class OperationCall:
    """`acts` is false for a read."""

    context: ToolContext
    arguments: Arguments
    acts: bool
    timeout: float

    @property
    def patience(self) -> float:
        """A little under the toolbox's limit, which cannot tell whether the request was ever sent."""
        return self.timeout - min(self.timeout / 10, 0.5)


@dataclass(frozen=True)
class RemoteOperation:
    """`name` is the other system's own, and unique there."""

    name: str
    description: str
    parameters: dict[str, Any]
    effect: EffectClass
    perform: Callable[[OperationCall], Awaitable[JsonValue]]


class RemoteSystem(Protocol):
    async def offers(self) -> list[RemoteOperation]: ...

    async def close(self) -> None: ...
