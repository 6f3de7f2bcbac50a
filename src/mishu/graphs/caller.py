"""The rules for a model's tool calls, applied to a graph's."""

import json
import math
from dataclasses import replace
from typing import Any

from pydantic import JsonValue

from mishu.core import MishuError, ToolCall
from mishu.graphs.calls import Declined
from mishu.runtime import Run
from mishu.tools import Arguments, Caller, Findings, Spent, Tool, Toolbox, ToolContext, ToolError, as_json

_MAX_CALLS = 1000


class GraphCaller(Caller):
    """Code needs a result's own type where a model reads text, and may read the same thing any number of times."""

    def __init__(self, run: Run, toolbox: Toolbox, tainted: bool) -> None:
        self._named: set[str] = set()
        super().__init__(run, toolbox, self._named, {}, _MAX_CALLS, lambda: math.inf, tainted)

    async def result(self, key: str, name: str, arguments: Arguments) -> JsonValue | ToolError:
        self._named.add(name)
        try:
            outcome = await self.call(key, ToolCall(id=key, name=name, arguments=arguments))
        except Spent as spent:
            limit = "repeats a side effect" if str(spent) == "repeats" else f"makes over {_MAX_CALLS:,} tool calls"
            raise MishuError(f"The graph {limit}. Check its loops.") from None
        if outcome.status != "ok":
            return (Declined if outcome.status == "declined" else ToolError)(f"{name}: {outcome.text}")
        if effect := self.run.outcome(f"{key}/effect"):
            return effect.content
        try:
            result: JsonValue = outcome.whole if outcome.findings else json.loads(outcome.text)
        except ValueError:
            return ToolError(f"{name}: Its result is too long to keep.")
        return result

    def _repeat(self, tool: Tool, same: str, earlier: dict[str, Any]) -> str | None:
        return None if tool.effect == "read" else super()._repeat(tool, same, earlier)

    async def _tool(self, name: str) -> Tool:
        tool = await super()._tool(name)

        async def as_json_text(context: ToolContext, arguments: Arguments) -> JsonValue | Findings:
            result = await tool.call(context, arguments)
            return result if isinstance(result, Findings) else json.dumps(as_json(result), ensure_ascii=False)

        return replace(tool, call=as_json_text)
