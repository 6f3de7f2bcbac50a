"""Prompts and the sentences that people read, in both languages. A workspace's `prompts/` overrides them."""

from mishu.wording.book import Wording
from mishu.wording.localizer import Voice

__all__ = ["Voice", "Wording"]
