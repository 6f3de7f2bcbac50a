"""Forms that are filled in from a conversation, confirmed exactly as shown, and submitted once."""

from mishu.processes.dates import has_calendar
from mishu.processes.definition import Process
from mishu.processes.extraction import Drawn, read_values
from mishu.processes.filling import Form
from mishu.processes.prompting import ask_model
from mishu.processes.service import PREFIX, Application, Outcome, Processes

__all__ = [
    "PREFIX",
    "Application",
    "Drawn",
    "Form",
    "Outcome",
    "Process",
    "Processes",
    "ask_model",
    "has_calendar",
    "read_values",
]
