"""One turn: a tool loop around prefetched evidence, and a small path for when there is no model."""

from mishu.chat.contexts import Context, ContextRequest, Contexts
from mishu.chat.delegation import decision_in
from mishu.chat.destinations import Classified, Destination, Destinations, IntentSettings, destinations_of
from mishu.chat.evidence import LEEWAY, Gatherer
from mishu.chat.forgetting import orders_erasure
from mishu.chat.oversight import Oversight
from mishu.chat.request import ChatRequest
from mishu.chat.service import Chat, ChatEvent
from mishu.chat.settings import ChatSettings
from mishu.chat.toolset import Owner, Toolset
from mishu.chat.wiring import build_chat, tool_owners

__all__ = [
    "LEEWAY",
    "Chat",
    "ChatEvent",
    "ChatRequest",
    "ChatSettings",
    "Classified",
    "Context",
    "ContextRequest",
    "Contexts",
    "Destination",
    "Destinations",
    "Gatherer",
    "IntentSettings",
    "Oversight",
    "Owner",
    "Toolset",
    "build_chat",
    "decision_in",
    "destinations_of",
    "orders_erasure",
    "tool_owners",
]
