"""Memory as one object."""

from datetime import tzinfo

from mishu.memory.erasure import Eraser
from mishu.memory.facts import Facts
from mishu.memory.recall import Recall
from mishu.memory.sessions import Sessions
from mishu.memory.transcript import Transcript
from mishu.search import Index
from mishu.store import Database


class Memory:
    def __init__(self, database: Database, index: Index, zone: tzinfo) -> None:
        self.transcript = Transcript(database, index, zone)
        self.sessions = Sessions(database)
        self.facts = Facts(database, index, zone)
        self.search = Recall(database, index, zone).search
        self.erase = Eraser(database, index).erase
