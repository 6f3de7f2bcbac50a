"""Tools, and the rules under which a model's call of one is carried out."""

from mishu.tools.approval import approval_needed, ask_approval, call_question
from mishu.tools.calculator import calculate
from mishu.tools.calling import Caller, Outcome, Spent
from mishu.tools.dates import date_tools, exact_tools
from mishu.tools.functions import Signatures, from_function, tool
from mishu.tools.loading import python_tools
from mishu.tools.results import as_json, as_text
from mishu.tools.selection import fitting
from mishu.tools.toolbox import Toolbox, audited_objects
from mishu.tools.values import (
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
)

__all__ = [
    "NAME",
    "Arguments",
    "Caller",
    "Conversation",
    "EffectClass",
    "Findings",
    "FoundPassage",
    "Outcome",
    "Signatures",
    "Spent",
    "Tool",
    "ToolContext",
    "ToolError",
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
    "fitting",
    "from_function",
    "python_tools",
    "tool",
]
