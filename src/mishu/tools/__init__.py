"""Tools, and the rules under which a model's call of one is carried out."""

from mishu.tools.approval import approval_needed, ask_approval, call_question
from mishu.tools.builtin import calculate, date_tools, exact_tools
from mishu.tools.calling import BudgetSpent, ToolCaller, ToolOutcome
from mishu.tools.functions import Signatures, from_function, python_tools, tool
from mishu.tools.toolbox import Toolbox, audited_objects, rank_tools
from mishu.tools.types import (
    NAME,
    Arguments,
    Conversation,
    EffectClass,
    Findings,
    FoundPassage,
    Tool,
    ToolContext,
    ToolError,
    ToolSource,
    as_json,
    as_text,
)

__all__ = [
    "NAME",
    "Arguments",
    "BudgetSpent",
    "Conversation",
    "EffectClass",
    "Findings",
    "FoundPassage",
    "Signatures",
    "Tool",
    "ToolCaller",
    "ToolContext",
    "ToolError",
    "ToolOutcome",
    "ToolSource",
    "Toolbox",
    "approval_needed",
    "as_json",
    "as_text",
    "ask_approval",
    "audited_objects",
    "calculate",
    "call_question",
    "date_tools",
    "exact_tools",
    "from_function",
    "python_tools",
    "rank_tools",
    "tool",
]
