"""Every tool of a workspace, by name."""

import asyncio
import difflib
from collections.abc import Awaitable, Sequence
from contextlib import AbstractContextManager
from fnmatch import fnmatchcase
from typing import TypeVar

from pydantic import JsonValue

from mishu.core import Forbidden, NotFound, Principal, SettingsError
from mishu.runtime import Effect, Found, Invocation, Uncertain
from mishu.telemetry import span
from mishu.tools.results import as_json
from mishu.tools.values import Tool, ToolContext, ToolSource

T = TypeVar("T")


class Toolbox:
    def __init__(self) -> None:
        self._tools: dict[str, Tool] = {}
        self._hidden: dict[str, Tool] = {}
        self._sources: list[ToolSource] = []

    def add(self, tool: Tool, origin: object = "Mishu") -> None:
        if tool.name in self._tools:
            raise SettingsError(f"{origin}: there is a tool named '{tool.name}' already. Rename this one.")
        self._tools[tool.name] = tool

    def add_hidden(self, tool: Tool) -> None:
        """One that a flow names itself, and that no pattern offers to a model."""
        self._hidden[tool.name] = tool

    def connect(self, source: ToolSource) -> None:
        self._sources.append(source)

    async def close(self) -> None:
        for source in self._sources:
            await source.close()

    def check(self, patterns: Sequence[str], origin: object) -> None:
        """Refuse a name that can match nothing. A connector's own names are known only once it is contacted."""
        known = [*self._tools, *(source.name for source in self._sources)]
        for pattern in patterns:
            if not any(fnmatchcase(name, pattern) for name in known) and not self._sources_of(pattern):
                nearest = difflib.get_close_matches(pattern, known, 1, cutoff=0)[0]
                raise SettingsError(f"{origin}: there is no tool or connector '{pattern}'. Did you mean '{nearest}'?")

    async def matching(self, patterns: Sequence[str]) -> list[Tool]:
        """A pattern is a tool's name, a connector's, or either with `*`."""
        found: dict[str, Tool] = {}
        for pattern in patterns:
            own = [tool for tool in self._tools.values() if fnmatchcase(tool.name, pattern)]
            for source in self._sources_of(pattern) if pattern not in self._tools else ():
                whole = fnmatchcase(source.name, pattern)
                own += [tool for tool in await source.tools() if whole or fnmatchcase(tool.name, pattern)]
            if not own:
                raise NotFound(f"There is no tool '{pattern}'. `mishu tools` lists them.")
            found |= {tool.name: self._tools.get(tool.name, tool) for tool in own}
        return list(found.values())

    async def get(self, name: str) -> Tool:
        if name in self._tools:
            return self._tools[name]
        for source in self._sources_of(name):
            for tool in await source.tools():
                if tool.name == name:
                    return tool
        raise NotFound(f"There is no tool '{name}'. `mishu tools` lists them.")

    async def effect(self, name: str) -> Effect:
        """The tool as the runtime calls it."""
        tool = self._hidden.get(name) or await self.get(name)
        find, undo = tool.lookup, tool.compensate

        async def call(invocation: Invocation) -> JsonValue:
            require_allowed(tool, invocation.principal)  # roles may have changed while the run waited for approval
            with tool_span(tool):
                return as_json(await _in_time(tool, tool.call(_context(invocation), invocation.arguments)))

        async def lookup(invocation: Invocation) -> Found | None:
            assert find
            found = await _in_time(tool, find(_context(invocation), invocation.arguments))
            return found and Found(as_json(found.result))

        async def compensate(invocation: Invocation, result: JsonValue) -> None:
            assert undo
            await _in_time(tool, undo(_context(invocation), invocation.arguments, result))

        return Effect(call, tool.effect != "once", lookup if find else None, compensate if undo else None)

    def _sources_of(self, pattern: str) -> list[ToolSource]:
        return [s for s in self._sources if fnmatchcase(s.name, pattern) or pattern.startswith(f"{s.name}_")]


def tool_span(tool: Tool) -> AbstractContextManager[object]:
    return span("execute_tool", tool.name, **{"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": tool.name})


def require_allowed(tool: Tool, principal: Principal) -> None:
    if not tool.allows(principal):
        raise Forbidden(f"'{principal.user_id}' may not use the tool '{tool.name}'.")


def _context(invocation: Invocation) -> ToolContext:
    return ToolContext(invocation.principal, invocation.run_id, invocation.key)


async def _in_time(tool: Tool, work: Awaitable[T]) -> T:
    try:
        async with asyncio.timeout(tool.timeout):
            return await work
    except TimeoutError:
        raise Uncertain(f"'{tool.name}' did not answer within {tool.timeout:g} s.") from None
