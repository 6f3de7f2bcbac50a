"""The one hybrid search engine, shared by memory and knowledge."""

from mishu.search.excerpts import excerpt
from mishu.search.index import Index
from mishu.search.rows import Row
from mishu.search.values import Found, Hit, NoRerank, Passage, Scope, SearchSettings

__all__ = ["Found", "Hit", "Index", "NoRerank", "Passage", "Row", "Scope", "SearchSettings", "excerpt"]
