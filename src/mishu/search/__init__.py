"""The one hybrid search engine, shared by memory and knowledge."""

from mishu.search.backend import Query
from mishu.search.bm25 import Floats, Ints, Statistics, term_numbers, unpack
from mishu.search.copies import Copies
from mishu.search.excerpts import excerpt, highlights
from mishu.search.index import Index
from mishu.search.ranking import rank
from mishu.search.rows import Row, row_of
from mishu.search.scan import Scan
from mishu.search.stored import read_entries
from mishu.search.values import Found, Hit, Passage, Scope, SearchSettings

__all__ = [
    "Copies",
    "Floats",
    "Found",
    "Hit",
    "Index",
    "Ints",
    "Passage",
    "Query",
    "Row",
    "Scan",
    "Scope",
    "SearchSettings",
    "Statistics",
    "excerpt",
    "highlights",
    "rank",
    "read_entries",
    "row_of",
    "term_numbers",
    "unpack",
]
