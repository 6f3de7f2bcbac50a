"""Prompts that fit the model's window."""

from mishu.context.assembly import Prompt, Snippet, assemble

__all__ = ["Prompt", "Snippet", "assemble"]
