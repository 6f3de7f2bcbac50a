"""Knowledge as one object."""

from mishu.knowledge.access import KnowledgeSettings
from mishu.knowledge.catalogue import Catalogue
from mishu.knowledge.folders import Folders
from mishu.knowledge.ingestion import Ingestion
from mishu.knowledge.retrieval import Retrieval
from mishu.search import Index
from mishu.store import Database, Files


class Knowledge:
    def __init__(
        self, database: Database, files: Files, index: Index, settings: KnowledgeSettings, max_bytes: int
    ) -> None:
        self.settings = settings
        self.catalogue = Catalogue(database, files, index, settings)
        self.ingestion = Ingestion(database, files, index, self.catalogue, settings)
        self.folders = Folders(self.ingestion, self.catalogue, settings, max_bytes)
        self.search = Retrieval(database, index, settings).search
