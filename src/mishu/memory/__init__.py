"""What each person has said, and the facts kept about them."""

from mishu.memory.beliefs import Fact, NewFact, Status
from mishu.memory.consolidation import Consolidation, weight
from mishu.memory.erasure import Erased, Preview
from mishu.memory.erasure_plan import Erasure, Selection
from mishu.memory.extraction import ExtractionStatus
from mishu.memory.layout import Standing
from mishu.memory.parts import Imported, Memory, MemoryModels
from mishu.memory.queries import MemoryFilter, MemoryHit, MemoryQuery, Recalled, Situation
from mishu.memory.sessions import Session
from mishu.memory.settings import MemorySettings
from mishu.memory.tools import memory_tools
from mishu.memory.transcript import Transcript
from mishu.memory.values import MAX_CHARACTERS, NewMessage, NewMessages, StoredMessage
from mishu.memory.visibility import holds_in

__all__ = [
    "MAX_CHARACTERS",
    "Consolidation",
    "Erased",
    "Erasure",
    "ExtractionStatus",
    "Fact",
    "Imported",
    "Memory",
    "MemoryFilter",
    "MemoryHit",
    "MemoryModels",
    "MemoryQuery",
    "MemorySettings",
    "NewFact",
    "NewMessage",
    "NewMessages",
    "Preview",
    "Recalled",
    "Selection",
    "Session",
    "Situation",
    "Standing",
    "Status",
    "StoredMessage",
    "Transcript",
    "holds_in",
    "memory_tools",
    "weight",
]
