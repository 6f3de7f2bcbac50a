"""The workspace, its settings, and the only place that builds things."""

from mishu.app.configurations import all_configurations, difference
from mishu.app.library import Mishu, User
from mishu.app.limits import Limits
from mishu.app.loading import load_settings
from mishu.app.services import Services
from mishu.app.settings import Settings
from mishu.app.user_knowledge import UserKnowledge
from mishu.app.user_memory import UserMemory
from mishu.app.wiring import open_services
from mishu.app.workspace import create_demo, create_workspace

__all__ = [
    "Limits",
    "Mishu",
    "Services",
    "Settings",
    "User",
    "UserKnowledge",
    "UserMemory",
    "all_configurations",
    "create_demo",
    "create_workspace",
    "difference",
    "load_settings",
    "open_services",
]
