"""The workspace, its settings, and the only place that builds things."""

from mishu.app.configurations import all_configurations, difference
from mishu.app.datasources import add_datasource
from mishu.app.improving import Feedback, Thanks, Verdict, awaiting_reviews, decide, give_feedback, training_examples
from mishu.app.library import Mishu, User
from mishu.app.limits import Limits
from mishu.app.loading import load_settings
from mishu.app.settings import Settings
from mishu.app.user_knowledge import UserKnowledge
from mishu.app.user_memory import UserMemory
from mishu.app.wiring import Services, open_services
from mishu.app.workspace import create_demo, create_workspace

__all__ = [
    "Feedback",
    "Limits",
    "Mishu",
    "Services",
    "Settings",
    "Thanks",
    "User",
    "UserKnowledge",
    "UserMemory",
    "Verdict",
    "add_datasource",
    "all_configurations",
    "awaiting_reviews",
    "create_demo",
    "create_workspace",
    "decide",
    "difference",
    "give_feedback",
    "load_settings",
    "open_services",
    "training_examples",
]
