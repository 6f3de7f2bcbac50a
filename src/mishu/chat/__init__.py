"""One turn: hear the message, gather evidence, choose a handler, reply."""

from mishu.chat.service import Chat, ChatEvent
from mishu.chat.turn import ChatRequest, Turns
from mishu.chat.voice import Voice

__all__ = ["Chat", "ChatEvent", "ChatRequest", "Turns", "Voice"]
