"""What messages and tools cost in a prompt."""

from mishu.core import Message, ToolSpec
from mishu.text import estimate_tokens

_OVERHEAD = 8


def tokens_in(part: Message | ToolSpec) -> int:
    if isinstance(part, ToolSpec):
        return estimate_tokens(part.model_dump_json()) + _OVERHEAD
    extras = part.model_dump_json(include={"tool_calls", "provider"}) if part.tool_calls or part.provider else ""
    return estimate_tokens(part.content) + estimate_tokens(extras) + _OVERHEAD
