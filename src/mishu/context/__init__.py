"""Prompts that fit the model's window."""

from mishu.context.assembly import Prompt, Snippet, assemble
from mishu.context.compaction import compact

__all__ = ["Prompt", "Snippet", "assemble", "compact"]
