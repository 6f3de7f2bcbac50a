"""Prompts and the sentences that people read, in both languages. A workspace's `prompts/` overrides them."""

from mishu.wording.book import Wording

__all__ = ["Wording"]
