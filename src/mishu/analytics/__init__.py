"""Answering from business databases: the dictionary, metric queries, the SQL guard, and tables and charts."""

from mishu.analytics.adding import add_datasource
from mishu.analytics.database import BusinessDatabase
from mishu.analytics.dictionary import Dictionary
from mishu.analytics.drafting import draft
from mishu.analytics.errors import QueryRefused
from mishu.analytics.exports import Format, exported
from mishu.analytics.grants import source_grant
from mishu.analytics.outline import Outline, inherited_in, outline_of
from mishu.analytics.parts import Analytics, Finding, SourceView
from mishu.analytics.prompt import Overview
from mishu.analytics.tools import data_tools
from mishu.analytics.understanding import Question, Understanding
from mishu.analytics.values import Plan

__all__ = [
    "Analytics",
    "BusinessDatabase",
    "Dictionary",
    "Finding",
    "Format",
    "Outline",
    "Overview",
    "Plan",
    "QueryRefused",
    "Question",
    "SourceView",
    "Understanding",
    "add_datasource",
    "data_tools",
    "draft",
    "exported",
    "inherited_in",
    "outline_of",
    "source_grant",
]
