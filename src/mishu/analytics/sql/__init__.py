"""The one guard that all SQL passes, whoever wrote it."""

from mishu.analytics.sql.access import Access
from mishu.analytics.sql.fanout import doubts_about
from mishu.analytics.sql.guard import Guarded, guard
from mishu.analytics.sql.names import Names
from mishu.analytics.sql.syntax import parse_expression, parse_query, with_values
from mishu.analytics.sql.views import View, Views

__all__ = [
    "Access",
    "Guarded",
    "Names",
    "View",
    "Views",
    "doubts_about",
    "guard",
    "parse_expression",
    "parse_query",
    "with_values",
]
