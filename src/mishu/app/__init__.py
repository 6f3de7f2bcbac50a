"""The workspace, its settings, and the only place that builds things."""

from mishu.app.datasources import add_datasource
from mishu.app.library import Mishu, User
from mishu.app.loading import load_settings
from mishu.app.settings import Limits, Settings
from mishu.app.user_knowledge import UserKnowledge
from mishu.app.user_memory import UserMemory
from mishu.app.wiring import Services, open_services
from mishu.app.workspace import create_demo, create_workspace

__all__ = [
    "Limits",
    "Mishu",
    "Services",
    "Settings",
    "User",
    "UserKnowledge",
    "UserMemory",
    "add_datasource",
    "create_demo",
    "create_workspace",
    "load_settings",
    "open_services",
]
