"""The one guard that all SQL passes, whoever wrote it."""

from mishu.capabilities.data.sql.fanout import possible_fanouts
from mishu.capabilities.data.sql.guard import Guarded, guard
from mishu.capabilities.data.sql.names import Names
from mishu.capabilities.data.sql.syntax import parse_expression, parse_query, with_values
from mishu.capabilities.data.sql.views import TableAccess, View, Views

__all__ = [
    "Guarded",
    "Names",
    "TableAccess",
    "View",
    "Views",
    "guard",
    "parse_expression",
    "parse_query",
    "possible_fanouts",
    "with_values",
]
