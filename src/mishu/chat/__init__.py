"""One turn: hear the message, gather evidence, choose a handler, reply."""

from mishu.chat.contexts import Context, ContextRequest, Contexts
from mishu.chat.delegation import Delegation
from mishu.chat.evidence import Gatherer
from mishu.chat.request import ChatRequest
from mishu.chat.service import Chat, ChatEvent
from mishu.chat.turn import Turns
from mishu.chat.voice import Voice

__all__ = [
    "Chat",
    "ChatEvent",
    "ChatRequest",
    "Context",
    "ContextRequest",
    "Contexts",
    "Delegation",
    "Gatherer",
    "Turns",
    "Voice",
]
