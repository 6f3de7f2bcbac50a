"""Mishu (秘书): a self-hosted assistant that answers from your documents and remembers each person.

The names here are the public Python interface. They load on first use, so importing the package is quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mishu.agents.graphs import Declined, call_tool
    from mishu.core import (
        Citation,
        Conflict,
        Forbidden,
        InvalidInput,
        MishuError,
        NotFound,
        Reply,
        RunFailed,
        SettingsError,
        TooLarge,
        Unavailable,
        UnreadableFile,
    )
    from mishu.runtime import Uncertain
    from mishu.sdk import Mishu, User
    from mishu.tools import ToolContext, ToolError, tool

__all__ = [
    "Citation",
    "Conflict",
    "Declined",
    "Forbidden",
    "InvalidInput",
    "Mishu",
    "MishuError",
    "NotFound",
    "Reply",
    "RunFailed",
    "SettingsError",
    "TooLarge",
    "ToolContext",
    "ToolError",
    "Unavailable",
    "Uncertain",
    "UnreadableFile",
    "User",
    "call_tool",
    "tool",
]

_HOMES = {
    "Mishu": "sdk",
    "User": "sdk",
    "Declined": "agents.graphs",
    "call_tool": "agents.graphs",
    "Uncertain": "runtime",
    "ToolContext": "tools",
    "ToolError": "tools",
    "tool": "tools",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("mishu")
    if name == "text":
        return import_module("mishu.text")
    if name in __all__:
        return getattr(import_module(f"mishu.{_HOMES.get(name, 'core')}"), name)
    raise AttributeError(f"module 'mishu' has no attribute '{name}'")
