"""One turn: hear the message, gather evidence, choose a handler, reply."""

from mishu.chat.contexts import Context, ContextRequest, Contexts
from mishu.chat.data import DataTalk
from mishu.chat.delegation import Delegation, decision_in
from mishu.chat.destinations import Classified, Destination, Destinations
from mishu.chat.enquiry import Enquiry
from mishu.chat.evidence import Gatherer
from mishu.chat.forgetting import Forgetting, orders_erasure
from mishu.chat.forms import FormTalk
from mishu.chat.grounding import LEEWAY, Grounder
from mishu.chat.oversight import Oversight
from mishu.chat.reflection import Reflection
from mishu.chat.replying import Replier
from mishu.chat.request import ChatRequest
from mishu.chat.reviews import Case, Reviews, ReviewSettings, draft_is_readable, leaned_on
from mishu.chat.routing import Router
from mishu.chat.service import Chat, ChatEvent
from mishu.chat.telling import tell
from mishu.chat.turn import Turns
from mishu.chat.voice import Voice

__all__ = [
    "LEEWAY",
    "Case",
    "Chat",
    "ChatEvent",
    "ChatRequest",
    "Classified",
    "Context",
    "ContextRequest",
    "Contexts",
    "DataTalk",
    "Delegation",
    "Destination",
    "Destinations",
    "Enquiry",
    "Forgetting",
    "FormTalk",
    "Gatherer",
    "Grounder",
    "Oversight",
    "Reflection",
    "Replier",
    "ReviewSettings",
    "Reviews",
    "Router",
    "Turns",
    "Voice",
    "decision_in",
    "draft_is_readable",
    "leaned_on",
    "orders_erasure",
    "tell",
]
