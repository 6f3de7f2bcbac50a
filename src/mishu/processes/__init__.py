"""Forms that are filled in from a conversation, confirmed exactly as shown, and submitted once."""

from mishu.processes.definition import Process
from mishu.processes.extraction import Drawn, read_values
from mishu.processes.filling import Form
from mishu.processes.loading import load_processes
from mishu.processes.service import PREFIX, Application, OpenForm, Outcome, Processes
from mishu.processes.tools import described_form, form_tool_name, form_tools

__all__ = [
    "PREFIX",
    "Application",
    "Drawn",
    "Form",
    "OpenForm",
    "Outcome",
    "Process",
    "Processes",
    "described_form",
    "form_tool_name",
    "form_tools",
    "load_processes",
    "read_values",
]
