"""The one loop of chat and of every strategy: think, call tools, read the results."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

from mishu.agents.context import AgentContext
from mishu.core import Message


@dataclass(frozen=True)
class LoopResult:
    """`failed` says that its last tool calls did not all work. `record` lists every call with its result."""

    answer: str
    failed: bool
    record: str


async def react(
    agent: AgentContext, key: str, task: str, history: Sequence[Message] = (), once: bool = False
) -> LoopResult:
    """Goes on until the model answers. With `once`, the first calls' results are the answer."""
    tools = {tool.name: tool for tool in await agent.offer(key, task)}
    turns = [*history, Message(role="user", content=task)]
    record: list[str] = []
    failed = False
    for n in count(1):
        reply = await agent.think(f"{key}/{n}", turns, list(tools.values()))
        turns.append(reply.message)
        if reply.objection:
            turns.append(Message(role="user", content=reply.objection))
            continue
        if not reply.tool_calls:
            break
        outcomes = await agent.act(f"{key}/{n}", reply.tool_calls)
        for call, outcome in zip(reply.tool_calls, outcomes, strict=True):
            turns.append(Message(role="tool", content=outcome.text, call_id=call.id))
            record.append(f"{call.name}({json.dumps(call.arguments, ensure_ascii=False)}) -> {outcome.text[:600]}")
        failed = any(outcome.status not in ("ok", "repeated") for outcome in outcomes)
        if once:
            return LoopResult("\n".join(outcome.text for outcome in outcomes), failed, "\n".join(record))
        tools |= {tool.name: tool for tool in agent.on_demand.opened_by(f"{key}/{n}", outcomes)}
    return LoopResult(reply.content, failed, "\n".join(record[-12:]))
