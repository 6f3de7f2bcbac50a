"""Bases of documents: adding and governing them, and finding passages under the asker's permissions."""

from mishu.knowledge.access import Access, check_base_name, own_base
from mishu.knowledge.attachments import Attachments
from mishu.knowledge.curated import HeldAnswer, NewAnswer, Question, Revision, repeats, require_whole
from mishu.knowledge.folders import FileResult
from mishu.knowledge.graph import Edge
from mishu.knowledge.listings import BucketFolder, files_in, read_file
from mishu.knowledge.parts import Knowledge, KnowledgeModels
from mishu.knowledge.questions import stands_alone
from mishu.knowledge.restrictions import with_restrictions
from mishu.knowledge.retrieval import KnowledgeHit, KnowledgeQuery, Retrieved
from mishu.knowledge.settings import BaseSettings, KnowledgeSettings
from mishu.knowledge.tools import OWN_FILES, found_passage, knowledge_tools
from mishu.knowledge.trends import Located, Trend, trends
from mishu.knowledge.values import (
    Amendment,
    Base,
    BaseWarning,
    Document,
    NewDocument,
    NewDocuments,
    Origin,
    Upload,
    Version,
)

__all__ = [
    "OWN_FILES",
    "Access",
    "Amendment",
    "Attachments",
    "Base",
    "BaseSettings",
    "BaseWarning",
    "BucketFolder",
    "Document",
    "Edge",
    "FileResult",
    "HeldAnswer",
    "Knowledge",
    "KnowledgeHit",
    "KnowledgeModels",
    "KnowledgeQuery",
    "KnowledgeSettings",
    "Located",
    "NewAnswer",
    "NewDocument",
    "NewDocuments",
    "Origin",
    "Question",
    "Retrieved",
    "Revision",
    "Trend",
    "Upload",
    "Version",
    "check_base_name",
    "files_in",
    "found_passage",
    "knowledge_tools",
    "own_base",
    "read_file",
    "repeats",
    "require_whole",
    "stands_alone",
    "trends",
    "with_restrictions",
]
