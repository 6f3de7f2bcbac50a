"""One turn: a tool loop around prefetched evidence, and a small path for when there is no model."""

from mishu.chat.contexts import Context, ContextRequest, Contexts
from mishu.chat.delegation import decision_in
from mishu.chat.destinations import Classified, Destination, Destinations
from mishu.chat.evidence import LEEWAY, Gatherer
from mishu.chat.forgetting import orders_erasure
from mishu.chat.oversight import Oversight
from mishu.chat.request import ChatRequest
from mishu.chat.reviews import Case, Reviews, ReviewSettings, draft_is_readable, leaned_on
from mishu.chat.service import Chat, ChatEvent
from mishu.chat.settings import ChatSettings
from mishu.chat.telling import tell
from mishu.chat.toolset import Owner, Toolset
from mishu.chat.voice import Voice

__all__ = [
    "LEEWAY",
    "Case",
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
    "Oversight",
    "Owner",
    "ReviewSettings",
    "Reviews",
    "Toolset",
    "Voice",
    "decision_in",
    "draft_is_readable",
    "leaned_on",
    "orders_erasure",
    "tell",
]
