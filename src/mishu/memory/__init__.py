"""What each person has said, and the facts kept about them."""

from mishu.memory.erasure import Erased, Erasure
from mishu.memory.facts import Fact, NewFact
from mishu.memory.parts import Memory
from mishu.memory.recall import MemoryHit, MemoryQuery, Recalled
from mishu.memory.sessions import Session
from mishu.memory.values import MAX_CHARACTERS, NewMessage, NewMessages, StoredMessage

__all__ = [
    "MAX_CHARACTERS",
    "Erased",
    "Erasure",
    "Fact",
    "Memory",
    "MemoryHit",
    "MemoryQuery",
    "NewFact",
    "NewMessage",
    "NewMessages",
    "Recalled",
    "Session",
    "StoredMessage",
]
