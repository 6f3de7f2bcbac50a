"""Prompts that fit the model's window."""

from mishu.context.assembly import Entry, Prompt, Record, Snippet, assemble, source_block
from mishu.context.compaction import compact, record_of
from mishu.context.cutting import ends_of
from mishu.context.policies import Phase

__all__ = [
    "Entry",
    "Phase",
    "Prompt",
    "Record",
    "Snippet",
    "assemble",
    "compact",
    "ends_of",
    "record_of",
    "source_block",
]
