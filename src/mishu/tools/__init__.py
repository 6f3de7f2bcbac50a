"""Tools, and the rules under which a model's call of one is carried out."""

from mishu.tools.calculator import calculate
from mishu.tools.calling import Caller, Outcome, Spent
from mishu.tools.dates import date_tools
from mishu.tools.functions import Signatures, declared_by, from_function, tool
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
    "as_json",
    "as_text",
    "audited_objects",
    "calculate",
    "date_tools",
    "declared_by",
    "fitting",
    "from_function",
    "tool",
]
