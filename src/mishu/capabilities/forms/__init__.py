"""Forms that are filled in from a conversation, confirmed exactly as shown, and submitted once."""

from mishu.capabilities.forms.definition import FormDefinition
from mishu.capabilities.forms.extraction import ExtractedValues, read_values
from mishu.capabilities.forms.filling import Form
from mishu.capabilities.forms.service import PREFIX, FormInput, FormOutcome, FormService, OpenForm, load_forms
from mishu.capabilities.forms.tools import described_form, form_tool_name, form_tools

__all__ = [
    "PREFIX",
    "ExtractedValues",
    "Form",
    "FormDefinition",
    "FormInput",
    "FormOutcome",
    "FormService",
    "OpenForm",
    "described_form",
    "form_tool_name",
    "form_tools",
    "load_forms",
    "read_values",
]
