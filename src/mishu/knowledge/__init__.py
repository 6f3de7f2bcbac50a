"""Bases of documents: adding them, and finding passages under the asker's permissions."""

from mishu.knowledge.access import BaseSettings, KnowledgeSettings, check_base_name
from mishu.knowledge.folders import FileResult, files_in, read_file
from mishu.knowledge.parts import Knowledge
from mishu.knowledge.retrieval import KnowledgeHit, KnowledgeQuery, Retrieved
from mishu.knowledge.values import Base, Document, NewDocument, NewDocuments, Origin, Upload

__all__ = [
    "Base",
    "BaseSettings",
    "Document",
    "FileResult",
    "Knowledge",
    "KnowledgeHit",
    "KnowledgeQuery",
    "KnowledgeSettings",
    "NewDocument",
    "NewDocuments",
    "Origin",
    "Retrieved",
    "Upload",
    "check_base_name",
    "files_in",
    "read_file",
]
