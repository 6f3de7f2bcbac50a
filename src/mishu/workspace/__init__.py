"""The workspace, its settings, and the only place that builds things."""

from mishu.workspace.folder import create_demo, create_workspace
from mishu.workspace.prompt_versions import all_configurations, configuration_diff
from mishu.workspace.services import Services
from mishu.workspace.settings import Limits, Settings, load_settings
from mishu.workspace.wiring import open_services

__all__ = [
    "Limits",
    "Services",
    "Settings",
    "all_configurations",
    "configuration_diff",
    "create_demo",
    "create_workspace",
    "load_settings",
    "open_services",
]
