"""Prompts and the sentences that people read, in both languages. A workspace's `prompts/` overrides them."""

from mishu.i18n.localizer import Localizer, Translations

__all__ = ["Localizer", "Translations"]
