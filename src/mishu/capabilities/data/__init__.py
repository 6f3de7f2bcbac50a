"""Answering from business databases: the dictionary, metric queries, the SQL guard, and tables and charts."""

from mishu.capabilities.data.database import BusinessDatabase
from mishu.capabilities.data.dictionary import Dictionary
from mishu.capabilities.data.drafting import add_datasource, draft
from mishu.capabilities.data.exports import Format, export_rows
from mishu.capabilities.data.grants import source_grant
from mishu.capabilities.data.prompt import Overview
from mishu.capabilities.data.question_planner import DataQuestion, ParsedQuestion
from mishu.capabilities.data.service import (
    DataFinding,
    DataService,
    DictionaryOutline,
    SourceView,
    inherited_in,
    outline_of,
)
from mishu.capabilities.data.tools import data_tools
from mishu.capabilities.data.types import QueryPlan, QueryRefused

__all__ = [
    "BusinessDatabase",
    "DataFinding",
    "DataQuestion",
    "DataService",
    "Dictionary",
    "DictionaryOutline",
    "Format",
    "Overview",
    "ParsedQuestion",
    "QueryPlan",
    "QueryRefused",
    "SourceView",
    "add_datasource",
    "data_tools",
    "draft",
    "export_rows",
    "inherited_in",
    "outline_of",
    "source_grant",
]
