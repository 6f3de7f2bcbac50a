"""Markdown."""

from mishu.documents.blocks import Block
from mishu.documents.readers.plain import parse_text, text_of


def read(data: bytes) -> list[Block]:
    return parse_text(text_of(data))
